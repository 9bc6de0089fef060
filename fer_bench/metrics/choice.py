"""How much choosing a pipeline in each fold widens the interval of the pooled score.

A fold is tuned on the other folds' people. A pipeline that is lucky on those people is therefore chosen in many
folds at once, and the folds' scores move together, which leaving out one person at a time does not see.
"""

from collections.abc import Sequence

import numpy as np

from fer_bench.core.arrays import Array

_DRAWS = 1000


def variance_factor(tuning: Array, influences: Sequence[Array], sizes: Array) -> float:
    """The pooled score's variance, over what it would be with independent folds. It is 1 with a clear winner.

    `tuning` is (folds, pipelines). For each fold, `influences` has (pipelines, groups): what each test group adds
    to the pipeline's pooled score; and `sizes` its test images. Each draw gives every group's luck a random weight,
    moves the other folds' tuning scores by it, and chooses again.
    """
    folds, pipelines = tuning.shape
    if min(folds, pipelines) < 2:
        return 1.0
    generator = np.random.default_rng(0)
    # (folds, pipelines, draws).
    luck = np.array([each @ generator.standard_normal((each.shape[1], _DRAWS), np.float32) for each in influences])
    moved = tuning[..., None] + (luck.sum(axis=0) - luck) / (1 - sizes / sizes.sum())[:, None, None]
    chosen = np.take_along_axis(luck, moved.argmax(axis=1, keepdims=True), axis=1)[:, 0]
    # The same draws with the choices as they were, so that the draws' own noise cancels.
    fixed = luck[np.arange(folds), tuning.argmax(axis=1)]
    together = _dependence(chosen) - _dependence(fixed)
    return 1.0 + max(0.0, together)


def _dependence(scores: Array) -> float:
    """The covariance between the folds of (folds, draws), as a share of their summed variance."""
    apart = scores.var(axis=1).sum()
    return float(scores.sum(axis=0).var() / apart - 1) if apart else 0.0
