"""A run says what it is doing, and where the user's code failed."""

import sys
from types import SimpleNamespace

import pytest
from support.commands import fer_bench, output, refusal, rows, wait_for
from support.pictures import class_folders
from support.sweeps import SMALL, run_jobs, saved

from fer_bench import api, run_sweep
from fer_bench.core import progress
from fer_bench.core.errors import describe
from fer_bench.execution import attempts, driver, ledger, preparation
from fer_bench.faces.photos import Photo
from fer_bench.results.store import Store

FAULTY = """import numpy as np
import optuna
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

def helper():
    return np.linalg.inv(np.zeros((2, 2)))

def feature(image):
    return helper()

class Reducer(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        raise KeyError("reducer")

    def transform(self, X):
        return X

class Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, depth=1):
        self.depth = depth

    def fit(self, X, y):
        raise ValueError("classifier")

    def predict(self, X):
        return X

class Sampler(optuna.samplers.RandomSampler):
    def sample_independent(self, *arguments):
        raise RuntimeError("sampler")

def optimiser(objective, lower, upper):
    raise RuntimeError("optimiser")
"""


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"features": "faulty:feature"}, "LinAlgError: Singular matrix (faulty.py, line 6)"),
        ({"reduce": "faulty:Reducer"}, "KeyError: 'reducer' (faulty.py, line 13)"),
        ({"classifiers": "faulty:Classifier"}, "ValueError: classifier (faulty.py, line 23)"),
        ({"classifiers": {"faulty:Classifier": {"depth": [1, 2]}}}, "ValueError: classifier (faulty.py, line 23)"),
        ({"samplers": "faulty:Sampler"}, "RuntimeError: sampler (faulty.py, line 30)"),
        ({"samplers": "faulty:optimiser"}, "RuntimeError: optimiser (faulty.py, line 33)"),
    ],
)
def test_a_failure_names_the_users_file_and_line_once(tmp_path, changes, reason):
    (tmp_path / "faulty.py").write_text(FAULTY)
    found = run_jobs(tmp_path / "out", saved(tmp_path, **changes)).failures[0].reason
    assert reason in found and found.count("faulty.py") == 1


def test_in_an_installed_plug_in_the_line_is_the_plug_ins_and_not_its_librarys():
    def installed(module, source, **names):
        file = f"/env/site-packages/{module.replace('.', '/')}.py"
        exec(compile(source, file, "exec"), space := {"__name__": module, "__file__": file, **names})
        return space["call"]

    library = installed("library", "def call(): 1 / 0")
    plug_in = installed("plug.part", "def call():\n    library()", library=library)
    catching = "def call():\n    try: part()\n    except Exception as error: return error"
    assert describe(installed("fer_bench.job", catching, part=plug_in)()).endswith("zero (plug/part.py, line 2)")
    assert describe(installed("fer_bench.job", catching, part=[].pop)()) == "IndexError: pop from empty list"


def test_a_log_and_status_follow_each_step_of_a_run(tmp_path, monkeypatch, capsys):
    for name in ("_TICK_SECONDS", "_FIRST_PAUSE_SECONDS", "_LONGEST_PAUSE_SECONDS"):
        monkeypatch.setattr(progress, name, 0.01)
    monkeypatch.setenv("FER_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(attempts, "JOURNAL_SECONDS", 0)
    store, said = Store(tmp_path / "results" / "small"), {}

    def hold(owner, name, words):
        """After its first call, the run stands still until the log has the words."""
        original = getattr(owner, name)

        def held(*arguments):
            result = original(*arguments)
            if words not in said:
                wait_for(lambda: words in (store.step() or "") and words in capsys.readouterr().err, 20)
                said[words] = " ".join(output("status", store.folder.parent).split())
            return result

        monkeypatch.setattr(owner, name, held)

    hold(Photo, "pixels", "Reading, 0 of 18")
    hold(preparation.Preparation, "_announce", "faces: Features, 0 of 18")
    hold(ledger.Ledger, "reported", "2 of 2 jobs to go, 1 running with")
    with api.begun(SMALL | {"reduce": []}, {"faces": class_folders(tmp_path / "data")}, (), store.folder) as (
        plan,
        _,
        bars,
    ):
        driver.begin(plan, store)
        driver.run_jobs(plan, store, driver.Pool(0, None), bars)
    assert all("is running" in text and words in text and "0 running" not in text for words, text in said.items())
    assert len(said) == 3
    assert "is finished" in output("status", store.folder) and rows("status", store.folder)[0]["step"] is None


@pytest.mark.parametrize("error", [ImportError("no such name"), TypeError("descriptors\ncannot"), SystemExit(3)])
def test_an_mlflow_that_cannot_be_imported_costs_no_result(tmp_path, monkeypatch, caplog, error):
    def find_spec(name, *_):
        if name == "mlflow":
            raise error

    for name in list(sys.modules):
        if name.startswith(("mlflow", "fer_bench.tracking.experiment", "fer_bench.tracking.server")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "meta_path", [SimpleNamespace(find_spec=find_spec), *sys.meta_path])
    # The background process would find the real one.
    monkeypatch.setattr("fer_bench.tracking.sync._run_gently", lambda *_: (1, 0))
    sweep, note = saved(tmp_path, samplers="default"), "MLflow could not be updated"
    ended = fer_bench("run", sweep, "--workers", 0, "--out", tmp_path)
    assert ended.status == 0 and note in ended.err and "Accuracy" in ended.out
    assert len(run_sweep(sweep, out=tmp_path, workers=0).leaderboard) == 1 and note in caplog.text
    assert note in refusal("sync", tmp_path) and note in refusal("ui", tmp_path, "--no-browser")
