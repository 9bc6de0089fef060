import pytest
from support.commands import refusal
from support.pictures import class_folders

from fer_bench.config.spec import load_spec
from fer_bench.core.errors import InputError
from fer_bench.core.progress import untracked
from fer_bench.planning.plan import make_plan

SWEEP = """datasets:
  mine: data/faces
features: [hog]
classifiers:
  svm: {C: [0.001, 10], gamma: 0.5}
budget: 20
"""


@pytest.fixture
def write(tmp_path):
    class_folders(tmp_path / "data" / "faces")

    def written(text):
        (tmp_path / "study.yaml").write_bytes(text.encode())
        return tmp_path / "study.yaml"

    return written


def job_ids(path, *settings):
    return [job.id for job in make_plan(load_spec(path, {}, settings)[0], untracked).jobs]


def test_a_setting_may_be_pasted_as_yaml(write):
    sweep = write(SWEEP)
    assert job_ids(sweep, "features: {hog: {grid: 3}}") == job_ids(sweep, "features={hog: {grid: 3}}") != job_ids(sweep)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SWEEP,
        SWEEP.replace("\n", "\r\n\r\n"),
        SWEEP.replace("0.001", "1e-3").replace("10]", "1.0E+1]"),
        SWEEP.replace("/", "\\"),
        SWEEP.replace("[hog]", "hog").replace("20", "'20'"),
        "# My study\n---\n" + SWEEP,
    ],
    ids=["byte-order mark", "crlf and blank rows", "exponents", "backslashes", "bare name", "comment"],
)
def test_a_file_as_really_typed_plans_the_same_jobs(write, text):
    assert job_ids(write(text)) == job_ids(write(SWEEP))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My study\n" + SWEEP, "start a title or a comment with #"),
        (SWEEP.replace("features", "Features"), "Did you mean 'features'"),
        (SWEEP.replace("hog", "hogg"), "Did you mean 'hog'"),
        (SWEEP.replace("gamma", "gama"), "Did you mean 'gamma'"),
        (SWEEP.replace("  mine", "\tmine"), "not tabs"),
        (SWEEP.replace("0.001, 10", "0.001; 10"), "C is '0.001; 10'"),
        (SWEEP.replace("0.5", "-1"), "gamma is -1"),
        (SWEEP.replace("faces", "facs"), "Did you mean"),
        (SWEEP.replace("20", "0"), "budget"),
        (SWEEP + "budget: 30\n", "duplicate key"),
        (SWEEP + "seeds: [1, 1]", "repeats a seed"),
        (SWEEP + "protocol: {subject_kfold: {folds: 50}}", "Lower folds"),
        (SWEEP + "about: " + "[" * 5000, "limit of 32 levels"),
        (
            SWEEP + "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "limit of 100,000",
        ),
        (SWEEP + "about: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("", "has none"),
    ],
    ids=lambda each: each[-14:],
)
def test_a_mistake_is_named_before_anything_runs(write, tmp_path, text, message):
    assert message in refusal("run", write(text), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_set_changes_nested_keys(write):
    edited = SWEEP.replace("0.5", "2").replace("[hog]", "[{hog: {grid: 4}}]").replace("20", "7")
    expected = job_ids(write(edited))
    assert job_ids(write(SWEEP), "classifiers.svm.gamma=2", "features.hog.grid=4", "budget=7") == expected


def test_the_papers_budget_is_one_set_away(write, tmp_path):
    settings = ["samplers.ga.population=40", "budget=6000", "protocol.holdout.repeats=10"]
    spec, left_out = load_spec("gaaes_net", {"JAFFE": tmp_path}, settings)
    assert (spec.samplers, spec.budget.proposals, spec.time_limit) == ([{"ga": {"population": 40}}], 6000, None)
    assert spec.protocol[0]["holdout"]["repeats"] == 10
    assert (list(spec.datasets), left_out) == (["jaffe"], ["ckplus", "orl", "yaleb", "fer2013"])


def test_a_built_in_sweep_needs_data():
    with pytest.raises(InputError, match="--data NAME=PATH"):
        load_spec("gabor_bp", {})


def test_job_ids_depend_on_the_images_and_not_on_their_place(write, tmp_path):
    before = job_ids(write(SWEEP))
    (tmp_path / "data").rename(tmp_path / "moved")
    assert job_ids(write(SWEEP.replace("data/", "moved/"))) == before
