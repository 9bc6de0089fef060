"""The kernel extreme learning machine (Huang, Zhou, Ding and Zhang, 2012)."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy.linalg import solve
from sklearn.metrics.pairwise import rbf_kernel

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Positive
from fer_bench.core.traits import ClassifierTraits
from fer_bench.estimators import _base

# Its kernel is solved whole, which at this size takes 3.2 GB.
MAX_SAMPLES = 20_000
_BLOCK_ROWS = 1024


@ClassifierTraits(writes_to_input=False, kernel_bytes=lambda options, images: 16 * images**2)
@dataclass(eq=False, repr=False)
class KernelELM(_base.ScoringClassifier):
    """Ridge regression on one-hot targets with the RBF kernel.

    Parameters
    ----------
    C : the inverse of the ridge penalty.
    gamma : the kernel's inverse squared width; "scale" sets it from the data.
    class_weight : None, or "balanced" to give every class the same total weight.

    Examples
    --------
    >>> KernelELM().fit([[0.0], [1.0], [5.0], [6.0]], ["a", "a", "b", "b"]).predict([[4.0]]).tolist()
    ['b']
    """

    C: Positive = 10.0
    gamma: Positive | Literal["scale"] = "scale"
    class_weight: _base.ClassWeight = None

    def fit(self, X: Any, y: Any) -> Self:
        X, y = _base.labelled_input(self, X, y)
        if len(X) > MAX_SAMPLES:
            raise ValueError(f"kernel ELM is limited to {MAX_SAMPLES:,} training images; use svm or elm")
        self.classes_, targets = _base.one_hot(y)
        self.points_ = X.astype(np.float64)
        self.gamma_ = 1 / (X.shape[1] * self.points_.var() or 1) if self.gamma == "scale" else self.gamma
        kernel = rbf_kernel(self.points_, gamma=self.gamma_)
        weights = targets @ _base.class_weights(self.class_weight, self.classes_, y)
        kernel[np.diag_indices(len(X))] += 1 / (self.C * weights)
        self.coefficients_ = solve(kernel.T, targets, assume_a="pos", overwrite_a=True, check_finite=False)
        return self

    def _outputs(self, X: Array) -> Array:
        blocks = np.split(X, range(_BLOCK_ROWS, len(X), _BLOCK_ROWS))
        return np.concatenate([rbf_kernel(each, self.points_, self.gamma_) @ self.coefficients_ for each in blocks])
