"""Whole sweeps: against Tune, on more workers, on more images, with more candidates and with more jobs."""

import json
from collections.abc import Iterator
from statistics import fmean, median
from typing import Any

import numpy as np

from benchmarks.harness import SMALL_IMAGES, Data, Race, agreement, closeness, gigabytes, readable
from benchmarks.processes import workspace
from fer_bench.analysis.jobs import Spent
from fer_bench.config.spec import load_spec
from fer_bench.core.progress import untracked
from fer_bench.features import gabor
from fer_bench.planning.plan import make_plan
from fer_bench.results.store import Store

_WIDE = {"log2": [-8, 8]}
_SVM = {
    "features": "gabor",
    "reduce": {"pca": {"n_components": 35}},
    "classifiers": {"svm": {"C": _WIDE, "gamma": _WIDE}},
}


def against_tune(data: Data) -> Iterator[Race]:
    """Ours also reads the images, computes the features, refits and logs to MLflow; the peer only searches."""
    jobs, budget, repeats = data.size((10, 200, 3), tiny=(2, 3, 1))
    protocol = {"stratified_kfold": {"folds": jobs, "inner_folds": 5}}
    sweep = {"datasets": {"faces": data.keys(SMALL_IMAGES)}, "protocol": protocol, **_SVM, "samplers": "random"}
    sweep["budget"], times = budget, []
    for _ in range(repeats):
        with workspace(data) as space:
            usage, records = space.run(sweep, space.workers(2))
            times.append(usage.seconds)
    plan = make_plan(load_spec(sweep, {})[0], untracked)
    (faces,) = plan.faces.values()
    with workspace(data) as space:
        inner = plan.fold(plan.jobs[0]).inner
        splits = {f"{side}{at}": rows for at, split in enumerate(inner) for side, rows in split._asdict().items()}
        np.savez(space.folder / "job0.npz", X=gabor(faces.images), y=faces.labels, **splits)
        peer = space.module("benchmarks.tune_peer", space.folder, 1, budget, data.size(2, tiny=1))
    ((job_seconds, score),) = json.loads(peer.output.splitlines()[-1])
    # The best of a few random candidates is a matter of luck.
    check = (
        ""
        if data.is_tiny
        else closeness(np.array(score), np.array(records[0].outcome.tuning_score), 0.03, "best scores")
    )
    work = f"a sweep of {jobs} jobs of {budget} random candidates, with start-up, on 2 workers"
    yield Race(
        work, "Tune and `OptunaSearch` (1 job timed)", median(times), peer.seconds + (jobs - 1) * job_seconds, 10, check
    )


def two_workers(data: Data) -> Iterator[Race]:
    """Start-up is left out by timing from the first finished job to the last, per job. A tiny run has no workers."""
    sweep = {"datasets": {"faces": data.keys(SMALL_IMAGES)}, "protocol": "stratified_kfold", **_SVM}
    sweep |= {"samplers": "random", "budget": data.size(100, tiny=2), "seeds": data.size([0, 1, 2], tiny=[0])}
    times: dict[int, list[float]] = {1: [], 2: []}
    predicted = {}
    with workspace(data) as space:
        for repeat in range(data.size(3, tiny=1)):
            for workers, found in times.items():
                _, records = space.run(sweep, space.workers(workers), f"{workers}_{repeat}")
                ends = sorted(record.finished_at for record in records)
                found.append((fmean(ends[-workers:]) - fmean(ends[:workers])) / (len(ends) - workers) * len(ends))
                predicted[workers] = [record.outcome.test.classes for record in records]
    check = agreement(predicted[2], predicted[1], least=1)
    yield Race("30 jobs on 2 workers, start-up apart", "1 worker", median(times[2]), median(times[1]), 1.85, check)


def more_images(data: Data) -> Iterator[dict[str, str]]:
    """One job, in one process with an empty cache: Gabor, 200 dimensions, 3 values of C."""
    for images in data.size([1000, 10_000, None], tiny=[None]):
        sweep = {
            "datasets": {"faces": data.keys(images)},
            "protocol": data.one_split(),
        }
        sweep |= {"features": "gabor", "reduce": {"pca": {"n_components": data.size(200, tiny=20)}}, "samplers": "grid"}
        with workspace(data) as space:
            usage, (record,) = space.run(sweep | {"classifiers": {"svm": {"C": [1, 2, 4], "gamma": 1}}})
            (dataset,) = Store(space.folder / "out").sweep().datasets.values()
        yield {
            "Images": f"{dataset.images:,}",
            "Whole command": readable(usage.seconds),
            "Features": readable(record.feature_seconds),
            "Search": readable(Spent.of(record).search_seconds),
            "Refit": readable(record.outcome.fit_seconds),
            "Peak memory": gigabytes(max(usage.memory)),
        }


def fusion_memory(data: Data) -> Iterator[dict[str, str]]:
    """The pipeline `fusion` on the whole set, in one process with an empty cache."""
    protocol = data.one_split()
    sweep = {"datasets": {"faces": data.keys()}, "protocol": protocol, "pipelines": "fusion"}
    sweep["samplers"] = data.size("grid", tiny="default")
    with workspace(data) as space:
        usage, _ = space.run(sweep)
    yield {"Whole command": readable(usage.seconds), "Peak memory": gigabytes(max(usage.memory))}


def more_candidates(data: Data) -> Iterator[dict[str, str]]:
    """One job on 200 images, in which gamma never repeats and the PCA size varies."""
    sweep = {
        "datasets": {"faces": data.keys(200)},
        "protocol": data.one_split(),
        **_SVM,
    }
    sweep |= {"reduce": {"pca": {"n_components": {"int": [5, 100]}}}, "samplers": "ssa"}
    for budget in data.size([10_000, 100_000], tiny=[40]):
        with workspace(data) as space:
            usage, (record,) = space.run(sweep | {"budget": budget})
        search = record.outcome.search
        yield {
            "Candidates": f"{budget:,}",
            "Search": readable(search.cpu_seconds),
            "Sampler and bookkeeping, a candidate": readable(search.sampler_seconds / budget),
            "Peak memory": gigabytes(max(usage.memory)),
        }


def more_jobs(data: Data) -> Iterator[dict[str, str]]:
    """Jobs on 70 images of 64 pixels. Three fits of an ELM take next to no time; four of scikit-learn's k-NN do not."""
    sweep = {"datasets": {"faces": {"synthetic": {"people": 10, "takes": 1}}}, "features": {"pixels": {"size": 8}}}
    sizes = range(1, data.size(21, tiny=3))
    elm: dict[str, Any] = {"classifiers": [{"elm": {"hidden": each}} for each in sizes]}
    elm["protocol"] = {"subject_kfold": {"folds": 10, "inner_folds": 2}}
    knn = {"classifiers": [{"knn": {"n_neighbors": each}} for each in sizes]}
    cases = [("elm", elm, 10), ("elm", elm, 100), ("knn", knn, 10)]
    for name, learning, seeds in data.size(cases, tiny=[("elm", elm, 1)]):
        keys = learning | {"samplers": "default", "seeds": list(range(seeds))}
        with workspace(data) as space:
            path, out = space.sweep_file(sweep | keys), space.folder / "out"
            usage = space.module("benchmarks.probes", "running", path, out, space.workers(2))
            board, store = space.command("leaderboard", out), Store(out)
            ends = sorted(store.record(job_id).finished_at for job_id in store.sweep().job_ids)
        yield {
            "Jobs": f"{len(ends):,} of `{name}`",
            "Jobs a second": f"{len(ends) / (ends[-1] - ends[0]):.0f}",
            "Driver's CPU time a job": readable(float(usage.output) / len(ends)),
            "Driver's peak memory in each quarter": ", ".join(
                gigabytes(each.max()) for each in np.array_split(usage.memory, 4) if len(each)
            ),
            "`leaderboard`": f"{readable(board.seconds)}, {gigabytes(max(board.memory))}",
        }


def loading(data: Data) -> Iterator[dict[str, str]]:
    """Reading a FER2013 CSV and searching it for duplicates, without the imports."""
    faces = data.faces()
    for count in (len(faces) // 10, len(faces)):
        with workspace(data) as space, (space.folder / "faces.csv").open("w") as file:
            print("emotion,pixels", file=file)
            for at in np.random.default_rng(0).permutation(len(faces))[:count]:
                print(f"{faces.labels[at]},{' '.join(map(str, faces.images[at].ravel().tolist()))}", file=file)
            file.flush()
            usage = space.module("benchmarks.probes", "loading", file.name)
        yield {
            "Images": f"{count:,}",
            "Time": readable(float(usage.output)),
            "Peak memory": gigabytes(max(usage.memory)),
        }


def forecasts(data: Data) -> Iterator[dict[str, str]]:
    """`plan` against the real run, on 2 workers with an empty cache."""
    tuned = {"features": ["gabor", "lbp"], "reduce": "pca", "classifiers": ["svm", "elm"], "samplers": ["ssa", "auto"]}
    whole = {**_SVM, "classifiers": {"svm": {"C": [1, 4], "gamma": [0.5, 1, 2]}}, "samplers": "grid"}
    cases = [("orl", None, tuned), ("fer2013", 2000, tuned), ("fer2013", None, whole)]
    for name, images, keys in data.size(cases, tiny=[("fer2013", None, whole | {"protocol": data.one_split()})]):
        with workspace(data) as space:
            usage, records = space.run({"datasets": {name: data.keys(images, name)}, **keys}, space.workers(2))
            planned = space.command(
                "plan", space.folder / "sweep.yaml", "--workers", space.workers(2), "--format", "json"
            )
        yield {
            "Data": f"{name}, {images:,} images" if images else name,
            "Jobs": str(len(records)),
            "Planned": readable(json.loads(planned.output)[0]["sweep_seconds"]),
            "Real": readable(usage.seconds),
        }
