"""Showing results: MLflow's first sync and the report, against the last release, on results that it wrote."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Data, Race, closeness, require, scratch
from benchmarks.release import HERE, RELEASE, cpu_seconds, unpack_release
from fer_bench.tracking.destination import Destination

# The release's `run`, without its sync.
_RUN_JOBS = """
import pathlib, sys
from fer_bench.api import Pool, Store, driver, planned
store = Store(pathlib.Path(sys.argv[2]))
with planned(sys.argv[1], {}, []) as (plan, progress), store.running():
    driver.begin(plan, store)
    driver.run_jobs(plan, store, Pool(0, None), progress)
"""


def first_sync(data: Data) -> Iterator[Race]:
    """20 rows of 100 jobs each, into a new SQLite store."""
    sweep = {"datasets": {"faces": {"synthetic": {"people": 10, "takes": 1}}}, "features": {"pixels": {"size": 8}}}
    classifiers = [{"knn": {"n_neighbors": each}} for each in range(1, 21)]
    with scratch() as folder:
        times = _race(
            folder, sweep | {"classifiers": classifiers, "samplers": "default", "seeds": [*range(10)]}, "sync"
        )
        ours, theirs = (_accuracies(folder / name) for name in ("ours", "theirs"))
    require(len(ours) == 2020 and ours.keys() == theirs.keys(), "the stores hold other runs")
    check = closeness(np.array([ours[key] for key in theirs]), np.array([*theirs.values()]), 1e-4, "accuracies")
    yield Race("a first `sync` of 2,000 jobs, CPU time", f"commit {RELEASE}", *times, 3, check)


def large_report(data: Data) -> Iterator[Race]:
    """Each set has 7 classes and 40 people."""
    sweep = {
        "datasets": {name: {"synthetic": {"people": 40, "takes": 1, "seed": seed}} for seed, name in enumerate("abc")},
        "protocol": {"subject_kfold": {"folds": 3, "inner_folds": 2}},
        "features": [{"pixels": {"size": size}} for size in range(6, 46)],
        "reduce": {"pca": {"n_components": [10, 20]}},
        "classifiers": {"svm": {"C": [1, 8], "gamma": [0.5, 2]}},
        "samplers": "grid",
    }
    with scratch() as folder:
        times = _race(folder, sweep, "report")
        sizes = [(folder / name / "report.html").stat().st_size / 1e6 for name in ("ours", "theirs")]
    check = f"pages of {sizes[0]:.1f} and {sizes[1]:.1f} MB"
    yield Race("`report` of 40 pipelines on 3 sets, CPU time", f"commit {RELEASE}", *times, 0.5, check)


def _race(folder: Path, sweep: dict[str, Any], command: str) -> tuple[float, float]:
    """Our time and the release's, for `command` on the folders `ours` and `theirs`."""
    release, cache = unpack_release(folder), folder / "cache"
    (folder / "sweep.yaml").write_text(json.dumps(sweep))
    cpu_seconds(release, cache, "-c", _RUN_JOBS, folder / "sweep.yaml", folder / "theirs")
    shutil.copytree(folder / "theirs", folder / "ours")
    return (
        cpu_seconds(HERE, cache, "-m", "fer_bench", command, folder / "ours"),
        cpu_seconds(release, cache, "-m", "fer_bench", command, folder / "theirs"),
    )


def _accuracies(folder: Path) -> dict[str, float]:
    """A job's by its id, and a row's by its pipeline, since a row's key differs from release to release."""
    found = {}
    for run in Destination(folder, None).client().search_runs(["1"], max_results=5000):
        is_job = "mlflow.parentRunId" in run.data.tags
        found[run.data.tags["fer_bench.key"] if is_job else run.data.params["pipeline"]] = run.data.metrics["accuracy"]
    return found
