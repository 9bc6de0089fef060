"""The largest gap in accuracy between groups of faces, such as poses, with an interval that resamples people."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import TAIL, Estimate, jackknife_variance


class Gap(NamedTuple):
    size: Estimate
    # The groups with the highest and the lowest accuracy, by number.
    best: int
    worst: int


def largest_gap(correct: Array, groups: Array, people: Array) -> Gap:
    """Each array has an entry per prediction. `groups` numbers two or more groups from 0.

    Which two groups lie furthest apart is known only after looking. So every pair gets an interval, corrected for their
    number (Bonferroni), and the gap's runs between the highest of their lower ends and the highest of their upper
    ends. A person who is in both groups of a pair is paired with themselves.
    """
    person, count = np.unique(people, return_inverse=True)[1], groups.max() + 1
    hits, tested = np.zeros((2, count, person.max() + 1))
    np.add.at(hits, (groups, person), correct)
    np.add.at(tested, (groups, person), 1)
    accuracy, cast = hits.sum(axis=1) / tested.sum(axis=1), (tested > 0).sum(axis=1)
    left_out = (hits.sum(axis=1)[:, None] - hits) / np.maximum(tested.sum(axis=1)[:, None] - tested, 1)
    # People who all agree show no spread, so such a group gets that of one more who does not.
    unseen = np.where(accuracy % 1 == 0, 1 / (cast + 1) ** 2, 0)
    first, second = np.triu_indices(count, 1)
    variance = np.array([jackknife_variance(left_out[a] - left_out[b]) for a, b in zip(first, second, strict=True)])
    freedom = np.minimum(cast[first], cast[second]) - 1
    error = np.sqrt(variance + unseen[first] + unseen[second])
    # Of a group of one person, nothing is known.
    reach = np.where(freedom > 0, stdtrit(np.maximum(freedom, 1), 1 - TAIL / len(first)) * error, np.inf)
    apart = np.abs(accuracy[first] - accuracy[second])
    low, high = np.clip([(apart - reach).max(), (apart + reach).max()], 0, 1).tolist()
    return Gap(Estimate(float(apart.max()), low, high), int(accuracy.argmax()), int(np.argsort(accuracy)[0]))
