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
from fer_bench.jobs import Job
from fer_bench.learners.chain.evaluator import Evaluator
from fer_bench.learners.chain.steps import Candidate, Chain
from fer_bench.pruners import Split
from fer_bench.results.surfaces import Surface
from fer_bench.search.job_run import JobRun
from fer_bench.search.spaces import Space

# Single points are timed on this many paths, but on no more than a quarter of them.
_TIMED_PATHS = 16


class SurfaceSplit(NamedTuple):
    images: Split
    # The outer split keeps its predictions, and is never scored.
    is_outer: bool

    def key(self, job: Job) -> str:
        """A hash of all that the surface depends on, which is nothing of the sampler, the seed or the budget."""
        kept = "predictions" if self.is_outer else job.metric
        model = (job.pipeline.digest, job.fold, job.sharing, job.engine_revision)
        return fingerprint(job.data_digest, *self.images, kept, model)


class Points:
    """Numbers the points of a stepped space, with the last parameter changing fastest."""

    def __init__(self, space: Space, chain: Chain, sharing: bool) -> None:
        self._chain = chain
        self._values = {name: [axis.value(step) for step in range(axis.count or 0)] for name, axis in space.items()}
        self.count = math.prod(map(len, self._values.values()))
        self.path_length = len(self._values.get(chain.path_name or "", [None])) if sharing else 1
        self._offsets, stride = dict[str, dict[str, int]](), self.count
        for name, values in self._values.items():
            stride //= len(values)
            self._offsets[name] = {repr(value): step * stride for step, value in enumerate(values)}

    def number(self, candidate: Candidate) -> int:
        """A parameter that the candidate leaves out, as having no effect, counts as its first value."""
        return sum(self._offsets[name][repr(value)] for name, value in candidate.items())

    def paths(self) -> dict[int, dict[int, Candidate]]:
        """The distinct candidates, by the number of their path and then by their own."""
        paths: dict[int, dict[int, Candidate]] = defaultdict(dict)
        for values in product(*self._values.values()):
            candidate = dict(zip(self._values, values, strict=True))
            for name in self._chain.unused(candidate):
                del candidate[name]
            number = self.number(candidate)
            paths[number // self.path_length][number] = candidate
        return paths


def score_surface(run: JobRun, split: SurfaceSplit, time_limit: float | None) -> Surface:
    points, evaluator = Points(run.space, run.chain, run.job.sharing), run.evaluator([split.images])
    paths, started = points.paths(), time.monotonic()
    values = np.full(points.count, np.nan)
    if split.is_outer:
        labels, truth = evaluator.labels(0)
        values = np.zeros((points.count, len(truth)), np.min_scalar_type(labels.max()))
    failures, reasons, seconds = (
        np.full(points.count, -1),
        dict[str, int](),
        np.zeros(points.count // points.path_length),
    )

    measure: Callable[..., list[Any]] = Evaluator.predictions if split.is_outer else run.measure
    first = list(next(iter(paths.values())).values())[:1]
    cold, warm = (_cpu_seconds(evaluator.predictions, 0, first) for _ in range(2))
    for path, candidates in paths.items():
        if time_limit and time.monotonic() - started > time_limit:
            raise InputError(f"scoring every point on one split passed the time limit of {time_limit:g} s.")
        before, listed = time.process_time(), list(candidates.values())
        found = measure(evaluator, 0, listed)
        seconds[path] = time.process_time() - before
        for number, result in zip(candidates, found, strict=True):
            if isinstance(result, Failure):
                failures[number] = reasons.setdefault(result.reason, len(reasons))
            else:
                values[number] = result

    timed = list(_single_points(evaluator, paths, failures))
    whole = sum(seconds[each.path] for each in timed)
    return Surface(
        values=values,
        failures=failures,
        reasons=np.array(list(reasons), str),
        setup_seconds=max(0.0, cold - warm),
        path_seconds=seconds,
        single_share=min(1.0, sum(each.single for each in timed) / whole) if whole else 1.0,
        alone_share=sum(each.alone for each in timed) / whole if whole else 1.0,
    )


class _TimedPoint(NamedTuple):
    path: int
    single: float
    alone: float


def _single_points(
    evaluator: Evaluator, paths: dict[int, dict[int, Candidate]], failures: Array
) -> Iterator[_TimedPoint]:
    """A search scores few points of a path, and each of those costs more than one among many."""
    generator = np.random.default_rng(0)
    for path in generator.permutation(list(paths))[: min(_TIMED_PATHS, 1 + len(paths) // 4)]:
        if failures[number := generator.choice(list(paths[path]))] < 0:
            candidate = paths[path][number]
            single = _cpu_seconds(evaluator.predictions, 0, [candidate])
            yield _TimedPoint(path, single, _cpu_seconds(evaluator.seconds_alone, 0, candidate))


def _cpu_seconds(function: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started
