"""Running a plan: features, then the jobs that have no result yet, then MLflow."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count
from rich.markup import escape
from rich.progress import Progress

from fer_bench.errors import describe
from fer_bench.results.record import FailedJob, Record, Tested
from fer_bench.results.store import DamagedFileError, Store
from fer_bench.search.evaluator import Failure
from fer_bench.search.job import Job, Outcome
from fer_bench.sweep.extraction import extract, feature_key
from fer_bench.sweep.plan import Plan
from fer_bench.sweep.ray_session import local_ray
from fer_bench.sweep.workers import InProcess, Work, Workers

logger = logging.getLogger(__name__)


class Summary(NamedTuple):
    ran: int
    reused: int
    failures: list[FailedJob]


def run_plan(plan: Plan, store: Store, workers: int | None, progress: Progress) -> Summary:
    """`workers` is the number of Ray workers: None for one per core, 0 to run in this process."""
    from fer_bench.tracking.sync import kept_in_sync

    with store.running():
        store.write_manifest(plan.manifest(_folder_id(store)))
        missing = _missing_jobs(plan, store)
        with kept_in_sync(store):
            if missing:
                with _started(min(cpu_count(), len(missing)) if workers is None else workers, progress) as pool:
                    _Run(plan, store, pool, progress).run(missing)
        return Summary(len(missing), len(plan.jobs) - len(missing), store.failures())


def _folder_id(store: Store) -> str:
    try:
        return store.manifest().folder_id
    except (FileNotFoundError, DamagedFileError):
        return secrets.token_hex(8)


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


@contextmanager
def _started(workers: int, progress: Progress) -> Iterator[Workers]:
    if workers == 0:
        yield InProcess()
        return
    bar = progress.add_task("Starting Ray", total=None)
    with local_ray(workers):
        from fer_bench.sweep.ray_workers import RayWorkers

        progress.remove_task(bar)
        yield RayWorkers()


class _Run:
    def __init__(self, plan: Plan, store: Store, workers: Workers, progress: Progress) -> None:
        self.plan, self.store, self.workers, self.progress = plan, store, workers, progress
        self._features: dict[str, Any] = {}
        self._feature_seconds: dict[str, float] = {}

    def run(self, jobs: list[Job]) -> None:
        @cache
        def labels(dataset: str) -> Any:
            return self.workers.share(np.unique(self.plan.faces[dataset].labels, return_inverse=True)[1])

        folds: dict[str, Any] = {}
        work = []
        for job in jobs:
            if isinstance(features := self._shared_features(job), Failure):
                self._finish(job, features)
                continue
            if job.fold_digest not in folds:
                folds[job.fold_digest] = self.workers.share(self.plan.fold(job))
            work.append(Work(job, features, labels(job.dataset), folds[job.fold_digest]))

        bar = self.progress.add_task("Jobs", total=len(work))

        def finish(job: Job, outcome: Outcome | Failure) -> None:
            self._finish(job, outcome)
            self.progress.advance(bar)

        if work:
            self.workers.run(work, finish)

    def _shared_features(self, job: Job) -> Any:
        faces, features = self.plan.faces[job.dataset], job.pipeline.features
        key = feature_key(faces, features)
        if key not in self._features:
            bar = self.progress.add_task(escape(f"{features.name} features of {job.dataset}"), total=len(faces))
            try:
                rows, self._feature_seconds[key] = extract(faces, features, self.workers, partial(self.progress.advance, bar))
                self._features[key] = self.workers.share(rows)
            except OSError:
                raise
            except Exception as error:
                self._features[key] = Failure(f"its features failed. {describe(getattr(error, 'cause', error))}")
            self.progress.remove_task(bar)
        return self._features[key]

    def _finish(self, job: Job, outcome: Outcome | Failure) -> None:
        if isinstance(outcome, Failure):
            self.store.write_failure(FailedJob(id=job.id, title=job.title, reason=outcome.reason))
            return
        faces, fold = self.plan.faces[job.dataset], self.plan.fold(job)
        classes, truth = np.unique(faces.labels, return_inverse=True)
        tested = Tested(
            classes=classes.tolist(),
            positions=fold.test.tolist(),
            names=faces.names[fold.test].tolist(),
            truth=truth[fold.test].tolist(),
            groups=faces.groups[fold.test].tolist(),
            seen_in_training=np.flatnonzero(np.isin(faces.exact_groups[fold.test], faces.exact_groups[fold.train])).tolist(),
        )
        seconds = self._feature_seconds[feature_key(faces, job.pipeline.features)]
        self.store.write_record(
            Record(id=job.id, job=job, outcome=outcome, tested=tested, feature_seconds=seconds, finished_at=time.time())
        )
