"""The driver's side of a job: what its worker reports goes to the results folder and the progress bar."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rich.progress import Progress

from fer_bench.core.plugins.reads import Reads
from fer_bench.core.scores import Failure
from fer_bench.execution.attempts import JobInputs, SoFar, attempt_job
from fer_bench.execution.epochs import Epochs
from fer_bench.execution.handover import keep_copy
from fer_bench.execution.pieces import Needs, Piece, Report, Shared, Work
from fer_bench.execution.records import Records
from fer_bench.jobs import Job
from fer_bench.learners.kinds import learner_of
from fer_bench.planning.own_reads import note_reads
from fer_bench.planning.plan import Plan
from fer_bench.results.outcome import Outcome
from fer_bench.results.schema import FailedJob
from fer_bench.results.store import Store
from fer_bench.results.training import Checkpoint


class Ready(NamedTuple):
    """What the jobs of one row on one outer fold have in common, once their features are computed."""

    inputs: JobInputs
    needs: Needs
    feature_seconds: float
    # Of all the surfaces that they read, if they are replayed.
    surface_seconds: float
    # About how many each makes.
    fits: int


class Ledger:
    """Of one run's jobs. The bar counts expected seconds, as long jobs go first and would skew the time left."""

    def __init__(self, plan: Plan, store: Store, progress: Progress, share: Callable[[Any], Shared]) -> None:
        self.store, self.records, self._share = store, Records(plan, store), share
        self._plan, self._progress, self._planned = plan, progress, len(plan.jobs)
        self._last_seen: Reads | None = None
        # By the id of each running job, its proposals in this attempt.
        self._proposals: dict[str, int] = {}
        self._epochs = Epochs()

    def expect(self, jobs: int, seconds: float) -> None:
        self._to_go, self._bar = jobs, self._progress.add_task("", total=seconds, counts=False)
        self._show()

    def so_far(self, job: Job) -> SoFar:
        checkpoints = self.store.checkpoints(job.id).read() if learner_of(job.pipeline).is_costly else ()
        trainings = [(training, self._share(state)) for training, state in checkpoints]
        return SoFar(self.store.journal(job.id).read(), trainings)

    def started(self, job: Job) -> None:
        self.store.mark_running(job.id, True)
        self._proposals[job.id] = 0
        self._show()

    def reported(self, job: Job, ready: Ready, report: Report) -> None:
        self.saw(report.reads)
        share_before = self._epochs.share_done(job.id, ready.fits)
        batches = [each for each in report.progress if not isinstance(each, Checkpoint)]
        for checkpoint in (each for each in report.progress if isinstance(each, Checkpoint)):
            self.store.checkpoints(job.id).write(checkpoint)
            self._epochs.note(job.id, checkpoint.training)
        share_done = self._epochs.share_done(job.id, ready.fits) if report.end is None else 1
        # A replay is quickly repeated, and its clock would count the skipped set-up twice.
        if batches and not job.replay:
            self.store.journal(job.id).append(batches)
        if report.end is None:
            self._proposals[job.id] += sum(batch.proposals for batch in batches)
        else:
            if isinstance(report.end, Failure):
                self.fail(job, report.end)
            else:
                self.records.write(job, report.end, ready.feature_seconds)
                self._clear_checkpoints(job, report.end)
            self.store.mark_running(job.id, False)
            self._proposals.pop(job.id, None)
            self._to_go -= 1
            self._epochs.forget(job.id)
        self._progress.advance(self._bar, (share_done - share_before) * ready.needs.seconds)
        self._show()

    def saw(self, seen: Reads | None) -> None:
        """Told before anything is stored that was made from those reads."""
        if seen and seen != self._last_seen and note_reads(self._plan, seen):
            self.write_sweep()
        self._last_seen = seen

    def write_sweep(self) -> None:
        self.store.write_sweep(self._plan.sweep_record(self.store.sweep().folder_id))
        keep_copy(self._plan, self.store)

    def fail(self, job: Job, failure: Failure) -> None:
        reason = failure.reason
        if re.search("node ran out of memory|was killed", reason) and learner_of(job.pipeline).is_costly:
            reason += " To need less memory, lower the network's batch_size or its size."
        self.store.write_failure(FailedJob(id=job.id, title=job.title, reason=reason))

    def _clear_checkpoints(self, job: Job, outcome: Outcome) -> None:
        """The weights of a protocol's only split stay, since `export` takes them."""
        if outcome.training:
            protocol = self._plan.protocols[job.dataset, job.protocol]
            is_only_split = len(protocol.folds) == 1 and protocol.train_size == 1
            self.store.checkpoints(job.id).clear(but=outcome.training.key if is_only_split else None)

    def _show(self) -> None:
        running, proposals = len(self._proposals), sum(self._proposals.values())
        words = [
            f"{self._to_go:,} of {self._planned:,} jobs to go",
            f"{running:,} running{f' with {proposals:,} proposals so far' if proposals else ''}" if running else "",
            self._epochs.in_words,
        ]
        self._progress.update(self._bar, description=", ".join(filter(None, words)))


class JobPiece(Piece):
    def __init__(self, job: Job, ready: Ready, ledger: Ledger) -> None:
        super().__init__(job.title, ready.needs)
        self._job, self._ready, self._ledger = job, ready, ledger

    def work(self) -> Work:
        return partial(attempt_job, self._job, self._ready.inputs, self._ledger.so_far(self._job))

    def started(self) -> None:
        self._ledger.started(self._job)

    def reported(self, report: Report) -> None:
        self._ledger.reported(self._job, self._ready, report)
