"""Replayed sweeps against live ones, and optimisers as users bring them."""

import sys
from functools import partial

import numpy as np
import optuna
import pytest
from support.studies import shrinking
from support.sweeps import SMALL, records, run_jobs

from fer_bench import SearchCV, load_results
from fer_bench.analysis.jobs import Spent
from fer_bench.core import plugins
from fer_bench.core.errors import InputError
from fer_bench.core.plugins.objects import packed
from fer_bench.estimators import KernelSVM
from fer_bench.planning import runs

SWEEP = SMALL | {"budget": 24, "runs": 2, "replay": True}
OPTIMISER = """
import numpy as np
def scatter(objective, lower, upper, dim, size=4):
    while True:
        objective(np.random.uniform(lower, upper, (size, dim)))
"""
COUNTING = """
from sklearn.neighbors import KNeighborsClassifier
class Counting(KNeighborsClassifier):
    def fit(self, X, y):
        with open({!r}, "a") as file:
            file.write("x")
        return super().fit(X, y)
"""


@pytest.fixture(autouse=True)
def own_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(plugins, "_imported", {})
    monkeypatch.chdir(tmp_path)


def from_a_notebook(source, cell="cell"):
    names = {"__name__": "__main__"}
    exec(compile(source, cell, "exec"), names)
    return names["scatter"]


def searches(folder):
    return {
        (job.sampler_name, job.seed, job.fold): (
            outcome.history.model_dump(exclude={"seconds"}),
            outcome.best_params,
            outcome.test.classes,
        )
        for job, outcome in ((each.job, each.outcome) for each in records(folder))
    }


@pytest.mark.parametrize(
    "changes",
    [
        {"samplers": ["grid", "default", "auto", {"de": {"population": 6}}, shrinking]},
        {"pruner": "folds", "metric": "macro_f1", "mirror": True, "samplers": [{"ssa": {"population": 6}}]},
        {"pruner": {"halving": {"least_images": 7, "factor": 2, "rounds": 1}}, "runs": 1},
        # Some candidates fail, and gamma has no effect on others.
        {
            "reduce": {"pca": {"n_components": [4, 500]}},
            "classifiers": {"svm": {"C": [1, 8], "gamma": [0.1, 1], "kernel": ["linear", "rbf"]}},
            "runs": 1,
        },
        {"classifiers": {"knn": {"n_neighbors": [1, 3, 500]}}, "runs": 1},
    ],
    ids=["samplers", "folds pruner", "halving", "unused", "no path"],
)
def test_a_replayed_search_is_the_live_one(tmp_path, changes):
    for name, replay in (("live", False), ("replayed", True)):
        assert not run_jobs(tmp_path / name, SWEEP | changes | {"replay": replay}).failures
    assert searches(tmp_path / "replayed") == searches(tmp_path / "live")
    for record in records(tmp_path / "replayed"):
        spent = Spent.of(record)
        assert record.job.replay == (spent.proposals > 0) == (spent.search_seconds > spent.sampler_seconds)


def test_editing_the_optimiser_scores_nothing_again(tmp_path):
    fits, out = tmp_path / "fits", tmp_path / "out"
    (tmp_path / "counting.py").write_text(COUNTING.format(str(fits)))
    (tmp_path / "paper.py").write_text(OPTIMISER)
    sweep = SWEEP | {
        "classifiers": {"counting:Counting": {"n_neighbors": [1, 3, 5]}},
        "samplers": ["grid", {"paper:scatter": {"name": "Ours (new)", "size": 5}}],
    }
    assert run_jobs(out, sweep) == (6, 0, [])
    before = fits.read_text()
    (tmp_path / "paper.py").write_text(OPTIMISER.replace("lower, upper, (", "0, upper, ("))
    assert run_jobs(out, sweep | {"runs": 3, "budget": 10}) == (6, 2, [])
    assert fits.read_text() == before
    grid, ours = load_results(out).comparison.to_dict("records")
    assert (grid["runs"], ours["runs"], ours["proposals"], ours["replayed"]) == (1, 3, 10, True)
    assert ours["verdict"].startswith("Ours (new) is ") and "estimated from a replay" in ours["verdict"]

    damaged = next((out / "surfaces").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert run_jobs(out, sweep | {"budget": 11}) == (4, 2, [])
    assert len(fits.read_text()) == len(before) * 9 // 8


def test_a_notebooks_function_is_known_by_its_code(tmp_path):
    def ran(source, cell):
        return run_jobs(tmp_path / "out", SWEEP | {"samplers": from_a_notebook(source, cell), "runs": 1}).ran

    (tmp_path / "steps.py").write_text("def size(): return 4")
    sys.path.insert(0, str(tmp_path))
    source = "import steps" + OPTIMISER.replace("(size,", "(steps.size(),")
    assert [ran(source, "first"), ran(f"\n\n{source}", "after a restart")] == [2, 0]
    assert ran(source.replace("uniform(lower", "uniform(0"), "edited") == 2
    (tmp_path / "steps.py").write_text("def size(): return 50")
    assert ran(source, "first") == 2
    assert records(tmp_path / "out")[0].job.sampler_name == "scatter"
    function = from_a_notebook(OPTIMISER)
    assert packed(partial(function, size=2)).path != packed(partial(function, size=3)).path


def test_a_notebooks_function_is_replayed_on_ray_as_it_is_here(tmp_path):
    sweep = SWEEP | {"samplers": ["pso", {from_a_notebook(OPTIMISER): {"name": "ours"}}]}
    assert run_jobs(tmp_path / "here", sweep) == run_jobs(tmp_path / "ray", sweep, workers=1) == (8, 0, [])
    assert searches(tmp_path / "ray") == searches(tmp_path / "here")


def test_a_time_budget_counts_the_fits_that_were_skipped(tmp_path):
    run_jobs(tmp_path / "out", SWEEP | {"samplers": [shrinking], "budget": "0.001s"})
    assert {each.outcome.history.proposals for each in records(tmp_path / "out")} == {8}


def test_only_rows_with_something_random_are_run_again(tmp_path):
    sweep = SMALL | {"samplers": "grid", "runs": 3, "classifiers": [{"svm": {"C": [1]}}, {"elm": {"hidden": [5]}}]}
    run_jobs(tmp_path / "out", sweep)
    found = {(each.job.pipeline.classifier.name, each.job.seed) for each in records(tmp_path / "out")}
    assert found == {("svm", 0), ("elm", 0), ("elm", 1), ("elm", 2)}


def test_a_faulty_optimiser_fails_its_own_jobs_with_its_line(tmp_path):
    broken = from_a_notebook(OPTIMISER.replace("(size, dim)", "(size, dims)"))
    failures = run_jobs(tmp_path / "out", SWEEP | {"samplers": ["gwo", broken], "runs": 1}).failures
    assert len(failures) == 2
    assert "scatter failed: NameError" in failures[0].reason and "line 5)" in failures[0].reason


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classifiers": {"svm": {"C": {"log": [1, 9]}}}}, "svm__C .* has no steps"),
        ({"classifiers": {"svm": {"C": {"log2": [0, 9], "step": 2e-5}}}}, "450,001 points, above replay's limit"),
        ({"samplers": [{"pso": {"name": "de"}}, "de"]}, "two samplers are called 'de'"),
        ({"samplers": [{"pso": {"name": ["a"]}}]}, "write 1 to 60 characters"),
        ({"samplers": [optuna.samplers.RandomSampler()]}, "give the class RandomSampler"),
        ({"samplers": [{shrinking: {"populaton": 3}}]}, "populaton.*population"),
        ({"samplers": [lambda objective, bounds: None]}, r"cannot be called as f\(objective, lower, upper"),
    ],
)
def test_what_cannot_run_is_refused_before_any_job(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run_jobs(tmp_path / "out", SWEEP | changes)


def test_too_many_predictions_to_keep_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "MAX_REPLAYED_PREDICTIONS", 100)
    with pytest.raises(InputError, match="20 points on 21 test images"):
        run_jobs(tmp_path / "out", SWEEP)


def test_a_niapy_algorithm_runs_by_import_path(tmp_path):
    pytest.importorskip("niapy")
    run_jobs(tmp_path / "out", SWEEP | {"samplers": {"niapy.algorithms.basic:BatAlgorithm": {"population_size": 5}}})
    assert {(each.job.sampler_name, each.outcome.history.proposals) for each in records(tmp_path / "out")} == {
        ("BatAlgorithm", 24)
    }


def test_search_cv_takes_a_function():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    space = {"C": {"log": [0.01, 100]}}
    search = SearchCV(KernelSVM(), space, sampler=from_a_notebook(OPTIMISER), budget=10, cv=2).fit(
        X + 9 * y[:, None], y
    )
    assert (len(search.cv_results_["params"]), search.best_score_) == (10, 1)
