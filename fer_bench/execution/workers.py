"""What the driver needs from whoever runs its pieces of work, and the version that runs them in this process."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from joblib import cpu_count

from fer_bench.core.mapping import WorkerLostError
from fer_bench.core.row_cache import Rows
from fer_bench.core.scores import Failure
from fer_bench.execution.pieces import MOST_CORES, Needs, Piece, Report, Shared, Site, Work
from fer_bench.execution.schedule import BUNDLE_SECONDS

# A call's item is a block of photos, so only so many are held for one bundle.
_MOST_CALLS_A_BUNDLE = 16
# Opening the file of such a table takes longer than reading all of it.
_SMALL_TABLE_BYTES = 2**20


class Workers(ABC):
    shares_disk = True

    def share(self, value: Any) -> Shared:
        """Make a value available to the workers."""
        return value

    def share_table(self, rows: Rows) -> Shared:
        """Make a feature's rows available: from the cache, if the workers see the driver's disk and they are many."""
        is_small = len(rows) * rows.row_type.itemsize <= _SMALL_TABLE_BYTES
        return self.share(rows if self.shares_disk and not is_small else rows.in_memory())

    @abstractmethod
    def running(self, pieces: Iterable[Piece]) -> Iterator[None]:
        """Run every piece to its end, pausing whenever one may have reported."""

    def run(self, pieces: Iterable[Piece]) -> None:
        for _ in self.running(pieces):
            pass

    def map(
        self, function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any], gpus: float = 0
    ) -> Iterator[Any]:
        """See `Mapper`. Until a call has been timed, each is taken for a long one."""
        shared, ends, needs = self.share(common), deque[Any](), Needs(BUNDLE_SECONDS, gpus=gpus)
        for _ in self.running(_Call(partial(_call, function, shared, item), needs, ends) for item in items):
            while ends:
                if isinstance(end := ends.popleft(), Failure):
                    raise WorkerLostError(end.reason)
                if isinstance(end, Exception):
                    raise end
                needs = needs._replace(seconds=max(end.seconds, BUNDLE_SECONDS / _MOST_CALLS_A_BUNDLE))
                yield end.value


class InProcess(Workers):
    def running(self, pieces: Iterable[Piece]) -> Iterator[None]:
        for piece in pieces:
            piece.started()
            threads = min(cpu_count(), MOST_CORES) if piece.needs.threads and piece.needs.threads.share else 1
            for report in piece.work()(Site(fetch=lambda value: value, threads=threads, send=piece.reported)):
                piece.reported(report)
            yield


class _Call(Piece):
    """One call of `Workers.map`."""

    def __init__(self, work: Work, needs: Needs, ends: deque[Any]) -> None:
        super().__init__("a block of photos", needs)
        self._work, self._ends = work, ends

    def work(self) -> Work:
        return self._work

    def reported(self, report: Report) -> None:
        self._ends.append(report.end)


class _Returned(NamedTuple):
    value: Any
    seconds: float


def _call(function: Callable[[Any, Any], Any], common: Shared, item: Any, site: Site) -> Iterator[Report]:
    started = time.process_time()
    try:
        yield Report(end=_Returned(function(site.fetch(common), item), time.process_time() - started))
    except site.losses:
        raise
    except Exception as error:
        yield Report(end=error)
