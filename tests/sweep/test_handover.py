"""A colleague gets a results folder and the faces, and nothing else of the author's."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import fer_bench, output, refusal, rows
from support.pictures import class_folders, save
from support.sweeps import SMALL, answers, records, run_jobs, saved

from fer_bench import api, run_sweep
from fer_bench.config.files import as_yaml, built_in, find_sweep, parse_yaml
from fer_bench.core import plugins
from fer_bench.core.errors import InputError
from fer_bench.core.parameters import BareNone
from fer_bench.planning import belongings
from fer_bench.planning.sensitive import holds_secret
from fer_bench.results import sweep_copy
from fer_bench.results.predictions import TEST
from fer_bench.results.store import Store

QUICK = SMALL | {"reduce": [], "classifiers": {"knn": {"n_neighbors": [1, 3]}}, "samplers": "grid"}
FEATURE = """
from pathlib import Path
from toolkit.sampling import every
def thin(image):
    return every(image, int((Path(__file__).parent / ("st" + "ep")).read_text()))
"""
REDUCER = """
from pathlib import Path
from sklearn.base import BaseEstimator
class First(BaseEstimator):
    def __init__(self, table=""):
        self.table = table
    def fit(self, X, y=None):
        return self
    def transform(self, X):
        return X[:, : int(Path(self.table).read_text())]
"""
PROJECT = {
    "sweeps/mine.py": FEATURE,
    "sweeps/step": "6",
    "sweeps/first.py": REDUCER,
    "sweeps/unused.py": "",
    "lib/toolkit/__init__.py": "",
    "lib/toolkit/sampling.py": "from .flat import flat\nevery = lambda image, step: flat(image[::step, ::step])",
    "lib/toolkit/flat.py": "import numpy\nflat = numpy.ravel",
    "tables/width.txt": "20",
}
OWN = QUICK | {"features": "mine:thin", "reduce": {"first:First": {"table": "tables/width.txt"}}}


@pytest.fixture(autouse=True)
def author(tmp_path, monkeypatch):
    """The author's project is the working folder. MLflow is left out, since its new database takes seconds."""
    for name, text in PROJECT.items():
        (path := tmp_path / "author" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.chdir(tmp_path / "author")
    monkeypatch.syspath_prepend(tmp_path / "author" / "lib")
    monkeypatch.setattr(api, "following", lambda store: api.nullcontext())
    monkeypatch.setattr(api, "catch_up", lambda *_: None)
    monkeypatch.setattr("fer_bench.cli.sweeps._update_mlflow", lambda store: None)
    yield tmp_path / "author"
    forget_modules()


@pytest.fixture
def hand_over(author, tmp_path, monkeypatch):
    """Moves `out` to the colleague's working folder as `got`, and destroys all else of the author's."""

    def move():
        (desk := tmp_path / "colleague").mkdir()
        shutil.move(author / "out", desk / "got")
        monkeypatch.chdir(desk)
        shutil.rmtree(author)
        forget_modules()
        return Path("got")

    return move


def forget_modules():
    plugins.end_run()
    for name in [name for name in sys.modules if name.partition(".")[0] in ("mine", "first", "toolkit")]:
        del sys.modules[name]


def run(*arguments, workers=0):
    ended = fer_bench("run", *arguments, "--workers", workers)
    assert ended.status == 0, ended.err
    return ended.err


def run_own(**changes):
    return run(saved(Path("sweeps"), OWN, **changes), "--out", "out")


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def copied(folder=Path("out")):
    return files(folder / "sweep_files").keys() - {"sweep.yaml", "fer_bench_copy.json"}


def outside_predictions(sweep, path, *data):
    tested = [each for each in rows("folds", sweep, *data) if each["side"] == "test"]
    path.write_text("image,predicted\n" + "".join(f"{each['image']},anger\n" for each in tested))


def test_a_study_gives_the_same_jobs_and_predictions_elsewhere(tmp_path, hand_over):
    faces = class_folders(tmp_path / "faces")
    sweep = saved(Path("sweeps"), OWN, pipelines=[{"predictions": "../theirs.csv"}])
    outside_predictions(sweep, Path("theirs.csv"), "--data", f"faces={faces}")
    arguments = sweep, "--data", f"faces={faces}", "--set", "seeds=[7]", "--set", "metric=macro_f1", "--out", "out"
    # An edit between two runs gives the reducer another edition, which is part of its jobs' ids.
    run(*arguments)
    Path("tables/width.txt").write_text("30")
    Path("sweeps/step").write_text("5")
    assert "holds the sweep, with elsewhere/1/theirs.csv, step, tables/width.txt" in run(*arguments)
    assert copied() == {
        *("mine.py", "first.py", "toolkit/__init__.py", "toolkit/sampling.py", "toolkit/flat.py"),
        *("step", "tables/width.txt", "elsewhere/1/theirs.csv"),
    }
    assert not any(str(tmp_path).encode() in each for each in files(Path("out/sweep_files")).values())

    got, data = hand_over(), ("--data", "faces=moved")
    shutil.move(faces, "moved")
    before = files(got)
    assert "Give their place with --data faces=PATH" in refusal("run", got)
    # On Ray, whose workers must find the copy's files and tell which of them a feature read.
    said = run(got, *data, "--out", "again", workers=1)
    assert "4 jobs ran, 0 were done before" in said and "4 gave the same test predictions" in said
    assert predictions(Path("again")) == predictions(got)
    assert len(rows("leaderboard", got, "again")) == 2
    assert files(got) == before and Path.cwd().name == "colleague"
    assert "0 jobs ran, 4 were done before" in run(got, *data, "--out", "again")
    # The new folder can be passed on in its turn.
    assert copied(Path("again")) == copied(got)
    assert "4 gave the same test predictions" in run("again", *data, "--out", "third")


def predictions(folder):
    return {each.id: each.outcome.test for each in records(folder)}


@pytest.mark.quick
def test_without_out_a_received_folder_is_only_completed(tmp_path, hand_over):
    faces = class_folders(tmp_path / "faces")
    run(saved(Path("sweeps"), OWN), "--data", f"faces={faces}", "--out", "out")
    got, data = hand_over(), ("--data", f"faces={faces}")
    expected, copy = answers(got), files(got / "sweep_files")
    next((got / "jobs").iterdir()).unlink()
    assert rows("plan", got, *data)
    said = run(got, *data)
    assert "1 jobs ran, 1 were done before" in said and "To compute them all again, give --out" in said
    assert (answers(got), files(got / "sweep_files")) == (expected, copy)

    def refused(*arguments):
        before = files(got)
        message = refusal("run", *arguments, "--workers", 0)
        assert files(got) == before and "Give --out" in message
        return message

    assert "--set changes the sweep" in refused(got, *data, "--set", "metric=macro_f1")
    assert "--set changes the sweep" in refused(got / "sweep_files/sweep.yaml", *data, "--set", "runs=2", "--out", got)
    next(faces.glob("anger/*")).unlink()
    assert "faces has other images or labels" in refused(got, *data)
    (got / "sweep_files/tables/width.txt").write_text("3")
    assert "tables/width.txt in sweep_files changed" in refused(got, *data)
    assert "are not those in" in run(got, *data, "--out", "changed")
    assert not answers(Path("changed")).keys() & expected.keys()


def test_a_built_in_sweep_keeps_its_settings_and_only_the_sets_that_it_ran_on(tmp_path, hand_over):
    data = "--data", f"JAFFE={class_folders(tmp_path / 'faces')}"
    settings = ["protocol={subject_kfold: {folds: 2}}", "pipelines=[{features: lbp, classifier: lda}]"]
    run("gabor_ssa_svm", *data, *(each for setting in settings for each in ("--set", setting)), "--out", "out")
    got = hand_over()
    run(got, *data, "--out", "quickstart")
    assert answers(Path("quickstart")) == answers(got)
    # A folder does not take over a built-in name.
    assert find_sweep("quickstart") == built_in()["quickstart"] != find_sweep("./quickstart")


def test_a_dict_with_python_objects_runs_again_from_its_folder(hand_over):
    share = 0.3

    def one_try(objective, lower, upper):
        objective(lower + share * (upper - lower))

    mlp = {"sklearn.neural_network:MLPClassifier": {"hidden_layer_sizes": (4, 3), "solver": "lbfgs", "tol": 100.0}}
    pipelines = [{"name": "None", "features": "lbp", "classifier": mlp}]
    sweep = QUICK | {"pipelines": pipelines, "samplers": [one_try, {one_try: {"name": "twin"}}], "runs": np.int64(1)}
    run_sweep(sweep, out="out", workers=0)
    got = hand_over()
    assert "None" in set(run_sweep(got, out="again", workers=0).leaderboard["pipeline"])
    assert answers(Path("again")) == answers(got)


def test_a_network_is_the_same_wherever_its_file_lies(tmp_path, hand_over):
    from onnx import TensorProto, helper

    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, [None, 1, 16, 16])
    row = helper.make_tensor_value_info("row", TensorProto.FLOAT, [None, 256])
    graph = helper.make_graph([helper.make_node("Flatten", ["picture"], ["row"])], "flat", [picture], [row])
    Path("flat.onnx").write_bytes(helper.make_model(graph).SerializeToString())
    run_own(features={"embedding": {"model": str(Path("flat.onnx").absolute()), "levels": "unit"}}, reduce=[])
    got = hand_over()
    run(got, "--out", "again")
    assert answers(Path("again")) == answers(got)
    assert "0 jobs ran" in run(got)
    assert all(Path(place).is_file() for each in records(got) for place in each.job.pipeline.places)
    output("export", got, "-o", "flat.model")


def test_an_absolute_path_in_an_option_runs_again_under_other_ids(hand_over):
    run_own(reduce={"first:First": {"table": str(Path("tables/width.txt").absolute())}})
    got = hand_over()
    assert "an option held the absolute path" in run(got, "--out", "again")
    assert list(answers(Path("again")).values()) == list(answers(got).values())


def test_no_faces_secrets_or_strangers_are_copied(tmp_path, monkeypatch):
    faces = class_folders(Path("faces").absolute())
    (faces / "notes.txt").write_text("of the set")
    save(Path("reference.png"))
    with zipfile.ZipFile("net.model", "w") as archive:
        archive.writestr("model.json", "{}")
    (tmp_path / "far.txt").write_text("outside")
    Path("link.txt").symlink_to(tmp_path / "far.txt")
    texts = {".netrc": "x", "hub_token.txt": "x", "a.yaml": "api_key: 'abc123def456'", "big.bin": "x" * 9999}
    for name, text in (texts | {"tokenizer.txt": "a b c"}).items():
        Path(name).write_text(text)
    monkeypatch.setattr(belongings, "MAX_BYTES", 5000)
    monkeypatch.setenv("LAB_SERVER", "https://ann:hunter2@lab.example")
    kept_back = ["faces/notes.txt", "reference.png", "net.model", "link.txt", str(tmp_path / "far.txt"), *texts]
    reading = f"import os\nos.environ['LAB_SERVER']\nfor name in {[*kept_back, 'tokenizer.txt']}: open(name).close()"
    Path("sweeps/first.py").write_text(REDUCER.replace('table=""', 'table="", url=""') + reading + "\nFirst.url = ''")
    options = {"table": "tables/width.txt", "url": "postgresql://ann:hunter2@lab.example/db"}
    said = run(saved(Path("sweeps"), QUICK, reduce={"first:First": options}), "--data", "faces=faces", "--out", "out")
    assert copied() == {"first.py", "tables/width.txt", "tokenizer.txt"}
    assert not any(b"hunter2" in each for each in files(Path("out/sweep_files")).values())
    left_out = json.loads(Path("out/sweep_files/fer_bench_copy.json").read_text())["left_out"]
    assert {name.removeprefix("./") for name in left_out} == {*kept_back, "$LAB_SERVER", "the value of url"}
    assert "also needs big.bin. Not copied, because a copy holds at most" in said


def test_an_option_that_names_the_whole_project_does_not_copy_it():
    Path("sweeps/first.py").write_text(REDUCER.replace("int(Path(self.table).read_text())", "5"))
    run_own(features="lbp", reduce={"first:First": {"table": "."}})
    assert copied() == {"first.py"}


def test_a_file_that_was_not_copied_is_asked_for_and_then_used(tmp_path, hand_over, monkeypatch):
    sweep = saved(Path("sweeps"), QUICK, pipelines=[{"predictions": "theirs.csv"}])
    outside_predictions(sweep, Path("sweeps/theirs.csv"))
    shutil.copy("sweeps/theirs.csv", tmp_path)
    monkeypatch.setattr(belongings, "MAX_BYTES", 10)
    run(sweep, "--out", "out")
    got = hand_over()
    assert "get theirs.csv from whoever ran the sweep" in refusal("run", got, "--out", "again")
    shutil.copy(tmp_path / "theirs.csv", got / "sweep_files")
    agrees = "\n\nThe results agree: of the 4 jobs in both folders, 4 gave the same test predictions.\n"
    assert agrees in run(got, "--out", "again").partition("See more with")[2]
    changed, *_ = records(got)
    wrong = changed.outcome.test.model_copy(update={"classes": changed.outcome.test.faces})
    outcome = changed.outcome.model_copy(update={"predictions": changed.outcome.predictions | {TEST: wrong}})
    Store(got).write_record(changed.model_copy(update={"outcome": outcome}))
    said = run(got, "--out", "again")
    assert "The results DIFFER" in said and "3 gave the same test predictions and 1 did not." in said


def test_the_copy_follows_the_last_sweep_and_spares_the_users_files():
    run_own()
    Path("out/sweep_files/notes.txt").write_text("mine")
    run_own(features="lbp")
    assert copied() == {"first.py", "tables/width.txt", "notes.txt"}
    assert not Path("out/sweep_files/toolkit").exists()
    Path("out/sweep_files/mine.py").write_text("my own")
    assert "a file of yours has its place" in run_own()
    assert Path("out/sweep_files/mine.py").read_text() == "my own"
    Path("out/sweep_files/first.py").write_text("my edit")
    before = files(Path("out"))
    assert "holds edits to first.py" in refusal("run", saved(Path(), QUICK), "--out", "out")
    assert files(Path("out")) == before

    Path("project/sweep_files").mkdir(parents=True)
    Path("project/sweep_files/sweep.yaml").write_text("mine")
    assert "was not written by fer_bench" in refusal("run", "sweep.yaml", "--out", "project")
    assert files(Path("project")) == {"sweep_files/sweep.yaml": b"mine"}


def test_a_copy_that_was_cut_short_is_no_edit(monkeypatch):
    copy = sweep_copy.SweepCopy(Path("out"))
    copy.write({"a.py": b"1", "b.py": b"1"}, sweep_copy.Contents())
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(sweep_copy.SweepCopy, "_remove", lambda *_: sys.exit())
        copy.write({"a.py": b"2"}, sweep_copy.Contents())
    copy.require_replaceable()
    copy.write({"a.py": b"3"}, sweep_copy.Contents())
    assert copied() == {"a.py"} and Path("out/sweep_files/a.py").read_text() == "3"


def test_a_ledger_that_leads_out_of_the_copy_is_damaged():
    run_jobs(Path("out"), QUICK)
    Path("out/sweep_files/fer_bench_copy.json").write_text(json.dumps({"files": {"../../tables/width.txt": "0"}}))
    with pytest.raises(InputError, match="is damaged"):
        run_jobs(Path("out"), QUICK)


def test_only_run_and_plan_run_a_folders_code(tmp_path, hand_over):
    trace = tmp_path / "imported"
    Path("sweeps/mine.py").write_text(f"open({str(trace)!r}, 'w').close()\nthin = lambda image: image[::6, 0]")
    run_own(reduce=[])
    got = hand_over()
    trace.unlink()
    for command in (["status"], ["leaderboard"], ["best"], ["show", "predictions"]):
        output(*command, got)
    refusal("export", got, "-o", "a.model")
    assert "only `run` and `plan`" in refusal("folds", got)
    assert not trace.exists()
    output("plan", got)
    assert trace.exists()


def test_a_folder_without_a_copy_says_what_to_do():
    old = Path(__file__).parents[1] / "results" / "format_2" / "results"
    assert "holds results but no copy of their sweep" in refusal("run", old)
    assert "is a folder with no results" in refusal("plan", "tables")


_WORDS = st.text() | st.sampled_from(["None", BareNone("None"), "null", "1e-3", "2020-01-01", "on", "a: b", "<<"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | _WORDS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


def with_types(value):
    if isinstance(value, dict):
        return [(key, with_types(each)) for key, each in value.items()]
    return type(value), [*map(with_types, value)] if isinstance(value, list | tuple) else value


@given(_VALUES)
def test_a_written_sweep_reads_back_as_it_was(value):
    sweep = {"z": value, "a": ["None", BareNone("None"), (1, [2.0]), 1e-7]}
    assert with_types(parse_yaml(as_yaml(sweep))) == with_types(sweep)


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ('os.environ["MLFLOW_TRACKING_TOKEN"] = "a1b2c3d4e5"', True),
        ('mlflow.set_tracking_uri("https://lab.example")', True),
        ("WANDB_API_KEY=" + "0a" * 20, True),
        ('login("hf_' + "a" * 34 + '")', True),
        ("token = self.class_token_of_layer_12", False),
        ('token = os.environ["HF_TOKEN"]', False),
        ('pad_token = "<pad>"', False),
        ('url = f"https://{user}:{password}@{host}"', False),
    ],
)
def test_secrets_are_told_from_code_that_speaks_of_them(text, is_secret):
    assert holds_secret(text.encode()) == is_secret
