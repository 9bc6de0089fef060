"""The driver's side of a job: what its worker reports goes to the results folder and the progress bar."""

from functools import partial
from typing import NamedTuple

from rich.progress import Progress

from fer_bench.core.plugins.reads import Reads
from fer_bench.core.scores import Failure
from fer_bench.execution.attempts import JobInputs, attempt_job
from fer_bench.execution.pieces import Needs, Piece, Report, Work
from fer_bench.execution.records import Records
from fer_bench.jobs import Job
from fer_bench.planning.own_reads import note_reads
from fer_bench.planning.plan import Plan
from fer_bench.results.schema import FailedJob
from fer_bench.results.store import Store


class Ready(NamedTuple):
    """What the jobs of one row on one outer fold have in common, once their features are computed."""

    inputs: JobInputs
    needs: Needs
    feature_seconds: float
    # Of all the surfaces that they read, if they are replayed.
    surface_seconds: float


class Ledger:
    """Of one run's jobs. The bar counts expected seconds, as long jobs go first and would skew the time left."""

    def __init__(self, plan: Plan, store: Store, progress: Progress) -> None:
        self.store, self.records = store, Records(plan, store)
        self._plan, self._progress, self._planned = plan, progress, len(plan.jobs)
        self._last_seen: Reads | None = None
        # By the id of each running job, its proposals in this attempt.
        self._proposals: dict[str, int] = {}

    def expect(self, jobs: int, seconds: float) -> None:
        self._to_go, self._bar = jobs, self._progress.add_task("", total=seconds, counts=False)
        self._show()

    def started(self, job: Job) -> None:
        self.store.mark_running(job.id, True)
        self._proposals[job.id] = 0
        self._show()

    def reported(self, job: Job, ready: Ready, report: Report) -> None:
        self.saw(report.reads)
        # A replay is quickly repeated, and its clock would count the skipped set-up twice.
        if report.progress and not job.replay:
            self.store.journal(job.id).append(report.progress)
        if report.end is None:
            self._proposals[job.id] += sum(batch.proposals for batch in report.progress)
        else:
            if isinstance(report.end, Failure):
                self.fail(job, report.end)
            else:
                self.records.write(job, report.end, ready.feature_seconds)
            self.store.mark_running(job.id, False)
            self._proposals.pop(job.id, None)
            self._to_go -= 1
            self._progress.advance(self._bar, ready.needs.seconds)
        self._show()

    def saw(self, seen: Reads | None) -> None:
        """Told before anything is stored that was made from those reads."""
        if seen and seen != self._last_seen and note_reads(self._plan, seen):
            self.write_sweep()
        self._last_seen = seen

    def write_sweep(self) -> None:
        self.store.write_sweep(self._plan.sweep_record(self.store.sweep().folder_id))

    def fail(self, job: Job, failure: Failure) -> None:
        self.store.write_failure(FailedJob(id=job.id, title=job.title, reason=failure.reason))

    def _show(self) -> None:
        words = f"{self._to_go:,} of {self._planned:,} jobs to go"
        if self._proposals:
            words += f", {len(self._proposals):,} running with {sum(self._proposals.values()):,} proposals so far"
        self._progress.update(self._bar, description=words)


class JobPiece(Piece):
    def __init__(self, job: Job, ready: Ready, ledger: Ledger) -> None:
        super().__init__(job.title, ready.needs)
        self._job, self._ready, self._ledger = job, ready, ledger

    def work(self) -> Work:
        return partial(attempt_job, self._job, self._ready.inputs, self._ledger.store.journal(self._job.id).read())

    def started(self) -> None:
        self._ledger.started(self._job)

    def reported(self, report: Report) -> None:
        self._ledger.reported(self._job, self._ready, report)
