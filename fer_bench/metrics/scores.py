"""Accuracy, balanced accuracy and macro-F1, with intervals that resample subjects.

Frames of one person are not independent, so the variance comes from leaving out one group (a subject,
or a set of near-duplicates) at a time. It is turned into an effective number of images for a
Clopper-Pearson interval, which stays honest at 100% and with few groups (Korn and Graubard, 1998).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import betaincinv, stdtrit

from fer_bench.core.arrays import Array

TAIL = 0.025

# Of counts per class on the last axis: correct, truly of it, and predicted as it.
Metric: TypeAlias = Callable[[Array, Array, Array], Array]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def accuracy(hits: Array, actual: Array, predicted: Array) -> Array:
    return hits.sum(axis=-1) / actual.sum(axis=-1)


def balanced_accuracy(hits: Array, actual: Array, predicted: Array) -> Array:
    return (hits / np.maximum(actual, 1)).sum(axis=-1) / (actual > 0).sum(axis=-1)


def macro_f1(hits: Array, actual: Array, predicted: Array) -> Array:
    """Over the classes that were tested. In an identity set, leaving out a person leaves out their class."""
    return (2 * hits / np.maximum(actual + predicted, 1)).sum(axis=-1) / (actual > 0).sum(axis=-1)


METRICS: dict[str, Metric] = {"accuracy": accuracy, "balanced_accuracy": balanced_accuracy, "macro_f1": macro_f1}


def metric_of(name: str, predicted: Array, labels: Array, truth: Array) -> list[float]:
    """For each row of `predicted` class numbers, (candidates, test samples). `labels` are those trained on."""
    classes = 1 + max(labels.max(), truth.max())
    slots, shape = (predicted + classes * np.arange(len(predicted))[:, None]).ravel(), (len(predicted), classes)
    hits, claimed = (
        np.bincount(slots, weights, shape[0] * classes).reshape(shape)
        for weights in ((predicted == truth).ravel(), None)
    )
    return METRICS[name](hits, np.bincount(truth, minlength=classes), claimed).tolist()


class Jackknife(NamedTuple):
    """A score, and what it becomes without each group in turn."""

    value: float
    left_out: Array
    # The degrees of freedom of its variance; 0 if there is only one group.
    freedom: float


def jackknife_variance(left_out: Array) -> Array:
    """The variance of an estimate, from its values with each group (last axis) left out."""
    return left_out.var(axis=-1) * (left_out.shape[-1] - 1)


@dataclass(frozen=True, eq=False)
class Tally:
    """Predictions, counted by group and class."""

    # (3, groups, classes): a metric's three counts, in the order of the sorted group numbers.
    counts: Array

    @classmethod
    def of(cls, truth: Array, predicted: Array, groups: Array) -> "Tally":
        _, members = np.unique(groups, return_inverse=True)
        shape = (members.max() + 1, max(truth.max(), predicted.max()) + 1)
        counts = [
            np.bincount(members * shape[1] + classes, weights, shape[0] * shape[1]).reshape(shape)
            for classes, weights in ((truth, truth == predicted), (truth, None), (predicted, None))
        ]
        return cls(np.stack(counts))

    def jackknife(self, name: str) -> Jackknife:
        metric, totals, groups = METRICS[name], self.counts.sum(axis=1), self.counts.shape[1]
        value = float(metric(*totals))
        if groups < 2:
            return Jackknife(value, np.array([value]), 0)
        freedom = groups - 1 if metric is accuracy else max(1.0, self._groups_that_count() - 1)
        return Jackknife(value, metric(*(totals[:, None] - self.counts)), freedom)

    def estimate(self, name: str, images: int, variance_factor: float = 1.0) -> Estimate:
        """With its 95% interval. `images` and `variance_factor` are as for `estimates`."""
        jackknife = self.jackknife(name)
        if not jackknife.freedom:
            return Estimate(jackknife.value, 0.0, 1.0)
        value, low, high = _interval(jackknife, images, variance_factor)
        if METRICS[name] is not accuracy:
            low = min(low, self._end_with_one_more(name, -1, variance_factor))
            high = max(high, self._end_with_one_more(name, +1, variance_factor))
        return Estimate(value, low, high)

    def _groups_that_count(self) -> float:
        """Where classes count alike, the few people of a rare one carry most of the variance (Satterthwaite's rule)."""
        actual = self.counts[1]
        variances = (actual / np.maximum(actual.sum(axis=0), 1)).sum(axis=1) ** 2
        return float(variances.sum() ** 2 / (variances**2).sum())

    def _end_with_one_more(self, name: str, side: int, variance_factor: float) -> float:
        """An end of the interval, had one more person been tested: all misread for `side` -1, all right for +1.

        The few people of a rare class may agree by chance, and leaving them out in turn then shows no spread.
        A Clopper-Pearson interval allows for one more image in this way. Here it is a person of the usual size,
        in the class where that matters most.
        """
        actual, totals = self.counts[1], self.counts.sum(axis=1)
        usual_sizes = actual.sum(axis=0) / np.maximum((actual > 0).sum(axis=0), 1)
        # (3, classes, classes): one such person for each class.
        people = np.multiply.outer([side > 0, True, side > 0], np.diag(usual_sizes))
        decisive = np.argmax(side * METRICS[name](*(totals[:, None] + people)))
        value, left_out, _ = Tally(np.concatenate([self.counts, people[:, [decisive]]], axis=1)).jackknife(name)
        reach = stdtrit(len(left_out) - 1, 1 - TAIL) * np.sqrt(variance_factor * jackknife_variance(left_out))
        return float(np.clip(value + side * reach, 0, 1))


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
    tally = Tally.of(truth, predicted, groups)
    return {name: tally.estimate(name, images, variance_factor) for name in METRICS}


def _interval(jackknife: Jackknife, images: int, variance_factor: float) -> Estimate:
    value, groups, variance = jackknife.value, len(jackknife.left_out), float(jackknife_variance(jackknife.left_out))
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
