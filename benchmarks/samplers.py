"""How long each sampler needs to come near the best of a fine grid."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Data, readable
from fer_bench import catalog, features, protocols
from fer_bench.core.arrays import Array
from fer_bench.core.ranges import Range
from fer_bench.protocols import Fold
from fer_bench.results.job import ENGINE_REVISION, Component, Feature, Job, PipelineSpec
from fer_bench.search.feature_step import table_key
from fer_bench.search.job_run import JobRun

RIVALS = ("tpe", "ssa", "ga", "random")
SEEDS = range(10)
NEAR = 0.005

_STEPS = Range.parse({"log2": [-8, 8], "step": 0.5})
_FEATURE = Feature(name="precomputed")
_PIPELINE = PipelineSpec(
    name="svm",
    features={"given": _FEATURE},
    reducers=[Component(name="pca", ranges={"n_components": Range.parse({"int": [10, 150], "step": 20})})],
    classifier=Component(name="svm", ranges={"C": _STEPS, "gamma": _STEPS}),
)


class Attempt(NamedTuple):
    seconds: float
    score: float
    # Of the best candidate so far, on the outer test images.
    accuracy: float


@dataclass
class Task:
    name: str
    X: Array
    y: Array
    fold: Fold

    def search(self, sampler: str, seed: int, cap: float | None = None, target: float = math.inf) -> Attempt:
        """With a cold memo, until the score reaches `target` or `cap` seconds are over."""
        names = dict.fromkeys(("dataset", "data_digest", "protocol", "fold_digest", "sampler_name"), "")
        job = Job(
            **names,
            fold=0,
            pipeline=_PIPELINE,
            sampler=Component(name=sampler),
            budget=None,
            budget_seconds=cap,
            seed=seed,
            pruner=Component(name=catalog.lookup("sampler", sampler).pruner),
            engine_revision=ENGINE_REVISION,
        )
        run, best, seconds = JobRun(job, {table_key(_FEATURE, {}): [self.X]}, self.y, self.fold), 0.0, 0.0
        for batch in run.search():
            best = max([best, *(each.value for each in batch.scores if each.state == "complete")])
            seconds = batch.clock.seconds
            if best >= target - 1e-9:
                break
        return Attempt(seconds, best, float(np.mean(run.refit().predict(self.fold.test) == self.y[self.fold.test])))


def tasks(data: Data, seed: int = 0) -> Iterator[Task]:
    """One outer fold of each set with its inner splits: FER2013's official split, or a quarter of the people."""
    for (name, images), feature in product((("cmu_faces", 624), ("fer2013", 2000)), ("gabor", "lbp", "hog")):
        faces = data.faces(images, name, seed)
        protocol = protocols.default(faces, seed) if faces.subjects is None else protocols.subject_kfold(faces, seed, 4)
        y = np.unique(faces.labels, return_inverse=True)[1]
        yield Task(f"{feature}, {name}", getattr(features, feature)(faces.images), y, protocol.folds[0])


def time_to_target(data: Data) -> Iterator[dict[str, str]]:
    """A search that misses the target counts with the grid's time, which flatters it."""
    ratios, accuracies = [], dict[str, list[float]]()
    for task in tasks(data):
        grid = task.search("grid", 0)
        row, times = {"Task": task.name, "Grid": readable(grid.seconds)}, {}
        for sampler in ("auto", *RIVALS):
            attempts = [task.search(sampler, seed, grid.seconds, grid.score - NEAR) for seed in SEEDS]
            hits = [
                each.seconds
                for each in attempts
                if each.score >= grid.score - NEAR - 1e-9 and each.seconds < grid.seconds
            ]
            times[sampler] = median(hits + [grid.seconds] * (len(attempts) - len(hits)))
            accuracies.setdefault(sampler, []).extend(each.accuracy for each in attempts)
            row[sampler] = f"{times[sampler]:.2f} s ({len(hits)})"
        ratios.append(times["auto"] / min(times[each] for each in RIVALS))
        yield row | {"auto / best rival": f"{ratios[-1]:.2f}"}
    means = {sampler: f"{fmean(values):.1%}" for sampler, values in accuracies.items()}
    yield {
        "Task": "mean outer accuracy; median ratio",
        "Grid": "",
        **means,
        "auto / best rival": f"{median(ratios):.2f}",
    }
