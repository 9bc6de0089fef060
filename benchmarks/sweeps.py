"""Whole sweeps: against Tune, on more workers, on more images, with more candidates and with more jobs."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from benchmarks.harness import SMALL_IMAGES, Data, Race, Usage, agreement, closeness, in_new_process, readable, scratch
from fer_bench.analysis.jobs import Spent
from fer_bench.config.spec import load_spec
from fer_bench.core.progress import untracked
from fer_bench.features import gabor
from fer_bench.planning.plan import make_plan
from fer_bench.results.schema import Record
from fer_bench.results.store import Store

_WIDE = {"log2": [-8, 8]}
_SVM = {
    "features": "gabor",
    "reduce": {"pca": {"n_components": 35}},
    "classifiers": {"svm": {"C": _WIDE, "gamma": _WIDE}},
}
_LOADING = """
import sys, time
from fer_bench import load_faces
started = time.perf_counter()
load_faces(sys.argv[1]).near_groups
print(time.perf_counter() - started)
"""
# `run` up to its last job, with MLflow following. It leaves out the last sync, which `first_sync` measures.
_RUNNING = """
import sys, time
from fer_bench.core.imports import lasting_imports
with lasting_imports():
    from fer_bench.api import begun, execute
    from fer_bench.execution.pool import Pool
started = time.process_time()
with begun(sys.argv[1], {}, [], sys.argv[2]) as (plan, store, progress):
    execute(plan, store, Pool(2, None), progress)
print(time.process_time() - started)
"""


def run(folder: Path, sweep: dict[str, Any], workers: int, name: str) -> tuple[Usage, list[Record]]:
    (folder / "sweep.yaml").write_text(json.dumps(sweep))
    usage = command(folder, "run", str(folder / "sweep.yaml"), "--workers", str(workers), "--out", str(folder / name))
    store = Store(folder / name)
    return usage, [store.record(job_id) for job_id in store.sweep().job_ids]


def command(folder: Path, *arguments: str) -> Usage:
    return in_new_process(folder, "-m", "fer_bench", *arguments)


def against_tune(data: Data) -> Iterator[Race]:
    """Ours also reads the images, computes the features, refits and logs to MLflow; the peer only searches."""
    protocol = {"stratified_kfold": {"folds": 10, "inner_folds": 5}}
    sweep = {"datasets": {"faces": data.keys(SMALL_IMAGES)}, "protocol": protocol, **_SVM, "samplers": "random"}
    times = []
    for _ in range(3):
        with scratch() as folder:
            usage, records = run(folder, sweep, 2, "ours")
            times.append(usage.seconds)
    plan = make_plan(load_spec(sweep, {})[0], untracked)
    (faces,) = plan.faces.values()
    with scratch() as folder:
        inner = plan.fold(plan.jobs[0]).inner
        splits = {f"{side}{at}": rows for at, split in enumerate(inner) for side, rows in split._asdict().items()}
        np.savez(folder / "job0.npz", X=gabor(faces.images), y=faces.labels, **splits)
        peer = in_new_process(folder, "-m", "benchmarks.tune_peer", str(folder), "1", "200", "2")
    ((job_seconds, score),) = json.loads(peer.output.splitlines()[-1])
    check = closeness(np.array(score), np.array(records[0].outcome.tuning_score), 0.03, "best scores")
    work = "a sweep of 10 jobs of 200 random candidates, with start-up, on 2 workers"
    yield Race(work, "Tune and `OptunaSearch` (1 job timed)", median(times), peer.seconds + 9 * job_seconds, 10, check)


def two_workers(data: Data) -> Iterator[Race]:
    """Start-up is left out by timing from the first finished job to the last, per job."""
    sweep = {"datasets": {"faces": data.keys(SMALL_IMAGES)}, "protocol": "stratified_kfold", **_SVM}
    sweep |= {"samplers": "random", "budget": 100, "seeds": [0, 1, 2]}
    times: dict[int, list[float]] = {1: [], 2: []}
    predicted = {}
    with scratch() as folder:
        for repeat in range(3):
            for workers, found in times.items():
                _, records = run(folder, sweep, workers, f"{workers}_{repeat}")
                ends = sorted(record.finished_at for record in records)
                found.append((fmean(ends[-workers:]) - fmean(ends[:workers])) / (len(ends) - workers) * len(ends))
                predicted[workers] = [record.outcome.test.classes for record in records]
    check = agreement(predicted[2], predicted[1], least=1)
    yield Race("30 jobs on 2 workers, start-up apart", "1 worker", median(times[2]), median(times[1]), 1.85, check)


def more_images(data: Data) -> Iterator[dict[str, str]]:
    """One job, in one process with an empty cache: Gabor, 200 dimensions, 3 values of C."""
    for images in (1000, 10_000, None):
        sweep = {
            "datasets": {"faces": data.keys(images)},
            "protocol": "official" if data.folder else {"holdout": {"repeats": 1}},
        }
        sweep |= {"features": "gabor", "reduce": {"pca": {"n_components": 200}}, "samplers": "grid"}
        with scratch() as folder:
            usage, (record,) = run(folder, sweep | {"classifiers": {"svm": {"C": [1, 2, 4], "gamma": 1}}}, 0, "out")
            (dataset,) = Store(folder / "out").sweep().datasets.values()
        yield {
            "Images": f"{dataset.images:,}",
            "Whole command": readable(usage.seconds),
            "Features": readable(record.feature_seconds),
            "Search": readable(Spent.of(record).search_seconds),
            "Refit": readable(record.outcome.fit_seconds),
            "Peak memory": _gigabytes(max(usage.memory)),
        }


def fusion_memory(data: Data) -> Iterator[dict[str, str]]:
    """The pipeline `fusion` on the whole set, in one process with an empty cache."""
    protocol = "official" if data.folder else {"holdout": {"repeats": 1}}
    sweep = {"datasets": {"faces": data.keys()}, "protocol": protocol, "pipelines": "fusion", "samplers": "grid"}
    with scratch() as folder:
        usage, _ = run(folder, sweep, 0, "out")
    yield {"Whole command": readable(usage.seconds), "Peak memory": _gigabytes(max(usage.memory))}


def more_candidates(data: Data) -> Iterator[dict[str, str]]:
    """One job on 200 images, in which gamma never repeats and the PCA size varies."""
    sweep = {
        "datasets": {"faces": data.keys(200)},
        "protocol": "official" if data.folder else {"holdout": {"repeats": 1}},
        **_SVM,
    }
    sweep |= {"reduce": {"pca": {"n_components": {"int": [5, 100]}}}, "samplers": "ssa"}
    for budget in (10_000, 100_000):
        with scratch() as folder:
            usage, (record,) = run(folder, sweep | {"budget": budget}, 0, "out")
        search = record.outcome.search
        yield {
            "Candidates": f"{budget:,}",
            "Search": readable(search.cpu_seconds),
            "Sampler and bookkeeping, a candidate": readable(search.sampler_seconds / budget),
            "Peak memory": _gigabytes(max(usage.memory)),
        }


def more_jobs(data: Data) -> Iterator[dict[str, str]]:
    """Jobs on 70 images of 64 pixels. Three fits of an ELM take next to no time; four of scikit-learn's k-NN do not."""
    sweep = {"datasets": {"faces": {"synthetic": {"people": 10, "takes": 1}}}, "features": {"pixels": {"size": 8}}}
    elm = {"classifiers": [{"elm": {"hidden": each}} for each in range(1, 21)]}
    tiny = elm | {"protocol": {"subject_kfold": {"folds": 10, "inner_folds": 2}}}
    knn = {"classifiers": [{"knn": {"n_neighbors": each}} for each in range(1, 21)]}
    for name, learning, jobs in (("elm", tiny, 2000), ("elm", tiny, 20_000), ("knn", knn, 2000)):
        keys = learning | {"samplers": "default", "seeds": list(range(jobs // 200))}
        with scratch() as folder:
            (folder / "sweep.yaml").write_text(json.dumps(sweep | keys))
            usage = in_new_process(folder, "-c", _RUNNING, str(folder / "sweep.yaml"), str(folder / "out"))
            board, store = command(folder, "leaderboard", str(folder / "out")), Store(folder / "out")
            ends = sorted(store.record(job_id).finished_at for job_id in store.sweep().job_ids)
        yield {
            "Jobs": f"{len(ends):,} of `{name}`",
            "Jobs a second": f"{len(ends) / (ends[-1] - ends[0]):.0f}",
            "Driver's CPU time a job": readable(float(usage.output) / len(ends)),
            "Driver's peak memory in each quarter": ", ".join(
                _gigabytes(each.max()) for each in np.array_split(usage.memory, 4)
            ),
            "`leaderboard`": f"{readable(board.seconds)}, {_gigabytes(max(board.memory))}",
        }


def loading(data: Data) -> Iterator[dict[str, str]]:
    """Reading a FER2013 CSV and searching it for duplicates, without the imports."""
    faces = data.faces()
    for count in (len(faces) // 10, len(faces)):
        with scratch() as folder, (folder / "faces.csv").open("w") as file:
            print("emotion,pixels", file=file)
            for at in np.random.default_rng(0).permutation(len(faces))[:count]:
                print(f"{faces.labels[at]},{' '.join(map(str, faces.images[at].ravel().tolist()))}", file=file)
            file.flush()
            usage = in_new_process(folder, "-c", _LOADING, file.name)
        yield {
            "Images": f"{count:,}",
            "Time": readable(float(usage.output)),
            "Peak memory": _gigabytes(max(usage.memory)),
        }


def forecasts(data: Data) -> Iterator[dict[str, str]]:
    """`plan` against the real run, on 2 workers with an empty cache."""
    tuned = {"features": ["gabor", "lbp"], "reduce": "pca", "classifiers": ["svm", "elm"], "samplers": ["ssa", "auto"]}
    whole = {**_SVM, "classifiers": {"svm": {"C": [1, 4], "gamma": [0.5, 1, 2]}}, "samplers": "grid"}
    for name, images, keys in (("orl", None, tuned), ("fer2013", 2000, tuned), ("fer2013", None, whole)):
        with scratch() as folder:
            usage, records = run(folder, {"datasets": {name: data.keys(images, name)}, **keys}, 2, "out")
            planned = command(folder, "plan", str(folder / "sweep.yaml"), "--workers", "2", "--format", "json")
        yield {
            "Data": f"{name}, {images:,} images" if images else name,
            "Jobs": str(len(records)),
            "Planned": readable(json.loads(planned.output)[0]["sweep_seconds"]),
            "Real": readable(usage.seconds),
        }


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:.2f} GB"
