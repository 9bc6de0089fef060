"""A classifier as a verifier: each image claims each class, and a threshold on its score accepts or rejects."""

from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array


class Verification(NamedTuple):
    """False accept and false reject rates, from the strictest threshold to the loosest."""

    far: Array
    frr: Array

    @property
    def equal_error_rate(self) -> float:
        return float(np.interp(0, self.far - self.frr, self.far))

    @property
    def area(self) -> float:
        """Under the receiver operating characteristic (ROC)."""
        return float(np.trapezoid(1 - self.frr, self.far))

    def frr_at(self, far: float) -> float:
        return float(self.frr[self.far <= far][-1])


def verification(truth: Array, scores: Array) -> Verification:
    """Of every image's claim to every class. `scores` is (images, classes)."""
    return rates((truth[:, None] == np.arange(scores.shape[1])).ravel(), scores.ravel())


def rates(genuine: Array, scores: Array) -> Verification:
    """Of claims, each true or false. A NaN score, for a class unseen in training, is accepted last."""
    _, levels = np.unique(-np.nan_to_num(scores, nan=-np.inf), return_inverse=True)
    accepted, intruded = (np.r_[0, np.cumsum(np.bincount(levels, side))] / side.sum() for side in (genuine, ~genuine))
    return Verification(intruded, 1 - accepted)
