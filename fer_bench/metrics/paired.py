"""Differences in accuracy between pipelines that were tested on the same groups."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import TAIL, jackknife_variance


class Tally(NamedTuple):
    """Correct and total predictions per group, in the order of the sorted group numbers."""

    hits: Array
    totals: Array

    @classmethod
    def of(cls, correct: Array, groups: Array) -> "Tally":
        _, members = np.unique(groups, return_inverse=True)
        return cls(np.bincount(members, correct), np.bincount(members))


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float


def difference(first: Tally, second: Tally) -> Difference:
    """first - second, with a 95% interval and a two-sided t-test from leaving out one group at a time."""
    value = float(first.hits.sum() / first.totals.sum() - second.hits.sum() / second.totals.sum())
    freedom = len(first.hits) - 1
    if freedom < 1:
        return Difference(value, -1.0, 1.0, 1.0)
    left_out = [(each.hits.sum() - each.hits) / (each.totals.sum() - each.totals) for each in (first, second)]
    error = float(np.sqrt(jackknife_variance(left_out[0] - left_out[1])))
    reach = float(stdtrit(freedom, 1 - TAIL)) * error
    p_value = float(2 * stdtr(freedom, -abs(value) / max(error, 1e-12)))
    return Difference(value, value - reach, value + reach, p_value)


def holm(p_values: Array) -> Array:
    """p-values adjusted so that the chance of any false finding among them stays at the level used."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def tied_with_first(tallies: list[Tally]) -> list[bool]:
    """Which cannot be told from the first at the 5% level.

    The best is known only after looking, so the correction runs over every pair, not only the best's.
    """
    pairs = zip(*np.triu_indices(len(tallies), 1), strict=True)
    adjusted = holm(np.array([difference(tallies[a], tallies[b]).p_value for a, b in pairs]))
    return [True, *(adjusted[: len(tallies) - 1] >= 2 * TAIL).tolist()]
