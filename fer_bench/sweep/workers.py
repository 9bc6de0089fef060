"""What the driver needs from whoever runs its jobs, and the version that runs them in this process."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeAlias

from fer_bench.arrays import Array
from fer_bench.errors import describe
from fer_bench.protocols import Fold
from fer_bench.search.evaluator import Failure
from fer_bench.search.execution import run_job
from fer_bench.search.job import Job, Outcome

Finish: TypeAlias = Callable[[Job, Outcome | Failure], None]


class Work(NamedTuple):
    """A job, and what `Workers.share` returned for its features, class numbers and fold."""

    job: Job
    features: Any
    labels: Any
    fold: Any


class Workers(Protocol):
    def share(self, value: Any) -> Any:
        """Make a value available to the workers."""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """The results in order, with only a few in memory at once."""

    def run(self, work: list[Work], finish: Finish) -> None:
        """Run every job, calling `finish` in this process as each one ends."""


class InProcess:
    def share(self, value: Any) -> Any:
        return value

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return map(function, items)

    def run(self, work: list[Work], finish: Finish) -> None:
        for each in work:
            finish(each.job, attempt(*each))


def attempt(job: Job, X: Array, y: Array, fold: Fold) -> Outcome | Failure:
    try:
        return run_job(job, X, y, fold)
    except Exception as error:
        return Failure(describe(error))
