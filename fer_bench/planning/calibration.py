"""Measuring the rates of a sweep's jobs from a few real fits, on a sample of the images if the set is large."""

import heapq
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.errors import USER_CODE_ERRORS, describe
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.core.traits import SamplerTraits
from fer_bench.faces.geometry import locate_all
from fer_bench.faces.variants import ORIGINAL
from fer_bench.features.extraction import extract
from fer_bench.features.tables import TableKey, Tables
from fer_bench.jobs import Job
from fer_bench.learners.candidates import Candidate, Space
from fer_bench.learners.inputs import requested_tables, table_requests, widths_of
from fer_bench.learners.interface import Rates
from fer_bench.learners.kinds import learner_of
from fer_bench.learners.network.learner import NetworkLearner
from fer_bench.planning.costs import Estimate, estimate_job
from fer_bench.planning.plan import Plan
from fer_bench.planning.rehearsal import rehearsed_rates
from fer_bench.protocols import Fold, Split
from fer_bench.results.schema import RowPlan
from fer_bench.search.job_run import JobRun

# Past the size at which the SVM stops keeping one table of distances, which changes its speed.
_SAMPLE_IMAGES = 6000
_SAMPLE_VALUES = 60_000_000
_TIMED_DETECTIONS = 16
_MEASURING_SECONDS, _LEAST_FITS, _MOST_FITS = 0.5, 4, 40
# Starting Ray, its workers and MLflow; or MLflow alone.
_START_SECONDS, _START_SECONDS_WITHOUT_RAY = 18, 6


@dataclass
class RowForecast:
    row: RowPlan
    # Of each of its jobs.
    cost: Estimate
    pruner: str
    warnings: list[str]

    @property
    def fits(self) -> int:
        return len(self.row.job_ids) * self.cost.fits


@dataclass
class Forecast:
    rows: list[RowForecast]
    feature_seconds: float

    def wall_seconds(self, workers: int, finished: set[str]) -> float:
        """As if the longest jobs went first, each on the first worker that is free."""
        jobs = [each.cost.seconds for each in self.rows for job_id in each.row.job_ids if job_id not in finished]
        ends = [0.0] * max(1, workers)
        for seconds in sorted(jobs, reverse=True):
            heapq.heapreplace(ends, ends[0] + seconds)
        start = _START_SECONDS if workers else _START_SECONDS_WITHOUT_RAY
        return start + self.feature_seconds / len(ends) + max(ends) if jobs else 0.0


def estimate(plan: Plan, advance: Callable[[], None]) -> Forecast:
    jobs = {job.id: job for job in plan.jobs}
    probes: dict[tuple[str, str, str], _Probe] = {}
    rows = []
    for row in plan.rows:
        job = jobs[row.job_ids[0]]
        if job.pipeline.is_trained:
            if (key := (row.dataset, row.protocol, row.pipeline)) not in probes:
                probes[key] = _Probe(plan, job)
            rows.append(probes[key].estimate(row, job))
        else:
            rows.append(RowForecast(row, Estimate(seconds=0.0, fits=0, memory_bytes=0), job.pruner.name, []))
        advance()
    # Pipelines and protocols share features, which count once.
    tables = {(key[0], name): seconds for key, probe in probes.items() for name, seconds in probe.table_seconds.items()}
    return Forecast(rows, sum(tables.values()) + _detection_seconds(plan))


def _detection_seconds(plan: Plan) -> float:
    seconds = 0.0
    for faces in plan.faces.values():
        if alignment := faces.framing.alignment:
            sample = faces.photos[:: max(1, len(faces) // _TIMED_DETECTIONS)]
            seconds += locate_all(sample, alignment.detector).seconds * len(faces) / len(sample)
    return seconds


class _Probe:
    """One pipeline's rates on one protocol's first inner fold."""

    def __init__(self, plan: Plan, job: Job) -> None:
        self._plan, self._job, self._fold, self._faces = plan, job, plan.fold(job), plan.faces[job.dataset]
        self._widths, self._rates, self._failures, self._tried = [1], Rates(0, 0, 0), list[str](), 0
        self._has_surfaces = False
        # What each feature would take on the whole set.
        self.table_seconds: dict[TableKey, float] = {}
        try:
            self._widths = widths_of(job.pipeline, self._tables(np.zeros(1, int)))
            with as_a_job():
                self._rates = self._rehearsed() or self._extrapolated()
        except USER_CODE_ERRORS as error:
            self._failures, self._tried = [describe(error)], 1

    def estimate(self, row: RowPlan, job: Job) -> RowForecast:
        cost, warnings = estimate_job(job, self._fold, self._widths, self._plan.size(job), self._rates), []
        if job.replay and not self._has_surfaces:
            # The surfaces serve all of the pipeline's rows, and the first pays for them.
            runs = len(row.job_ids) / len(self._plan.protocols[job.dataset, job.protocol].folds)
            cost = cost._replace(
                seconds=cost.seconds + cost.surface_seconds / runs, fits=round(cost.surface_fits / runs)
            )
            self._has_surfaces = True
        if self._failures:
            warnings.append(f"{len(self._failures)} of {self._tried} trial fits failed. {self._failures[0]}")
        if (limit := self._plan.spec.time_limit) and cost.seconds > limit:
            warnings.append(f"a job needs about {cost.seconds:.0f} s, above time_limit.")
        return RowForecast(row, cost, job.pruner.name, warnings)

    def _tables(self, images: Array) -> Tables:
        """Of the images at those positions. They are cached, so the sweep will not compute them again."""
        plan, job = self._plan, self._job
        samples = job.pipeline.training_samples(images)
        requests = table_requests(job.pipeline, plan.extractors[job.dataset], self._faces.framing, samples)
        found = extract(self._faces, requests, plan.code)
        if isinstance(tables := requested_tables(requests, found), Failure):
            raise ValueError(tables.reason)
        for name, rows in found.items():
            self.table_seconds[name] = 0 if isinstance(rows, Failure) else rows.seconds * len(self._faces) / len(images)
        # A corrupted test face takes about as long as a plain one.
        tested = np.unique(np.concatenate([fold.test for fold in plan.protocols[job.dataset, job.protocol].folds]))
        for name, corruption in product(found, plan.corruptions_for(job)):
            if name.variant == ORIGINAL:
                seconds = self.table_seconds[name] * len(tested) / len(self._faces)
                self.table_seconds[name._replace(variant=corruption)] = seconds
        return tables

    def _rehearsed(self) -> Rates | None:
        if not isinstance(learner := learner_of(self._job.pipeline), NetworkLearner):
            return None
        # Its other settings do not change what a batch takes.
        is_varied = any(name in learner.spec.learner.ranges for name in ("size", "epochs", "frozen", "batch_size"))
        tried = islice(_spread_candidates(learner.space), _LEAST_FITS if is_varied else 1)
        return rehearsed_rates(self._job, learner, self._fold.inner[0], self._faces.class_numbers, self._tables, tried)

    def _extrapolated(self) -> Rates:
        """The shared steps grow linearly with the images, and fits by a power between 1 and 2."""
        split, copies = self._fold.inner[0], len(self._job.pipeline.training_variants)
        large = min(len(split.train), max(500, min(_SAMPLE_IMAGES, _SAMPLE_VALUES // sum(self._widths)) // copies))
        generator = np.random.default_rng(0)
        train = generator.permutation(split.train)[:large]
        test = generator.permutation(split.test)[: max(10, len(split.test) * large // len(split.train))]
        tables, y = self._tables(np.union1d(train, test)), self._faces.class_numbers

        def measured(share: float) -> Rates:
            sample = Split(*(side[: max(1, int(share * len(side)))] for side in (train, test)))
            return self._measure(JobRun(self._job, tables, y, Fold(sample.train, sample.test, [sample])))

        whole, growth = measured(1), len(split.train) / large
        if growth < 1.2:
            return Rates(*(rate * growth for rate in whole))
        half = measured(0.5)
        power = float(np.clip(np.log2(whole.single / half.single), 1, 2))
        per_image = np.clip(2 * (whole.setup - half.setup), 0.3 * whole.setup, whole.setup)
        return Rates(whole.setup + per_image * (growth - 1), whole.single * growth**power, whole.series * growth**power)

    def _measure(self, run: JobRun) -> Rates:
        evaluator, path = run.evaluator(), run.learner.cheap_parameter or ""
        shares = np.linspace(0, 1, self._plan.size(self._job).path_steps)
        has_grid = any(catalog.traits(SamplerTraits, row.sampler_kind).is_exhaustive for row in self._plan.rows)

        def timed(candidates: list[Candidate]) -> float:
            started = time.perf_counter()
            results = evaluator.predictions(0, candidates)
            self._tried += 1
            self._failures += [each.reason for each in results[:1] if isinstance(each, Failure)]
            return time.perf_counter() - started

        candidates = _spread_candidates(run.learner.space)
        first = next(candidates)
        setup = timed([first])
        singles, paths = [timed([first])], list[float]()
        while (
            run.learner.space
            and len(singles) < _MOST_FITS
            and (len(singles) < _LEAST_FITS or sum(singles + paths) < _MEASURING_SECONDS)
        ):
            singles.append(timed([candidate := next(candidates)]))
            if (has_grid or self._job.replay) and path in run.learner.space:
                paths.append(timed([{**candidate, path: run.learner.space[path].at(share)} for share in shares]))
        return Rates(max(0.0, setup - singles[0]), float(np.mean(singles)), float(np.mean(paths or singles)))


def _spread_candidates(space: Space) -> Iterator[Candidate]:
    """Evenly spread however few are taken: each axis advances by its own irrational step."""
    steps = np.sqrt(np.resize([2, 3, 5, 7, 11, 13], len(space)))
    for number in range(_MOST_FITS):
        yield {
            name: values.at(share)
            for (name, values), share in zip(space.items(), (0.5 + number * steps) % 1, strict=True)
        }
