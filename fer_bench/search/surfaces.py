"""Scoring every point of a stepped space on one split, for replayed jobs to read."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.core.scores import Failure
from fer_bench.faces.variants import ORIGINAL
from fer_bench.jobs import Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.evaluator import Evaluator
from fer_bench.learners.interface import Learner
from fer_bench.results.surfaces import Surface
from fer_bench.search.job_run import JobRun, timed
from fer_bench.search.splits import SampleSplit

# Single points are timed on this many series, but on no more than a quarter of them.
_TIMED_SERIES = 16


class SurfaceSplit(NamedTuple):
    samples: SampleSplit
    # The outer split keeps its predictions, and is never scored.
    is_outer: bool

    def key(self, job: Job) -> str:
        """A hash of all that the surface depends on, which is nothing of the sampler, the seed or the budget."""
        kept = "predictions" if self.is_outer else job.metric
        model = (job.pipeline.digest, job.fold, job.sharing, job.engine_revision)
        train, test = self.samples
        altered = [
            fingerprint(each.key, at) for side in self.samples for each, at in side.by_variant() if each != ORIGINAL
        ]
        return fingerprint(job.data_digest, train.faces, test.faces, *altered, kept, model)


class Points:
    """Numbers the points of a stepped space, with the last parameter changing fastest."""

    def __init__(self, learner: Learner, sharing: bool) -> None:
        self._learner, space = learner, learner.space
        self._values = {name: [axis.value(step) for step in range(axis.count or 0)] for name, axis in space.items()}
        self.count = math.prod(map(len, self._values.values()))
        self.series_length = len(self._values.get(learner.cheap_parameter or "", [None])) if sharing else 1
        self._offsets, stride = dict[str, dict[str, int]](), self.count
        for name, values in self._values.items():
            stride //= len(values)
            self._offsets[name] = {repr(value): step * stride for step, value in enumerate(values)}

    def number(self, candidate: Candidate) -> int:
        """A parameter that the candidate leaves out, as having no effect, counts as its first value."""
        return sum(self._offsets[name][repr(value)] for name, value in candidate.items())

    def by_series(self) -> dict[int, dict[int, Candidate]]:
        """The distinct candidates, by the number of their series and then by their own."""
        by_series: dict[int, dict[int, Candidate]] = defaultdict(dict)
        for values in product(*self._values.values()):
            candidate = dict(zip(self._values, values, strict=True))
            for name in self._learner.unused(candidate):
                del candidate[name]
            number = self.number(candidate)
            by_series[number // self.series_length][number] = candidate
        return by_series


def score_surface(run: JobRun, split: SurfaceSplit, time_limit: float | None) -> Surface:
    points, evaluator = Points(run.learner, run.job.sharing), run.evaluator([split.samples])
    by_series, started = points.by_series(), time.monotonic()
    values = np.full(points.count, np.nan)
    if split.is_outer:
        labels, truth = evaluator.labels(0)
        values = np.zeros((points.count, len(truth)), np.min_scalar_type(labels.max()))
    failures, reasons = np.full(points.count, -1), dict[str, int]()
    seconds = np.zeros(points.count // points.series_length)

    measure: Callable[..., list[Any]] = type(evaluator).predictions if split.is_outer else run.measure
    first = list(next(iter(by_series.values())).values())[:1]
    cold, warm = (timed(evaluator.predictions, 0, first)[1] for _ in range(2))
    for series, candidates in by_series.items():
        if time_limit and time.monotonic() - started > time_limit:
            raise InputError(f"scoring every point on one split passed the time limit of {time_limit:g} s.")
        found, seconds[series] = timed(measure, evaluator, 0, list(candidates.values()))
        for number, result in zip(candidates, found, strict=True):
            if isinstance(result, Failure):
                failures[number] = reasons.setdefault(result.reason, len(reasons))
            else:
                values[number] = result

    singles = list(_single_points(evaluator, by_series, failures))
    whole = sum(seconds[each.series] for each in singles)
    return Surface(
        values=values,
        failures=failures,
        reasons=np.array(list(reasons), str),
        setup_seconds=max(0.0, cold - warm),
        series_seconds=seconds,
        single_share=min(1.0, sum(each.single for each in singles) / whole) if whole else 1.0,
        alone_share=sum(each.alone for each in singles) / whole if whole else 1.0,
    )


class _TimedPoint(NamedTuple):
    series: int
    single: float
    alone: float


def _single_points(
    evaluator: Evaluator, by_series: dict[int, dict[int, Candidate]], failures: Array
) -> Iterator[_TimedPoint]:
    """A search scores few points of a series, and each of those costs more than one among many."""
    generator = np.random.default_rng(0)
    for series in generator.permutation(list(by_series))[: min(_TIMED_SERIES, 1 + len(by_series) // 4)]:
        if failures[number := generator.choice(list(by_series[series]))] < 0:
            candidate = by_series[series][number]
            single = timed(evaluator.predictions, 0, [candidate])[1]
            yield _TimedPoint(series, single, evaluator.seconds_alone(0, candidate))
