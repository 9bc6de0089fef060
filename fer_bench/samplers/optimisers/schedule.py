"""Keeping an algorithm's count of iterations in step with its budget, so that its schedule ends as the budget does."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array

# An iteration is taken for the last if what is left would hardly pay for the dearest of the latest few.
_LATEST, _MARGIN = 5, 1.25
_MOST_IDLE_ITERATIONS = 1000
# mealpy's limit.
_MOST_ITERATIONS = 100_000


class Rehearsal(NamedTuple):
    """A run on a toy function: its budget, and how much of that was spent as each iteration began."""

    budget: int
    starts: tuple[int, ...]
    # Whether another seed gave the same.
    is_steady: bool

    def iterations_in(self, budget: int) -> int:
        share = (budget - self.starts[0]) / (self.budget - self.starts[0])
        return min(max(1, round(len(self.starts) * share)), _MOST_ITERATIONS)


class Schedule:
    """Numbers the iterations of one run, from 1 to `iterations`.

    They count up by one for as long as the run spends as its rehearsal did. After that, each gets the number that
    the rehearsal had reached with as much of its budget left. With `time_spent`, which gives the share of a time
    that is gone, `budget` is only a forecast.
    """

    def __init__(
        self, budget: int, iterations: int, rehearsal: Rehearsal | None, time_spent: Callable[[], float] | None = None
    ) -> None:
        self.budget, self.iterations = budget, iterations
        self.spent = 0
        self.starts: list[int] = []
        self._rehearsal, self._time_spent = rehearsal, time_spent
        self._time_before = time_spent() if time_spent else 0.0
        self._is_as_rehearsed = bool(
            rehearsal and rehearsal.is_steady and rehearsal.budget == budget and not time_spent
        )
        self._rehearsed_shares = _past_the_first(np.r_[rehearsal.starts, rehearsal.budget]) if rehearsal else None
        self._shares: list[float] = []
        self._number = self._idle = 0

    @property
    def share_spent(self) -> float:
        if self._time_spent is None:
            return self.spent / self.budget
        return (self._time_spent() - self._time_before) / (1 - self._time_before)

    def next_iteration(self) -> int:
        """The number of the iteration that begins."""
        self._idle = self._idle + 1 if self.starts[-1:] == [self.spent] else 0
        if self._idle > _MOST_IDLE_ITERATIONS:
            raise RuntimeError(f"it scores no more points after the first {self.spent:,}")
        self.starts.append(self.spent)
        self._shares.append(self.share_spent)
        self._number = min(self._wanted_number(), self.iterations)
        return self._number

    def _wanted_number(self) -> int:
        if self._rehearsal is None or self._rehearsed_shares is None:
            return self._number + 1
        self._is_as_rehearsed &= self._rehearsal.starts[self._number : self._number + 1] == (self.spent,)
        if self._is_as_rehearsed or self._idle:
            return self._number + 1
        first, share, marks = self._shares[0], self._shares[-1], self._rehearsed_shares
        first_cost = marks[1] * (len(marks) - 1) / self.iterations
        dearest = np.diff(self._shares[-_LATEST - 1 :]).max() if self._number else (1 - first) * first_cost
        if share + _MARGIN * dearest >= 1:
            return self.iterations
        done = np.interp((share - first) / (1 - first), marks, np.linspace(0, self.iterations, len(marks)))
        return max(self._number, round(float(done)) + 1)


def _past_the_first(counts: Array) -> Array:
    """As shares from 0 to 1 of what the first population leaves."""
    return (counts - counts[0]) / (counts[-1] - counts[0])
