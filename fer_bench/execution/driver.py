"""Running a plan: features, then the jobs that have no result yet."""

import logging
import secrets
from contextlib import ExitStack, suppress
from functools import cache
from itertools import product
from typing import NamedTuple

from rich.progress import Progress

from fer_bench.core.plugins.reads import Reads
from fer_bench.core.progress import step
from fer_bench.core.scores import Failure
from fer_bench.execution.own_rows import know_by_rows
from fer_bench.execution.pool import Pool
from fer_bench.execution.preparation import Features, Preparation
from fer_bench.execution.records import Records
from fer_bench.execution.replays import run_replays
from fer_bench.execution.workers import Report, Shared, Work, Workers
from fer_bench.jobs import Job
from fer_bench.planning.costs import job_cost
from fer_bench.planning.inputs import awaits_rows, note_reads, recall_reads
from fer_bench.planning.plan import Plan
from fer_bench.results.outcome import ScoredBatch
from fer_bench.results.schema import FailedJob, SweepRecord
from fer_bench.results.store import DamagedFileError, Store

logger = logging.getLogger(__name__)

_SMALL_SECONDS = 20
# Rough figures for one image, before any has been looked at.
_USUAL_WIDTH, _DETECTION_SECONDS = 2000, 5e-2


class Summary(NamedTuple):
    ran: int
    reused: int
    failures: list[FailedJob]


def begin(plan: Plan, store: Store) -> None:
    """Make the plan the folder's sweep: now or, if it awaits rows, once `run_jobs` has them."""
    earlier = recall(plan, store)
    if earlier is None:
        store.write_sweep(plan.sweep_record(secrets.token_hex(8)))
    elif not awaits_rows(plan):
        _replace_sweep(plan, store, earlier)


def recall(plan: Plan, store: Store) -> SweepRecord | None:
    """Tell the plan what the user's parts read in the folder's earlier runs, and return the last of those."""
    earlier = None
    with suppress(DamagedFileError):
        earlier = store.sweep() if store.has_sweep() else None
    recall_reads(plan, earlier, has_results=store.has_sweep() or bool(store.finished_ids()))
    return earlier


def _replace_sweep(plan: Plan, store: Store, earlier: SweepRecord) -> None:
    """From here on, results of the earlier sweep are out of sight."""
    Records(plan, store).adopt(earlier)
    for (old_name, data), (name, faces) in product(earlier.datasets.items(), plan.faces.items()):
        if faces.framing.alignment and (data.digest == faces.digest or old_name == name):
            _note_placements(plan, name, data.placements)
    store.write_sweep(plan.sweep_record(earlier.folder_id))


def _note_placements(plan: Plan, dataset: str, placements: dict[str, int]) -> None:
    """Until a job on the set runs, those of the last run stand."""
    plan.datasets[dataset] = plan.datasets[dataset].model_copy(update={"placements": placements})


def run_jobs(plan: Plan, store: Store, pool: Pool, progress: Progress) -> Summary:
    with ExitStack() as stack:

        @cache
        def workers() -> Workers:
            """They are started when they are first needed."""
            chosen = Pool(0, None) if pool.is_default and _is_one_small_job(plan) else pool
            with step("Starting the workers"):
                return stack.enter_context(chosen.started(plan.spec.spread))

        if awaits_rows(plan):
            know_by_rows(plan, workers(), progress)
            _replace_sweep(plan, store, store.sweep())
        if missing := _missing_jobs(plan, store):
            _Run(plan, store, workers(), progress).run(missing)
    return Summary(len(missing), len(plan.jobs) - len(missing), store.failures())


def _is_one_small_job(plan: Plan) -> bool:
    """Such a job is over before Ray has started. Only a worker can be ended in the middle of a fit, or given a GPU."""
    if len(plan.jobs) > 1 or plan.spec.time_limit:
        return False
    job, (faces,), (extractors,) = plan.jobs[0], plan.faces.values(), plan.extractors.values()
    search = job_cost(job, plan.fold(job), [_USUAL_WIDTH] * len(job.pipeline.features), plan.size(job)).seconds
    an_image = sum(each.seconds_an_image for each in extractors.values())
    an_image += _DETECTION_SECONDS if faces.framing.alignment else 0
    return search + len(faces) * an_image < _SMALL_SECONDS and not any(each.gpus for each in extractors.values())


def _missing_jobs(plan: Plan, store: Store) -> list[Job]:
    finished, records, missing = store.finished_ids(), Records(plan, store), []
    for job in plan.jobs:
        try:
            if job.id in finished:
                records.bring_up_to_date(job)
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
        self._records = Records(plan, store)
        self._last_seen: Reads | None = None
        # By data set and pipeline.
        self._features: dict[tuple[str, str], Features] = {}
        self._expected_seconds: dict[str, float] = {}
        # By the id of each running job, its proposals in this attempt.
        self._proposals: dict[str, int] = {}

    def run(self, jobs: list[Job]) -> None:
        work = [
            each
            for dataset in dict.fromkeys(job.dataset for job in jobs)
            for each in self._prepared(dataset, [job for job in jobs if job.dataset == dataset])
        ]
        # The bar counts expected seconds, because the longest jobs go first and would skew the time left.
        self._expected_seconds = {each.job.id: each.cost.seconds for each in work}
        self._bar = self.progress.add_task("", total=sum(self._expected_seconds.values()), counts=False)
        self._show()
        if replayed := [each for each in work if each.job.replay]:
            run_replays(replayed, self.plan, self.store, self.workers, self, self.progress)
        live = [each for each in work if not each.job.replay]
        self.workers.run(sorted(live, key=lambda each: -each.cost.seconds), self)

    def _prepared(self, dataset: str, jobs: list[Job]) -> list[Work]:
        """The work of those jobs whose features could be computed."""
        plan, preparation = self.plan, Preparation(self.plan, dataset, self.workers, self.progress)
        if placements := preparation.placements():
            _note_placements(plan, dataset, placements)
            self._write_sweep()
        found = preparation.features(list({job.pipeline.name: job.pipeline for job in jobs}.values()))
        labels = self.workers.share(plan.faces[dataset].class_numbers)
        folds, work = dict[str, Shared](), []
        for job in jobs:
            if isinstance(features := found[job.pipeline.name], Failure):
                self._fail(job, features)
                continue
            self._features[dataset, job.pipeline.name] = features
            if job.fold_digest not in folds:
                folds[job.fold_digest] = self.workers.share(plan.fold(job))
            cost = job_cost(job, plan.fold(job), features.widths, plan.size(job))
            work.append(
                Work(job, features.tables, labels, folds[job.fold_digest], plan.code, cost, plan.spec.time_limit)
            )
        return work

    def journal(self, job: Job) -> list[ScoredBatch]:
        return self.store.journal(job.id).read()

    def started(self, job: Job) -> None:
        self.store.mark_running(job.id, True)
        self._proposals[job.id] = 0
        self._show()

    def reported(self, job: Job, report: Report) -> None:
        self.saw(report.reads)
        if report.batches:
            self.store.journal(job.id).append(report.batches)
        if report.end is None:
            self._proposals[job.id] += sum(batch.proposals for batch in report.batches)
            self._show()
            return
        if isinstance(report.end, Failure):
            self._fail(job, report.end)
        else:
            features = self._features[job.dataset, job.pipeline.name]
            self._records.write(job, report.end, features.seconds)
        self.store.mark_running(job.id, False)
        self._proposals.pop(job.id, None)
        self.progress.advance(self._bar, self._expected_seconds.pop(job.id))
        self._show()

    def saw(self, seen: Reads | None) -> None:
        if seen and seen != self._last_seen and note_reads(self.plan, seen):
            self._write_sweep()
        self._last_seen = seen

    def _write_sweep(self) -> None:
        self.store.write_sweep(self.plan.sweep_record(self.store.sweep().folder_id))

    def _show(self) -> None:
        words = f"{len(self._expected_seconds):,} of {len(self.plan.jobs):,} jobs to go"
        if self._proposals:
            words += f", {len(self._proposals):,} running with {sum(self._proposals.values()):,} proposals so far"
        self.progress.update(self._bar, description=words)

    def _fail(self, job: Job, failure: Failure) -> None:
        self.store.write_failure(FailedJob(id=job.id, title=job.title, reason=failure.reason))
