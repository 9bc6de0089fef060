"""Running a plan: features, then the jobs that have no result yet."""

import logging
import secrets
import time
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rich.progress import Progress

from fer_bench.core.errors import describe
from fer_bench.execution.extraction import Features, FeatureSource
from fer_bench.execution.pool import Pool
from fer_bench.execution.workers import Report, Work, Workers
from fer_bench.planning.demands import demand
from fer_bench.planning.plan import Plan, count_proposals
from fer_bench.results.job import Batch, Job, Outcome
from fer_bench.results.schema import FailedJob, Record, Tested
from fer_bench.results.store import DamagedFileError, Store
from fer_bench.search.evaluator import Failure

logger = logging.getLogger(__name__)


class Summary(NamedTuple):
    ran: int
    reused: int
    failures: list[FailedJob]


def begin(plan: Plan, store: Store) -> None:
    """Make the plan the folder's sweep. From here on, results of any earlier one are out of sight."""
    try:
        folder_id = store.manifest().folder_id
    except (FileNotFoundError, DamagedFileError):
        folder_id = secrets.token_hex(8)
    store.write_manifest(plan.manifest(folder_id))


def run_jobs(plan: Plan, store: Store, pool: Pool, progress: Progress) -> Summary:
    if missing := _missing_jobs(plan, store):
        bar = progress.add_task("Starting the workers", total=None)
        with pool.started(plan.spec.spread) as workers:
            progress.remove_task(bar)
            _Run(plan, store, workers, progress).run(missing)
    return Summary(len(missing), len(plan.jobs) - len(missing), store.failures())


def _missing_jobs(plan: Plan, store: Store) -> list[Job]:
    finished, missing = store.finished_ids(), []
    for job in plan.jobs:
        try:
            if job.id in finished and store.record(job.id):
                continue
        except DamagedFileError:
            logger.warning("A result was damaged, so its job runs again. The file is now %s.", store.set_aside(job.id))
        store.clear_failure(job.id)
        missing.append(job)
    return missing


class _Run:
    """Prepares the work, and is the workers' ledger."""

    def __init__(self, plan: Plan, store: Store, workers: Workers, progress: Progress) -> None:
        self.plan, self.store, self.workers, self.progress = plan, store, workers, progress
        self._source = FeatureSource(workers, plan.code, plan.precomputed)
        # By data set and pipeline.
        self._features: dict[tuple[str, str], Features | Failure] = {}
        self._rough_seconds: dict[str, float] = {}

    def run(self, jobs: list[Job]) -> None:
        plan, share, work = self.plan, self.workers.share, []
        labels = {name: share(np.unique(faces.labels, return_inverse=True)[1]) for name, faces in plan.faces.items()}
        folds: dict[str, Any] = {}
        proposals: dict[tuple[str, str], int] = {}
        for job in jobs:
            if isinstance(features := self._features_of(job), Failure):
                self._fail(job, features)
                continue
            if job.fold_digest not in folds:
                folds[job.fold_digest] = share(plan.fold(job))
            if (search := (job.pipeline.name, job.sampler_name)) not in proposals:
                proposals[search] = count_proposals(job.pipeline, job.sampler, job.budget)
            needs = demand(job, plan.fold(job), features.widths, proposals[search])
            self._rough_seconds[job.id] = needs.rough_seconds
            inputs = (features.tables, labels[job.dataset], folds[job.fold_digest], plan.code)
            work.append(Work(job, *inputs, needs, plan.spec.time_limit))
        # The bar counts expected seconds, because the longest jobs go first and would skew the time left.
        self._bar = self.progress.add_task("", total=sum(self._rough_seconds.values()))
        self._jobs = len(work)
        self._advance(None)
        self.workers.run(sorted(work, key=lambda each: -each.demand.rough_seconds), self)

    def journal(self, job: Job) -> list[Batch]:
        return self.store.journal(job.id).read()

    def started(self, job: Job) -> None:
        self.store.mark_running(job.id, True)

    def reported(self, job: Job, report: Report) -> None:
        if report.batches:
            self.store.journal(job.id).append(report.batches)
        if report.end is None:
            return
        if isinstance(report.end, Failure):
            self._fail(job, report.end)
        else:
            self.store.write_record(self._record(job, report.end))
        self.store.mark_running(job.id, False)
        self._advance(job)

    def _advance(self, job: Job | None) -> None:
        seconds = self._rough_seconds.pop(job.id) if job else 0
        done = self._jobs - len(self._rough_seconds)
        self.progress.update(self._bar, advance=seconds, description=f"{done} of {self._jobs} jobs")

    def _features_of(self, job: Job) -> Features | Failure:
        key, faces, pipeline = (job.dataset, job.pipeline.name), self.plan.faces[job.dataset], job.pipeline
        if key not in self._features:
            tables = (1 + pipeline.mirror) * sum(len(feature.settings()) for feature in pipeline.features.values())
            bar = self.progress.add_task(f"Features of {job.dataset} for {pipeline.name}", total=tables * len(faces))
            try:
                self._features[key] = self._source.features(faces, pipeline, partial(self.progress.advance, bar))
            except Exception as error:
                # Ray wraps an error from a worker. Any other OSError is the driver's, such as a full disk.
                if isinstance(error, OSError) and not hasattr(error, "cause"):
                    raise
                self._features[key] = Failure(f"its features failed. {describe(getattr(error, 'cause', error))}")
            self.progress.remove_task(bar)
        return self._features[key]

    def _fail(self, job: Job, failure: Failure) -> None:
        self.store.write_failure(FailedJob(id=job.id, title=job.title, reason=failure.reason))

    def _record(self, job: Job, outcome: Outcome) -> Record:
        faces, fold, features = self.plan.faces[job.dataset], self.plan.fold(job), self._features_of(job)
        classes, truth = np.unique(faces.labels, return_inverse=True)
        repeats = np.isin(faces.exact_groups[fold.test], faces.exact_groups[fold.train])
        tested = Tested(
            classes=classes.tolist(),
            positions=fold.test.tolist(),
            names=faces.names[fold.test].tolist(),
            truth=truth[fold.test].tolist(),
            groups=faces.groups[fold.test].tolist(),
            subjects=None if faces.subjects is None else faces.subjects[fold.test].tolist(),
            seen_in_training=np.flatnonzero(repeats).tolist(),
        )
        seconds = 0.0 if isinstance(features, Failure) else features.seconds
        return Record(
            id=job.id, job=job, outcome=outcome, tested=tested, feature_seconds=seconds, finished_at=time.time()
        )
