"""Small sweeps, and what they leave in a results folder."""

import json
from collections import Counter

from fer_bench.api import planned
from fer_bench.execution import driver
from fer_bench.execution.pool import Pool
from fer_bench.results.store import Store
from fer_bench.tracking.destination import Destination

SMALL = {
    "name": "small",
    "datasets": {"faces": {"synthetic": {"people": 6, "takes": 1}, "protocol": {"subject_kfold": {"folds": 2}}}},
    "features": {"hog": {"grid": 4}},
    "reduce": {"pca": {"n_components": 6}},
    "classifiers": {"svm": {"C": {"log2": [-2, 6], "step": 2}, "gamma": {"log2": [-4, 2], "step": 2}}},
    "samplers": ["ssa"],
    "budget": 30,
}


def saved(folder, sweep=SMALL, **changes):
    path = folder / "sweep.yaml"
    path.write_text(json.dumps(sweep | changes, ensure_ascii=False), encoding="utf-8")
    return path


def run_jobs(folder, sweep=SMALL, data=None, settings=(), workers=0):
    """A sweep without MLflow, whose new database would take most of a test's time."""
    store = Store(folder)
    with planned(sweep, data or {}, settings) as (plan, progress), store.running():
        driver.begin(plan, store)
        return driver.run_jobs(plan, store, Pool.chosen(workers, None), progress)


def records(folder, skip_failed=False):
    store = Store(folder)
    failed = {failure.id for failure in store.failures()} if skip_failed else ()
    return [store.record(job_id) for job_id in store.sweep().job_ids if job_id not in failed]


def answers(folder, skip_failed=False):
    """All of a sweep's results that must not depend on where it ran or on what went wrong."""
    return {
        each.id: (each.outcome.test.classes, each.outcome.best_params, each.outcome.history.scores)
        for each in records(folder, skip_failed)
    }


def accuracy(found):
    hits = [
        a == b for each in found for a, b in zip(each.outcome.test.classes.unpacked(), each.tested.truth, strict=True)
    ]
    return sum(hits) / len(hits)


def mlflow_runs(folder, server=None):
    client = Destination(folder.resolve(), server).client()
    return client.search_runs([each.experiment_id for each in client.search_experiments()], max_results=5000)


def assert_one_run_a_job(folder, runs):
    sweep = Store(folder).sweep()
    children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    assert Counter(run.data.tags["fer_bench.key"] for run in children) == Counter(sweep.job_ids)
    assert len(runs) - len(children) == len(sweep.rows)
    assert all(run.info.status == "FINISHED" for run in runs)
    assert all("fold_accuracy" in run.data.metrics for run in children)
    assert all(name.startswith("fold_") for run in children for name in run.data.metrics)
    assert sum("accuracy" in run.data.metrics for run in runs) == len(sweep.rows)
    assert Store(folder).finished_ids() >= set(sweep.job_ids)


ODD_NAMES = ["CK+", "高兴", "<b>x</b>", "=1+1", "a_b%", "[red]$x^2$\\y'"]


def odd_sweep():
    """Those names for data sets and pipelines."""
    pipeline = {"features": SMALL["features"], "reduce": SMALL["reduce"], "classifier": SMALL["classifiers"]}
    return {
        "name": ODD_NAMES[2],
        "datasets": dict.fromkeys(ODD_NAMES[:2], SMALL["datasets"]["faces"]),
        "pipelines": [{"name": name, **pipeline} for name in ODD_NAMES],
        "samplers": "grid",
    }
