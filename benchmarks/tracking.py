"""Showing results: MLflow's first sync, and a large report."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from benchmarks.harness import Data, closeness, readable, require, run_here
from benchmarks.processes import workspace
from fer_bench import load_results
from fer_bench.tracking.destination import Destination


def first_sync(data: Data) -> Iterator[dict[str, str]]:
    """20 rows of 100 jobs each, into a new SQLite store."""
    rows, seeds = data.size((20, 10), tiny=(2, 1))
    sweep = {
        "datasets": {"faces": {"synthetic": {"people": 10, "takes": 1}}},
        "features": {"pixels": {"size": 8}},
        "classifiers": [{"knn": {"n_neighbors": each + 1}} for each in range(rows)],
        "samplers": "default",
        "seeds": [*range(seeds)],
    }
    with workspace(data) as space:
        out = space.folder / "out"
        jobs = len(run_here(sweep, out).plan.jobs)
        usage = space.command("sync", out)
        client = Destination.of(out).client()
        newest = client.search_experiments(order_by=["creation_time DESC"])[0]
        runs = client.search_runs([newest.experiment_id], max_results=2 * jobs)
        expected = fmean(load_results(out).leaderboard["accuracy"])
    require(len(runs) == jobs + rows, f"MLflow holds {len(runs):,} runs")
    stored = fmean(run.data.metrics["accuracy"] for run in runs if "mlflow.parentRunId" not in run.data.tags)
    yield {
        "Work": f"A first `sync` of {jobs:,} jobs",
        "CPU time": readable(usage.cpu_seconds),
        "Check": closeness(np.array(stored), np.array(expected), 1e-4, "accuracies"),
    }


def large_report(data: Data) -> Iterator[dict[str, str]]:
    """Each set has 7 classes and 40 people."""
    pipelines, sets, people = data.size((40, 3, 40), tiny=(2, 1, 9))
    sweep = {
        "datasets": {f"set{at}": {"synthetic": {"people": people, "takes": 1, "seed": at}} for at in range(sets)},
        "protocol": {"subject_kfold": {"folds": 3, "inner_folds": 2}},
        "features": [{"pixels": {"size": 6 + at}} for at in range(pipelines)],
        "reduce": {"pca": {"n_components": [10, 20]}},
        "classifiers": {"svm": {"C": [1, 8], "gamma": [0.5, 2]}},
        "samplers": "grid",
    }
    with workspace(data) as space:
        run_here(sweep, out := space.folder / "out")
        usage = space.command("report", out)
        size = (out / "report.html").stat().st_size
    yield {
        "Work": f"`report` of {pipelines} pipelines on {sets} sets",
        "CPU time": readable(usage.cpu_seconds),
        "Page": f"{size / 1e6:.1f} MB",
    }
