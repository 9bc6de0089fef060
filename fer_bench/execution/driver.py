"""Running a plan: features, then the jobs that have no result yet."""

import logging
import secrets
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from itertools import product
from typing import NamedTuple

from rich.progress import Progress

from fer_bench.core.progress import step
from fer_bench.core.scores import Failure
from fer_bench.execution.attempts import JobInputs
from fer_bench.execution.handover import compare_jobs, keep_copy, require_safe_to_begin
from fer_bench.execution.ledger import JobPiece, Ledger, Ready
from fer_bench.execution.own_rows import know_by_rows
from fer_bench.execution.pieces import Needs, Shared
from fer_bench.execution.pool import Pool
from fer_bench.execution.preparation import Features, Preparation
from fer_bench.execution.records import Records
from fer_bench.execution.replays import run_replays
from fer_bench.execution.retests import FailedTest, Retests, lacks_tests
from fer_bench.execution.spreading import WORKERS_START_SECONDS, Spreading
from fer_bench.execution.untrained import run_untrained
from fer_bench.execution.workers import Workers
from fer_bench.jobs import Job
from fer_bench.learners.kinds import learner_of
from fer_bench.learners.network.learner import NetworkLearner
from fer_bench.planning.costs import estimate_job
from fer_bench.planning.order import in_running_order
from fer_bench.planning.own_reads import awaits_rows, recall_reads
from fer_bench.planning.plan import Plan
from fer_bench.results.schema import FailedJob, SweepRecord
from fer_bench.results.store import DamagedFileError, Store

logger = logging.getLogger(__name__)

# Rough figures for one image, before any has been looked at.
_USUAL_WIDTH, _DETECTION_SECONDS = 2000, 5e-2


class Summary(NamedTuple):
    ran: int
    reused: int
    failures: list[FailedJob]

    @property
    def without_result(self) -> int:
        """The other failures are of corrupted tests alone."""
        return sum(not isinstance(each, FailedTest) for each in self.failures)


def begin(plan: Plan, store: Store) -> None:
    """Make the plan the folder's sweep: now or, if it awaits rows, once `run_jobs` has them."""
    require_safe_to_begin(plan, store)
    earlier = recall(plan, store)
    if not awaits_rows(plan):
        compare_jobs(plan, store)
    if earlier is None:
        keep_copy(plan, store)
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
    keep_copy(plan, store)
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
                return stack.enter_context(chosen.started())

        if awaits_rows(plan):
            know_by_rows(plan, workers(), progress)
            compare_jobs(plan, store)
            _replace_sweep(plan, store, store.sweep())
        missing, untested = _jobs_to_do(plan, store)
        if untested:
            logger.warning("%d finished jobs lack a corrupted test. They get it with no search.", len(untested))
        trained = [job for job in missing if job.pipeline.is_trained]
        failed_tests = _run(trained, untested, plan, store, workers(), progress) if trained or untested else []
    keep_copy(plan, store)
    ran = len(trained) + len(run_untrained(plan, store, {job.id for job in missing}, progress))
    return Summary(ran, len(plan.jobs) - ran, store.failures() + failed_tests)


def _is_one_small_job(plan: Plan) -> bool:
    """Such a job is over before Ray has started. Only a worker can be ended in the middle of a fit, or given a GPU."""
    if len(plan.jobs) > 1 or plan.spec.time_limit:
        return False
    job, (faces,), (extractors,) = plan.jobs[0], plan.faces.values(), plan.extractors.values()
    search = estimate_job(job, plan.fold(job), [_USUAL_WIDTH] * len(job.pipeline.features), plan.size(job)).seconds
    an_image = sum(each.seconds_an_image for each in extractors.values())
    an_image += _DETECTION_SECONDS if faces.framing.alignment else 0
    uses_gpu = learner_of(job.pipeline).gpus or any(each.gpus for each in extractors.values())
    return search + len(faces) * an_image < WORKERS_START_SECONDS and not uses_gpu


def _jobs_to_do(plan: Plan, store: Store) -> tuple[list[Job], list[Job]]:
    """Those with no result, and those whose result lacks a corrupted test."""
    finished, records, missing, untested = store.finished_ids(), Records(plan, store), [], []
    for job in plan.jobs:
        try:
            if job.id in finished:
                if lacks_tests(records.bring_up_to_date(job), plan):
                    untested.append(job)
                continue
        except DamagedFileError:
            logger.warning("A result was damaged, so its job runs again. The file is now %s.", store.set_aside(job.id))
        store.clear_failure(job.id)
        missing.append(job)
    return missing, untested


def _run(
    missing: list[Job], untested: list[Job], plan: Plan, store: Store, workers: Workers, progress: Progress
) -> list[FailedJob]:
    """Returns the failures of corrupted tests, which the store does not keep."""
    ledger, prepared = Ledger(plan, store, progress, workers.share), list[tuple[Job, Ready]]()
    jobs, finished, retests = missing + untested, {job.id for job in untested}, Retests(plan, ledger)
    for dataset in dict.fromkeys(job.dataset for job in jobs):
        preparation = Preparation(plan, dataset, workers, progress)
        if placements := preparation.placements():
            _note_placements(plan, dataset, placements)
            ledger.write_sweep()
        own = [job for job in jobs if job.dataset == dataset]
        features = preparation.features(list({job.pipeline.name: job.pipeline for job in own}.values()))
        readied = list(_prepared(own, features, plan, workers, ledger))
        retests.expect(own, features, readied)
        prepared += [(job, ready) for job, ready in readied if job.id not in finished]
    ledger.expect(len(prepared), sum(ready.needs.seconds for _, ready in prepared))
    if replayed := [(job, ready) for job, ready in prepared if job.replay]:
        run_replays(replayed, plan, workers, ledger, progress)
    ready_for = {job.id: ready for job, ready in prepared}
    live = in_running_order((job, ready.needs.seconds) for job, ready in prepared if not job.replay)
    spreading = Spreading(plan, [(job, ready_for[job.id]) for job in live])
    workers.run(JobPiece(job, spreading.of(job, ready_for[job.id]), ledger) for job in live)
    return retests.run(workers, progress)


def _prepared(
    jobs: list[Job], found: dict[str, Features | Failure], plan: Plan, workers: Workers, ledger: Ledger
) -> Iterator[tuple[Job, Ready]]:
    """Those of one data set's jobs whose features could be computed."""
    labels = workers.share(plan.faces[jobs[0].dataset].class_numbers)
    folds, starts, ready = dict[str, Shared](), dict[str, Shared](), dict[Hashable, Ready]()
    for job in jobs:
        if isinstance(features := found[job.pipeline.name], Failure):
            ledger.fail(job, features)
            continue
        if job.fold_digest not in folds:
            folds[job.fold_digest] = workers.share(plan.fold(job))
        if (name := job.pipeline.name) not in starts:
            learner = learner_of(job.pipeline)
            starts[name] = workers.share(learner.start) if isinstance(learner, NetworkLearner) else None
        if (key := (job.names, job.fold)) not in ready:
            corrupted = features.corrupted if plan.corruptions_for(job) else {}
            corrupted = {} if isinstance(corrupted, Failure) else corrupted
            estimate, limit = estimate_job(job, plan.fold(job), features.widths, plan.size(job)), plan.spec.time_limit
            tables, fold, is_compared = features.tables | corrupted, folds[job.fold_digest], plan.size(job).is_compared
            inputs = JobInputs(tables, labels, fold, plan.code, limit, start=starts[name], is_compared=is_compared)
            needs = Needs(estimate.seconds, estimate.memory_bytes, time_limit=limit)
            ready[key] = Ready(inputs, needs, features.seconds, estimate.surface_seconds, estimate.fits)
        yield job, ready[key]
