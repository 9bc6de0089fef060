"""A PCA for each channel of a feature that is made of windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction, check_attributes
from fer_bench.core.traits import ReducerTraits
from fer_bench.estimators import _base
from fer_bench.estimators.pca import ExactPCA


@ReducerTraits(writes_to_input=False, gives="vector")
@dataclass(eq=False, repr=False)
class BlockPCA(TransformerMixin, BaseEstimator):
    """An exact PCA of each block of columns by itself.

    Parameters
    ----------
    blocks : a row is a run of equally long windows, and this says how many each block has.
    n_components : for each block, as in `ExactPCA`.

    Examples
    --------
    >>> BlockPCA([1, 2], 2).fit_transform(np.random.default_rng(0).normal(size=(20, 6))).shape
    (20, 4)
    """

    blocks: Sequence[Count] = (1,)
    n_components: Count | Fraction | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        check_attributes(self)
        X = _base.training_input(self, X)
        self.parts_ = [ExactPCA(self.n_components).fit(block) for block in self._split(X)]
        return self

    def transform(self, X: Any) -> Array:
        blocks = self._split(_base.fitted_input(self, X))
        return np.hstack([part.transform(block) for part, block in zip(self.parts_, blocks, strict=True)])

    def _split(self, X: Array) -> list[Array]:
        window_width, left_over = divmod(X.shape[1], sum(self.blocks))
        if left_over:
            raise ValueError(f"{X.shape[1]} features are not {sum(self.blocks)} equally long windows")
        return np.split(X, np.cumsum(self.blocks)[:-1] * window_width, axis=1)
