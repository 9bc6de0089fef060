"""Accuracy, balanced accuracy and macro-F1, with intervals that resample subjects.

Frames of one person are not independent, so the variance comes from leaving out one group (a subject,
or a set of near-duplicates) at a time. It is turned into an effective number of images for a
Clopper-Pearson interval, which stays honest at 100% and with few groups (Korn and Graubard, 1998).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from fer_bench.core.arrays import Array

TAIL = 0.025


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def accuracy(hits: Array, actual: Array, claimed: Array) -> Array:
    """Each metric takes counts per class on the last axis: correct, truly of it, and predicted as it."""
    return hits.sum(axis=-1) / actual.sum(axis=-1)


def balanced_accuracy(hits: Array, actual: Array, claimed: Array) -> Array:
    return (hits / np.maximum(actual, 1)).sum(axis=-1) / (actual > 0).sum(axis=-1)


def macro_f1(hits: Array, actual: Array, claimed: Array) -> Array:
    """Over the classes that were tested. In an identity set, leaving out a person leaves out their class."""
    return (2 * hits / np.maximum(actual + claimed, 1)).sum(axis=-1) / (actual > 0).sum(axis=-1)


METRICS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "macro_f1": macro_f1,
}


def point_scores(truth: Array, predicted: Array) -> dict[str, float]:
    counts = confusion(truth, predicted, max(truth.max(), predicted.max()) + 1)
    return {
        name: float(metric(counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)))
        for name, metric in METRICS.items()
    }


def estimates(
    truth: Array, predicted: Array, groups: Array, images: int, variance_factor: float = 1.0
) -> dict[str, Estimate]:
    """Every metric with its 95% interval, for class numbers pooled over folds and seeds.

    `images` is how many distinct images the predictions cover. `variance_factor` is for dependence between groups.
    """
    _, members = np.unique(groups, return_inverse=True)
    shape = (members.max() + 1, max(truth.max(), predicted.max()) + 1)
    counts = np.stack(
        [
            np.bincount(members * shape[1] + classes, weights, shape[0] * shape[1]).reshape(shape)
            for classes, weights in ((truth, truth == predicted), (truth, None), (predicted, None))
        ]
    )
    totals = counts.sum(axis=1)
    if shape[0] < 2:
        return {name: Estimate(float(metric(*totals)), 0.0, 1.0) for name, metric in METRICS.items()}
    return {
        name: _interval(float(metric(*totals)), metric(*(totals[:, None] - counts)), images, variance_factor)
        for name, metric in METRICS.items()
    }


def jackknife_variance(left_out: Array) -> Array:
    """The variance of an estimate, from its values with each group (last axis) left out."""
    return left_out.var(axis=-1) * (left_out.shape[-1] - 1)


def _interval(value: float, left_out: Array, images: int, variance_factor: float) -> Estimate:
    groups, variance = len(left_out), float(jackknife_variance(left_out))
    if 0 < value < 1:
        effective = min(images, value * (1 - value) / max(variance, 1e-300))
        effective *= (stdtrit(images - 1, TAIL) / stdtrit(groups - 1, TAIL)) ** 2 / variance_factor
    else:
        # With no spread to measure, only the groups are known to be independent.
        effective = groups
    right, wrong = value * effective, (1 - value) * effective
    low = betaincinv(right, wrong + 1, TAIL) if right else 0.0
    high = betaincinv(right + 1, wrong, 1 - TAIL) if wrong else 1.0
    return Estimate(value, float(low), float(high))


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """(classes, classes) counts, with the true class down the side."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)
