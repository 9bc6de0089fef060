"""Estimating a sweep's time from a few real fits, on a sample of the images if the set is large."""

import heapq
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import describe
from fer_bench.core.threads import as_a_job
from fer_bench.execution.extraction import compute_block
from fer_bench.planning.demands import Demand, demand
from fer_bench.planning.plan import Plan, count_proposals
from fer_bench.protocols import Fold, Split
from fer_bench.results.job import Job, variant_key
from fer_bench.results.schema import RowPlan
from fer_bench.search.evaluator import Candidate, Failure
from fer_bench.search.execution import JobRun
from fer_bench.search.spaces import Space, path_name

# Past the size at which the SVM stops keeping one table of distances, which changes its speed.
_SAMPLE_IMAGES = 6000
_SAMPLE_VALUES = 60_000_000
_MEASURING_SECONDS, _LEAST_FITS, _MOST_FITS = 0.5, 4, 40
_PROPOSAL_SECONDS = {"tpe": 5e-3}
_USUAL_PROPOSAL_SECONDS = 3e-4
_JOB_SECONDS = 0.1
# Starting Ray, its workers and MLflow; or MLflow alone.
_START_SECONDS, _START_SECONDS_WITHOUT_RAY = 18, 6


class _Rates(NamedTuple):
    """Seconds on one inner fold: for the shared steps, for one candidate, and for a whole path."""

    setup: float
    single: float
    path: float


@dataclass
class RowEstimate:
    row: RowPlan
    fits: int
    job_seconds: float
    demand: Demand
    warnings: list[str]


@dataclass
class Estimate:
    rows: list[RowEstimate]
    feature_seconds: float

    def wall_seconds(self, workers: int, finished: set[str]) -> float:
        """With the longest jobs first, each on the first worker that is free."""
        jobs = [each.job_seconds for each in self.rows for job_id in each.row.job_ids if job_id not in finished]
        ends = [0.0] * max(1, workers)
        for seconds in sorted(jobs, reverse=True):
            heapq.heapreplace(ends, ends[0] + seconds)
        start = _START_SECONDS if workers else _START_SECONDS_WITHOUT_RAY
        return start + self.feature_seconds / len(ends) + max(ends) if jobs else 0.0


def estimate(plan: Plan, advance: Callable[[], None]) -> Estimate:
    jobs = {job.id: job for job in plan.jobs}
    probes: dict[tuple[str, str, str], _Probe] = {}
    rows, features = [], _SampledFeatures(plan)
    for row in plan.rows:
        job = jobs[row.job_ids[0]]
        if (key := (row.dataset, row.protocol, row.pipeline)) not in probes:
            probes[key] = _Probe(plan, job, features)
        rows.append(probes[key].estimate(row, job))
        advance()
    return Estimate(rows, sum(features.seconds.values()))


class _SampledFeatures:
    """The features of the images that probes ask for, and from their pace the `seconds` for whole sets."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.seconds: dict[tuple[str, str, str], float] = {}
        # Pipelines and protocols share features, so the last few are kept, by image.
        self._known = lru_cache(maxsize=4)(lambda key: dict[int, Array]())

    def rows(self, job: Job, label: str, options: dict[str, object], images: Array) -> Array:
        feature, faces = job.pipeline.features[label], self._plan.faces[job.dataset]
        if feature.name == "precomputed":
            return self._plan.precomputed[feature.source][images]
        known = self._known(key := (job.dataset, feature.name, variant_key(options)))
        if missing := [each for each in images.tolist() if each not in known]:
            started = time.perf_counter()
            for block in np.split(missing, range(64, len(missing), 64)):
                rows = compute_block(self._plan.code, feature.name, options, faces.images[block])
                known.update(zip(block.tolist(), rows, strict=True))
            if len(missing) > 8 or key not in self.seconds:
                pace = (time.perf_counter() - started) / len(missing)
                self.seconds[key] = pace * len(faces) * (1 + job.pipeline.mirror)
        return np.array([known[each] for each in images.tolist()])


class _Probe:
    """One pipeline's rates on one protocol's first inner fold."""

    def __init__(self, plan: Plan, job: Job, features: _SampledFeatures) -> None:
        self._plan, self._job, self._fold, self._rows = plan, job, plan.fold(job), partial(features.rows, job)
        self._widths, self._rates, self._failures, self._tried = [1], _Rates(0, 0, 0), list[str](), 0
        self._space: Space = {}
        self._path_steps = 1
        try:
            self._widths = [
                self._rows(label, each.options, np.zeros(1, int)).shape[1]
                for label, each in job.pipeline.features.items()
            ]
            with as_a_job():
                self._rates = self._extrapolated()
        except Exception as error:
            self._failures, self._tried = [describe(error)], 1

    def estimate(self, row: RowPlan, job: Job) -> RowEstimate:
        proposals, rates, inner = (
            count_proposals(job.pipeline, job.sampler, job.budget),
            self._rates,
            len(self._fold.inner),
        )
        size = math.prod(values.count or 1e12 for values in self._space.values())
        if job.sampler.name == "grid" and job.sharing:
            steps = min(self._path_steps, job.sampler.options["points"] or self._path_steps)
            per_path = rates.single + (rates.path - rates.single) * (steps - 1) / max(1, self._path_steps - 1)
            distinct, fitting = proposals, proposals / steps * per_path
        elif job.sampler.name == "auto":
            distinct = int(min(proposals, size))
            fitting = distinct * rates.single * (0.4 if self._path_steps > 1 else 0.8)
        else:
            distinct = round(-size * math.expm1(-proposals / size)) if job.sharing else proposals
            fitting = distinct * rates.single
        search = inner * fitting + proposals * _PROPOSAL_SECONDS.get(job.sampler.name, _USUAL_PROPOSAL_SECONDS)
        search = min(search + inner * rates.setup, job.budget_seconds or math.inf) if proposals else 0.0
        growth = len(self._fold.train) / len(self._fold.inner[0].train)
        refit = (rates.setup + rates.single * growth) * growth
        # After a search, a few candidates are timed alone.
        seconds = (
            _JOB_SECONDS + search + min(8 * rates.single, max(rates.single, search / 10)) * bool(proposals) + refit
        )

        warnings = []
        if self._failures:
            warnings.append(f"{len(self._failures)} of {self._tried} trial fits failed. {self._failures[0]}")
        if (limit := self._plan.spec.time_limit) and seconds > limit:
            warnings.append(f"a job needs about {seconds:.0f} s, above time_limit.")
        fits = len(row.job_ids) * (1 + inner * int(distinct * search / max(search, inner * fitting, 1e-9)))
        return RowEstimate(row, fits, seconds, demand(job, self._fold, self._widths, proposals), warnings)

    def _extrapolated(self) -> _Rates:
        """The shared steps grow linearly with the images, and fits by a power between 1 and 2."""
        split, copies = self._fold.inner[0], 1 + self._job.pipeline.mirror
        large = min(len(split.train), max(500, min(_SAMPLE_IMAGES, _SAMPLE_VALUES // sum(self._widths)) // copies))
        generator = np.random.default_rng(0)
        train = generator.permutation(split.train)[:large]
        test = generator.permutation(split.test)[: max(10, len(split.test) * large // len(split.train))]
        images = np.r_[train, test]
        tables = [
            {variant_key(options): [self._rows(label, options, images)] * copies for options in feature.settings()}
            for label, feature in self._job.pipeline.features.items()
        ]
        y = np.unique(self._plan.faces[self._job.dataset].labels, return_inverse=True)[1][images]

        def measured(share: float) -> _Rates:
            sides = np.arange(int(share * large)), large + np.arange(max(1, int(share * len(test))))
            return self._measure(JobRun(self._job, tables, y, Fold(*sides, [Split(*sides)])))

        whole, growth = measured(1), len(split.train) / large
        if growth < 1.2:
            return _Rates(*(rate * growth for rate in whole))
        half = measured(0.5)
        power = float(np.clip(np.log2(whole.single / half.single), 1, 2))
        per_image = np.clip(2 * (whole.setup - half.setup), 0.3 * whole.setup, whole.setup)
        return _Rates(whole.setup + per_image * (growth - 1), whole.single * growth**power, whole.path * growth**power)

    def _measure(self, run: JobRun) -> _Rates:
        evaluator, self._space, path = run.evaluator(), run.space, path_name(run.pipeline)
        values = run.space.get(path or "")
        self._path_steps = min(values.count or 11, 200) if values else 1

        def timed(candidates: list[Candidate]) -> float:
            started = time.perf_counter()
            results = evaluator.accuracies(0, candidates)
            self._tried += 1
            self._failures += [each.reason for each in results[:1] if isinstance(each, Failure)]
            return time.perf_counter() - started

        candidates = _spread_candidates(run.space)
        first = next(candidates)
        setup = timed([first])
        singles, paths = [timed([first])], list[float]()
        while (
            run.space
            and len(singles) < _MOST_FITS
            and (len(singles) < _LEAST_FITS or sum(singles + paths) < _MEASURING_SECONDS)
        ):
            singles.append(timed([candidate := next(candidates)]))
            if path and values and any(row.sampler_kind == "grid" for row in self._plan.rows):
                paths.append(
                    timed([{**candidate, path: values.at(share)} for share in np.linspace(0, 1, self._path_steps)])
                )
        return _Rates(max(0.0, setup - singles[0]), float(np.mean(singles)), float(np.mean(paths or singles)))


def _spread_candidates(space: Space) -> Iterator[Candidate]:
    """Evenly spread however few are taken: each axis advances by its own irrational step."""
    steps = np.sqrt(np.resize([2, 3, 5, 7, 11, 13], len(space)))
    for number in range(_MOST_FITS):
        yield {
            name: values.at(share)
            for (name, values), share in zip(space.items(), (0.5 + number * steps) % 1, strict=True)
        }
