"""A cache of intermediate results, bounded in bytes."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

# Counted for every entry, so that many small ones are bounded too.
_OVERHEAD_BYTES = 2**15


@dataclass
class _Kept:
    value: Any
    size: int
    worth: float
    priority: float


class Memo:
    """Evicts what is cheapest to recompute per byte, ageing entries as it goes (GreedyDual-Size).

    Plain least-recently-used would let a stream of distance tables push out the decomposition behind them.
    """

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.bytes = 0
        self._entries: dict[Hashable, _Kept] = {}
        self._age = 0.0
        self._counted_seconds = 0.0

    def get(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if (kept := self._entries.get(key)) is not None:
            kept.priority = self._age + kept.worth
            return kept.value
        started, counted = time.process_time(), self._counted_seconds
        value = compute()
        size = _OVERHEAD_BYTES + _size_of(value)
        if size <= self.max_bytes:
            # Less the time of the entries that it was made from, or it would push out those that make it cheap.
            seconds = time.process_time() - started - (self._counted_seconds - counted)
            self._counted_seconds += seconds
            worth = seconds / size
            self._entries[key] = _Kept(value, size, worth, self._age + worth)
            self.bytes += size
            while self.bytes > self.max_bytes:
                evicted = self._entries.pop(min(self._entries, key=lambda each: self._entries[each].priority))
                self.bytes, self._age = self.bytes - evicted.size, evicted.priority
        return value


def _size_of(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, tuple | list):
        return sum(map(_size_of, value))
    # A fitted estimator, or a sparse matrix.
    return sum(each.nbytes for each in getattr(value, "__dict__", {}).values() if isinstance(each, np.ndarray))
