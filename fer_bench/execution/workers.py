"""What the driver needs from whoever runs its jobs, and the version that runs them in this process."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from fer_bench.core import plugins
from fer_bench.core.errors import describe
from fer_bench.core.plugins import LocalCode
from fer_bench.core.threads import as_a_job
from fer_bench.planning.demands import Demand
from fer_bench.results.job import Batch, Job, Outcome
from fer_bench.search.evaluator import Failure
from fer_bench.search.execution import JobRun
from fer_bench.search.fold_scorer import Helper

# The most search time that a crash can lose.
JOURNAL_SECONDS = 2.0


class Work(NamedTuple):
    """A job and its inputs. Arrays and the fold are what `Workers.share` returned for them."""

    job: Job
    tables: list[dict[str, list[Any]]]
    labels: Any
    fold: Any
    code: list[LocalCode]
    demand: Demand
    time_limit: float | None

    def opened(self, fetch: Callable[[Any], Any], helpers: Sequence[Helper] = ()) -> JobRun:
        for each in self.code:
            plugins.activate(each)
        tables = [{key: [fetch(side) for side in sides] for key, sides in table.items()} for table in self.tables]
        return JobRun(self.job, tables, fetch(self.labels), fetch(self.fold), helpers)

    def out_of_time(self) -> Failure:
        return Failure(
            f"it passed its time limit of {self.time_limit:g} s. Raise time_limit, and it goes on from there."
        )


class Report(NamedTuple):
    """The batches scored since the last report and, in a job's last report, how it ended."""

    batches: list[Batch]
    end: Outcome | Failure | None = None


class Ledger(Protocol):
    """The driver's side of a job."""

    def journal(self, job: Job) -> list[Batch]: ...

    def started(self, job: Job) -> None: ...

    def reported(self, job: Job, report: Report) -> None: ...


class Workers(Protocol):
    def share(self, value: Any) -> Any:
        """Make a value available to the workers."""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """The results in order, with only a few in memory at once."""

    def run(self, work: list[Work], ledger: Ledger) -> None:
        """Run every job, calling `ledger` in this process."""


class InProcess:
    def share(self, value: Any) -> Any:
        return value

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return map(function, items)

    def run(self, work: list[Work], ledger: Ledger) -> None:
        for each in work:
            ledger.started(each.job)
            for report in attempt(each, self.share, ledger.journal(each.job)):
                ledger.reported(each.job, report)


def attempt(
    work: Work, fetch: Callable[[Any], Any], journal: list[Batch], helpers: Sequence[Helper] = (), lost: Any = ()
) -> Iterator[Report]:
    """Run a job. Any error ends it as a failure, but for those in `lost`, which mean that it should be retried."""
    batches: list[Batch] = []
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
                    yield Report(batches)
                    batches, reported = [], time.monotonic()
            else:
                if batches and time.monotonic() - started > JOURNAL_SECONDS:
                    yield Report(batches)
                    batches = []
                end = run.outcome()
    except lost:
        raise
    except Exception as error:
        end = Failure(describe(error))
    yield Report(batches if isinstance(end, Failure) else [], end)
