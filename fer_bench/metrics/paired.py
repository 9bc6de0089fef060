"""Differences between pipelines that were tested on the same groups."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import TAIL, Jackknife, jackknife_variance

LEVEL = 2 * TAIL


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float


class Noise(NamedTuple):
    """One source of a difference's uncertainty."""

    variance: float
    freedom: float

    @classmethod
    def of_mean(cls, values: Sequence[float]) -> "Noise":
        return cls(float(np.var(values, ddof=1)) / len(values), len(values) - 1)


def difference(first: Jackknife, second: Jackknife, others: Iterable[Noise] = ()) -> Difference:
    """first - second, with a 95% interval and a two-sided t-test from leaving out one group at a time.

    `others` is noise that this cannot see, such as an unlucky run, which costs every group alike.
    """
    value = first.value - second.value
    if not first.freedom:
        return Difference(value, -1.0, 1.0, 1.0)
    return t_test(value, [Noise(float(jackknife_variance(first.left_out - second.left_out)), first.freedom), *others])


def t_test(value: float, noises: Sequence[Noise]) -> Difference:
    """A 95% interval and a two-sided p-value for `value`, under independent noises, as in Welch's test."""
    if not noises:
        return Difference(value, -np.inf, np.inf, 1.0)
    variances, freedoms = np.array(noises).T
    error = float(np.sqrt(variances.sum()))
    freedom = error**4 / (variances**2 / freedoms).sum() if variances[1:].any() else freedoms[0]
    reach = float(stdtrit(freedom, 1 - TAIL)) * error
    return Difference(value, value - reach, value + reach, float(_p_value(value, error, freedom)))


def holm(p_values: Array) -> Array:
    """p-values adjusted so that the chance of any false finding among them stays at the level used."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def pairwise_p_values(scores: list[Jackknife]) -> Array:
    """(scores, scores): the p-value of each `difference`, corrected with Holm's method.

    The best is known only after looking, so the correction runs over every pair, not only the best's.
    """
    p_values, freedom = np.ones((len(scores), len(scores))), scores[0].freedom
    if not freedom or len(scores) < 2:
        return p_values
    values = np.array([each.value for each in scores])
    left_out = np.array([each.left_out for each in scores])
    errors = np.array([np.sqrt(jackknife_variance(each - left_out)) for each in left_out])
    first, second = np.triu_indices(len(scores), 1)
    adjusted = holm(_p_value(values[first] - values[second], errors[first, second], freedom))
    p_values[first, second] = p_values[second, first] = adjusted
    return p_values


def _p_value(value: Array | float, error: Array | float, freedom: float) -> Array:
    return 2 * stdtr(freedom, -np.abs(value) / np.maximum(error, 1e-12))
