"""Differences in accuracy between pipelines that were tested on the same groups."""

from collections.abc import Collection, Iterable, Sequence
from statistics import variance
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import TAIL, jackknife_variance

LEVEL = 2 * TAIL


class Tally(NamedTuple):
    """Correct and total predictions per group, in the order of the sorted group numbers."""

    hits: Array
    totals: Array

    @classmethod
    def of(cls, correct: Array, groups: Array) -> "Tally":
        _, members = np.unique(groups, return_inverse=True)
        return cls(np.bincount(members, correct), np.bincount(members))

    @property
    def accuracy(self) -> float:
        return float(self.hits.sum() / self.totals.sum())

    def left_out(self) -> Array:
        """The accuracy without each group in turn."""
        return (self.hits.sum() - self.hits) / (self.totals.sum() - self.totals)


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float


def difference(first: Tally, second: Tally, runs: Iterable[Collection[float]] = ()) -> Difference:
    """first - second, with a 95% interval and a two-sided t-test from leaving out one group at a time.

    `runs` has each side's accuracy in each of its runs. Their spread then counts too, as in Welch's test, so that
    one unlucky run, which costs every group alike, is not taken for a difference.
    """
    value = first.accuracy - second.accuracy
    if len(first.hits) < 2:
        return Difference(value, -1.0, 1.0, 1.0)
    parts = [(float(jackknife_variance(first.left_out() - second.left_out())), len(first.hits) - 1)]
    parts += [(variance(each) / len(each), len(each) - 1) for each in runs if len(each) > 1]
    variances, freedoms = np.array(parts).T
    error = float(np.sqrt(variances.sum()))
    freedom = error**4 / (variances**2 / freedoms).sum() if variances[1:].any() else freedoms[0]
    reach = float(stdtrit(freedom, 1 - TAIL)) * error
    return Difference(value, value - reach, value + reach, float(_p_value(value, error, freedom)))


def mean_difference(first: Sequence[float], second: Sequence[float]) -> Difference:
    """The mean of first - second over independent pairs, with a 95% interval and a two-sided t-test."""
    gaps = np.subtract(first, second)
    value, freedom = float(gaps.mean()), len(gaps) - 1
    if freedom < 1:
        return Difference(value, -np.inf, np.inf, 1.0)
    error = float(gaps.std(ddof=1) / np.sqrt(len(gaps)))
    reach = float(stdtrit(freedom, 1 - TAIL)) * error
    return Difference(value, value - reach, value + reach, float(_p_value(value, error, freedom)))


def holm(p_values: Array) -> Array:
    """p-values adjusted so that the chance of any false finding among them stays at the level used."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def pairwise_p_values(tallies: list[Tally]) -> Array:
    """(tallies, tallies): the p-value of each `difference`, corrected with Holm's method.

    The best is known only after looking, so the correction runs over every pair, not only the best's.
    """
    p_values, freedom = np.ones((len(tallies), len(tallies))), len(tallies[0].hits) - 1
    if freedom < 1 or len(tallies) < 2:
        return p_values
    values = np.array([each.accuracy for each in tallies])
    left_out = np.array([each.left_out() for each in tallies])
    errors = np.array([np.sqrt(jackknife_variance(each - left_out)) for each in left_out])
    first, second = np.triu_indices(len(tallies), 1)
    adjusted = holm(_p_value(values[first] - values[second], errors[first, second], freedom))
    p_values[first, second] = p_values[second, first] = adjusted
    return p_values


def _p_value(value: Array | float, error: Array | float, freedom: float) -> Array:
    return 2 * stdtr(freedom, -np.abs(value) / np.maximum(error, 1e-12))
