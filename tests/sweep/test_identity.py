"""Whatever a part depends on, a change to it gives the new scores; and nothing else runs a job again."""

import shutil
import sys

import cv2
import numpy as np
import pytest
from support.commands import output, rows
from support.pictures import class_folders
from support.sweeps import SMALL, records, run_jobs, saved

from fer_bench import load_model
from fer_bench.api import planned
from fer_bench.core import plugins
from fer_bench.core.cache_size import cached_files
from fer_bench.faces.samples import Samples
from fer_bench.features.extraction import extract
from fer_bench.features.own import OwnFunction
from fer_bench.learners.inputs import table_requests

QUICK = SMALL | {"reduce": [], "classifiers": {"knn": {"n_neighbors": [1, 3]}}, "samplers": "grid"}
FEATURE = """
def part(image):
    return image[::6, ::6].ravel()[: int(amount())]
"""
REDUCER = """
from sklearn.base import BaseEstimator
class part(BaseEstimator):
    def fit(self, X, y=None):
        return self
    def transform(self, X):
        return X[:, : int(amount())]
"""
SAMPLER = """
def part(objective, lower, upper):
    objective(upper if int(amount()) == 2 else lower)
"""
PARTS = {
    "feature": (FEATURE, {"features": "mine:part"}),
    "reducer": (REDUCER, {"reduce": "mine:part"}),
    "sampler": (SAMPLER, {"samplers": "mine:part"}),
    "replayed": (REDUCER, {"reduce": "mine:part", "replay": True}),
}
HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"
# How `amount` gets its value, and whether a step or a sampler that gets it so can be resumed.
SOURCES = {
    "helper elsewhere": ("from helper import amount", True),
    "import in a function": ("def amount():\n    import helper\n    return helper.amount()", True),
    "added to the path": (
        HERE + "import sys\nsys.path.append(str(HERE / 'lib'))\nfrom hidden import amount",
        True,
    ),
    "importlib": ("import importlib\namount = lambda: importlib.import_module('helper').amount()", True),
    "computed import": ("import importlib\namount = lambda: importlib.import_module('hel' + 'per').amount()", False),
    "file on import": (HERE + "VALUE = (HERE / ('amo' + 'unt')).read_text()\namount = lambda: VALUE", True),
    "file read once": (
        HERE
        + "import functools\namount = functools.cache((HERE / 'amount').read_text)\n_ = amount\namount = lambda: _()",
        True,
    ),
    "file by way of a temporary one": (
        HERE + "import os, tempfile\ndef amount():\n    with tempfile.TemporaryDirectory() as folder:\n"
        "        os.link(HERE / 'amount', copy := Path(folder, 'copy'))\n        copy.read_text()\n"
        "    return (HERE / 'amount').read_text()",
        True,
    ),
    "variable": ("import os\namount = lambda: os.getenv('AMOUNT')", True),
    "compiled reader": (
        HERE + "import cv2\namount = lambda: cv2.imread(str(HERE / 'amount') + '.png')[0, 0, 0]",
        False,
    ),
}
# By part, its scores with the amount 2 written into its code.
EXPECTED = {}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    plugins.end_run()
    for name in ("mine", "helper", "hidden"):
        sys.modules.pop(name, None)


def scores(folder):
    return [
        (each.outcome.history.params, each.outcome.history.scores, each.outcome.test.classes)
        for each in records(folder)
    ]


def set_amount(folder, monkeypatch, source, amount):
    """Only in the place that `source` reads."""
    if "helper" in source or "'hel'" in source:
        (folder / "elsewhere" / "helper.py").write_text(f"amount = lambda: {amount}")
    elif "hidden" in source:
        (folder / "lib").mkdir(exist_ok=True)
        (folder / "lib" / "hidden.py").write_text(f"amount = lambda: {amount}")
    elif "getenv" in source:
        monkeypatch.setenv("AMOUNT", str(amount))
    elif "cv2" in source:
        cv2.imwrite(str(folder / "amount.png"), np.full((1, 1), amount, np.uint8))
    else:
        (folder / "amount").write_text(str(amount))


@pytest.mark.parametrize(
    ("part", "source"),
    [
        *(("reducer", source) for source in SOURCES),
        *(
            ("feature", source)
            for source in ("helper elsewhere", "computed import", "file on import", "compiled reader")
        ),
        ("sampler", "file read once"),
        ("replayed", "file read once"),
    ],
)
def test_a_change_to_what_a_part_reads_gives_the_new_scores(tmp_path, monkeypatch, part, source):
    (code, changes), (reading, is_known) = PARTS[part], SOURCES[source]
    sweep = saved(tmp_path, QUICK | changes)
    if part not in EXPECTED:
        (tmp_path / "mine.py").write_text(f"amount = lambda: 2\n{code}")
        run_jobs(tmp_path / "expected", sweep)
        EXPECTED[part] = scores(tmp_path / "expected")

    (tmp_path / "mine.py").write_text(f"{reading}\n{code}")
    set_amount(tmp_path, monkeypatch, reading, 60)
    assert run_jobs(tmp_path / "out", sweep) == (2, 0, [])
    assert scores(tmp_path / "out") != EXPECTED[part]
    assert run_jobs(tmp_path / "out", sweep).reused == (2 if is_known or part == "feature" else 0)

    set_amount(tmp_path, monkeypatch, reading, 2)
    assert run_jobs(tmp_path / "out", sweep) == (2, 0, [])
    assert scores(tmp_path / "out") == EXPECTED[part]
    assert all(file.kind != "one_run" for file in cached_files())


def test_a_file_that_an_option_names_is_read_and_one_that_is_written_is_not(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import cv2\ndef part(objective, lower, upper, picture, log):\n"
        "    open(log, 'a').write('x')\n    objective(lower + cv2.imread(picture)[0, 0, 0])"
    )
    options = {"picture": str(tmp_path / "start.png"), "log": str(tmp_path / "log.txt")}
    sweep = saved(tmp_path, QUICK, samplers={"mine:part": options})
    (tmp_path / "log.txt").touch()
    for level, ran in ((0, 2), (0, 0), (10, 2)):
        cv2.imwrite(options["picture"], np.full((1, 1), level, np.uint8))
        assert run_jobs(tmp_path / "out", sweep).ran == ran


def test_settings_that_a_part_wrote_once_are_an_input_and_its_checkpoints_are_not(tmp_path):
    (tmp_path / "mine.py").write_text(
        HERE + "if not (HERE / 'amount.txt').exists():\n    (HERE / 'amount.txt').write_text('9')\n"
        "VALUE = (HERE / 'amount.txt').read_text()\nimport time\ndef amount():\n"
        "    (HERE / 'state.txt').write_text(str(time.time()))\n    (HERE / 'state.txt').read_text()\n"
        f"    return VALUE\n{REDUCER}"
    )
    sweep = saved(tmp_path, QUICK, reduce="mine:part")
    assert [run_jobs(tmp_path / "out", sweep).ran for _ in range(2)] == [2, 0]
    (tmp_path / "amount.txt").write_text("2")
    assert run_jobs(tmp_path / "out", sweep).ran == 2


def test_results_are_not_trusted_where_their_list_of_reads_is_lost_or_the_project_was_copied(tmp_path, monkeypatch):
    (first := tmp_path / "first").mkdir()
    (first / "mine.py").write_text(f"{SOURCES['file read once'][0]}\n{REDUCER}")
    (first / "amount").write_text("60")
    sweep = saved(first, QUICK, reduce="mine:part")
    run_jobs(first / "out", sweep)
    second = shutil.copytree(first, tmp_path / "second")
    (second / "amount").write_text("2")
    assert run_jobs(second / "out", second / sweep.name).ran == 2
    assert scores(second / "out") != scores(first / "out")
    (first / "out" / "sweep.json.gz").unlink()
    assert run_jobs(first / "out", sweep).ran == 2


def test_a_feature_that_can_read_nothing_is_computed_once(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(f"import numpy as np\namount = lambda: np.sqrt(49)\n{FEATURE}")
    sweep = saved(tmp_path, QUICK, features="mine:part")
    run_jobs(tmp_path / "first", sweep)
    monkeypatch.delattr(OwnFunction, "__call__")
    assert run_jobs(tmp_path / "second", sweep) == (2, 0, [])


def test_code_that_is_edited_during_a_run_is_run_as_it_was_planned(tmp_path):
    helper = tmp_path / "elsewhere" / "helper.py"
    helper.write_text("amount = lambda: 5")
    (tmp_path / "mine.py").write_text(f"{SOURCES['import in a function'][0]}\n{FEATURE}")
    with planned(saved(tmp_path, QUICK, features="mine:part"), {}, ()) as (plan, _):
        helper.write_text("amount = lambda: 9")
        ((name, faces),) = plan.faces.items()
        requests = table_requests(plan.jobs[0].pipeline, plan.extractors[name], faces.framing, Samples.of(range(9)))
        (table,) = extract(faces, requests, plan.code).values()
    assert table.shape[1] == 5


def test_an_installed_helpers_version_counts(tmp_path, monkeypatch):
    about = tmp_path / "site-packages" / "helper-1.dist-info"
    about.mkdir(parents=True)
    (about / "RECORD").write_text("helper.py,,")
    (about.parent / "helper.py").write_text("amount = lambda: 5")
    monkeypatch.syspath_prepend(about.parent)
    (tmp_path / "mine.py").write_text(f"from helper import amount\n{REDUCER}")
    sweep = saved(tmp_path, QUICK, reduce="mine:part")
    for version, ran in ((1, 2), (1, 0), (2, 2)):
        (about / "METADATA").write_text(f"Name: helper\nVersion: {version}")
        assert run_jobs(tmp_path / "out", sweep).ran == ran


def named(dataset, pipeline, *samplers):
    return QUICK | {
        "datasets": {dataset: SMALL["datasets"]["faces"]},
        "features": [],
        "classifiers": [],
        "pipelines": [{"name": pipeline, "features": QUICK["features"], "classifier": QUICK["classifiers"]}],
        "samplers": [{"random": {"name": name}} for name in samplers],
        "budget": 2,
    }


@pytest.mark.parametrize("replay", [False, True])
def test_names_are_no_part_of_a_job(tmp_path, replay):
    out = tmp_path / "out"
    run_jobs(out, named("old synthetic", "old", "old") | {"replay": replay})
    surfaces = sorted(out.glob("surfaces/*"))
    assert run_jobs(out, named("new synthetic", "new", "mine") | {"replay": replay}) == (0, 2, [])
    assert {each.job.title.partition(" / seed")[0] for each in records(out)} == {"new synthetic / new / mine"}
    assert run_jobs(out, named("new synthetic", "new", "mine", "twin") | {"replay": replay}) == (2, 2, [])
    assert sorted(out.glob("surfaces/*")) == surfaces
    assert {(row["sampler"], row["jobs_done"]) for row in rows("leaderboard", out)} == {("mine", 2), ("twin", 2)}
    output("export", out, "--sampler", "twin", "-o", tmp_path / "model")
    assert load_model(tmp_path / "model").description.pipeline == "new"


def test_renamed_images_keep_their_jobs_and_are_shown_by_their_new_names(tmp_path):
    data = {"faces": class_folders(tmp_path / "faces")}
    run_jobs(tmp_path / "out", QUICK, data)
    for path in sorted((tmp_path / "faces").rglob("*.png")):
        path.rename(path.with_stem(f"{path.stem}_renamed"))
    assert run_jobs(tmp_path / "out", QUICK, data) == (0, 2, [])
    shown = [row["image"] for row in rows("show", "mistakes", tmp_path / "out")]
    assert shown and all((tmp_path / "faces" / name).exists() for name in shown)
