"""A piece of work: a job, a surface, or a block of photos. Whoever runs pieces knows nothing more of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from fer_bench.core.plugins.reads import Reads
from fer_bench.core.scores import Failure

# A value, or a reference by which a worker can fetch it.
Shared: TypeAlias = Any
Fetch: TypeAlias = Callable[[Shared], Any]
# Starts a function on another core, and returns one that waits for its value.
StartElsewhere: TypeAlias = Callable[[Callable[[Fetch], Any]], Callable[[], Any]]

# More make a network no quicker, and a batch of candidates seldom has more parts.
MOST_CORES = 16


class Site(NamedTuple):
    """What a worker offers to the work that it runs."""

    fetch: Fetch
    spare_cores: Sequence[StartElsewhere] = ()
    # These mean that a part of the cluster was lost. Work lets them through, so that it is run again.
    losses: tuple[type[Exception], ...] = ()
    # For work whose needs have `Threads`: how many each of its cores has, and a way to report from inside a call.
    threads: int = 1
    send: Callable[["Report"], None] = lambda report: None


class Report(NamedTuple):
    """What is new since the last report. A piece's last report has its `end`: a result, or a Failure."""

    progress: Sequence[Any] = ()
    end: Any = None
    # What the user's code has read in the worker's process.
    reads: Reads | None = None

    def __repr__(self) -> str:
        """Tune writes out each result for its debug log, even when that is off."""
        return "Report"


# It is sent to a worker. Work with a time limit reports once when it is ready, which starts the clock.
Work: TypeAlias = Callable[[Site], Iterator[Report]]


class Threads(NamedTuple):
    """Of work that can use a whole machine, as the training of a network can."""

    # The part of the cluster that falls to it; 0 for one core.
    share: float
    # How many parts of it can run side by side, on different machines.
    at_once: int

    def among(self, cores: int) -> int:
        """Its part of so many. It is rounded up only if it is nearly whole, since others must then wait."""
        return max(1, int(self.share * cores + 0.25))


class Needs(NamedTuple):
    """`seconds` only sizes bundles, so a wrong guess costs little."""

    seconds: float
    memory_bytes: int = 0
    # What it can use, if the cluster has any.
    gpus: float = 0
    time_limit: float | None = None
    # If it can spread over several cores, the number of pieces among which the cluster is divided.
    one_of: int | None = None
    threads: Threads | None = None


class Piece(ABC):
    """The driver's side of a piece. It stays in the driver, and only its `work` travels."""

    def __init__(self, title: str, needs: Needs) -> None:
        self.title, self.needs = title, needs
        # How often it has lost its worker.
        self.losses = 0

    @abstractmethod
    def work(self) -> Work:
        """Asked for again at each attempt, so that it can go on from what was reported."""

    def started(self) -> None:  # noqa: B027
        """A worker has begun an attempt."""

    @abstractmethod
    def reported(self, report: Report) -> None: ...


def out_of_time(limit: float) -> Failure:
    return Failure(f"it passed its time limit of {limit:g} s. Raise time_limit, and it goes on from there.")
