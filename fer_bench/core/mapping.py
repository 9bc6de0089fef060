"""Applying a function to many blocks of work, without saying where it runs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from fer_bench.core.errors import InputError


class WorkerLostError(InputError):
    """A call lost its worker on every attempt."""


class Mapper(Protocol):
    def __call__(
        self, function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any], gpus: float = 0
    ) -> Iterator[Any]:
        """`function(common, item)` for each item, in any order, with only a few in memory at once.

        `common` travels to each machine once. `gpus` is what each call can use, if there are any.
        Raises `WorkerLostError`, or what a call raised.
        """


def map_here(function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any], gpus: float = 0) -> Iterator[Any]:
    return (function(common, item) for item in items)
