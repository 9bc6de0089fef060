"""What the driver needs from whoever runs its jobs, and the version that runs them in this process."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from fer_bench.core import plugins
from fer_bench.core.errors import USER_CODE_ERRORS, describe
from fer_bench.core.mapping import map_here
from fer_bench.core.plugins import reads
from fer_bench.core.plugins.reads import Reads
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.row_cache import Rows
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.features.tables import TableKey
from fer_bench.jobs import Job
from fer_bench.planning.costs import Cost
from fer_bench.results.outcome import Outcome, ScoredBatch
from fer_bench.search.job_run import JobRun
from fer_bench.search.replay import ReplayRun
from fer_bench.search.scorer import SpareCore

# The most search time that a crash can lose.
JOURNAL_SECONDS = 2.0

# A value, or a reference by which a worker can fetch it.
Shared: TypeAlias = Any


class Work(NamedTuple):
    """A job and its inputs. The tables, the labels and the fold are what `Workers` returned for sharing them."""

    job: Job
    tables: dict[TableKey, Shared]
    labels: Shared
    fold: Shared
    code: list[UserCode]
    cost: Cost
    time_limit: float | None
    # A replayed job's `FoldSurfaces`, once they are scored.
    surfaces: Shared = None

    def opened(self, fetch: Callable[[Any], Any], helpers: Sequence[SpareCore] = ()) -> JobRun:
        for each in self.code:
            plugins.activate(each)
        if self.surfaces is not None:
            return ReplayRun(self.job, fetch(self.surfaces), fetch(self.labels), fetch(self.fold))
        tables = {key: fetch(table) for key, table in self.tables.items()}
        return JobRun(self.job, tables, fetch(self.labels), fetch(self.fold), helpers)

    def out_of_time(self) -> Failure:
        return Failure(
            f"it passed its time limit of {self.time_limit:g} s. Raise time_limit, and it goes on from there."
        )


class Report(NamedTuple):
    """The batches scored since the last report and, in a job's last report, how it ended."""

    batches: list[ScoredBatch]
    end: Outcome | Failure | None = None
    # What the user's code has read in the job's process.
    reads: Reads | None = None


class Ledger(Protocol):
    """The driver's side of a job."""

    def journal(self, job: Job) -> list[ScoredBatch]: ...

    def started(self, job: Job) -> None: ...

    def reported(self, job: Job, report: Report) -> None: ...

    def saw(self, seen: Reads | None) -> None:
        """Told before anything is stored that was made from those reads."""


class Workers(Protocol):
    @staticmethod
    def fetch(shared: Shared) -> Any:
        """The value that was shared. This function can be sent to the workers."""

    def share(self, value: Any) -> Shared:
        """Make a value available to the workers."""

    def share_table(self, rows: Rows) -> Shared:
        """Make a feature's rows available: from the cache, if the workers see the driver's disk."""

    def map(
        self, function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any], gpus: float = 0
    ) -> Iterator[Any]:
        """See `Mapper`. Raises `WorkerLostError` if a call loses its worker on every attempt."""

    def run(self, work: list[Work], ledger: Ledger) -> None:
        """Run every job, calling `ledger` in this process."""


class InProcess:
    map = staticmethod(map_here)

    @staticmethod
    def fetch(shared: Shared) -> Any:
        return shared

    def share(self, value: Any) -> Shared:
        return value

    def share_table(self, rows: Rows) -> Shared:
        return rows

    def run(self, work: list[Work], ledger: Ledger) -> None:
        for each in work:
            ledger.started(each.job)
            for report in attempt(each, self.fetch, ledger.journal(each.job)):
                ledger.reported(each.job, report)


def attempt(
    work: Work,
    fetch: Callable[[Any], Any],
    journal: list[ScoredBatch],
    helpers: Sequence[SpareCore] = (),
    lost: Any = (),
) -> Iterator[Report]:
    """Run a job. Any error ends it as a failure, but for those in `lost`, which mean that it should be retried."""
    batches: list[ScoredBatch] = []
    end: Outcome | Failure
    try:
        with as_a_job():
            run = work.opened(fetch, helpers)
            started = reported = time.monotonic()
            for batch in run.search(journal):
                batches.append(batch)
                if work.time_limit and time.monotonic() - started > work.time_limit:
                    end = work.out_of_time()
                    break
                if time.monotonic() - reported > JOURNAL_SECONDS:
                    yield Report(batches, reads=reads.so_far())
                    batches, reported = [], time.monotonic()
            else:
                if batches and time.monotonic() - started > JOURNAL_SECONDS:
                    yield Report(batches, reads=reads.so_far())
                    batches = []
                end = run.outcome()
    except lost:
        raise
    except USER_CODE_ERRORS as error:
        end = Failure(describe(error))
    yield Report(batches if isinstance(end, Failure) else [], end, reads.so_far())
