"""Steps for features that come in blocks. `blocks` gives the blocks' widths, or their proportions."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction, check_attributes
from fer_bench.estimators import _base
from fer_bench.estimators.pca import ExactPCA, Whitening
from fer_bench.estimators.scaling import UnitVariance


class BlockPCA(TransformerMixin, BaseEstimator):
    """An exact PCA of each block by itself."""

    def __init__(self, blocks: Sequence[Count] = (1,), n_components: Count | Fraction | None = None) -> None:
        self.blocks = blocks
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        check_attributes(self)
        X = validate_data(self, X, dtype=_base.FLOATS)
        self.parts_ = [ExactPCA(self.n_components).fit(block) for block in split_blocks(X, self.blocks)]
        return self

    def transform(self, X: Any) -> Array:
        blocks = split_blocks(_base.fitted_input(self, X), self.blocks)
        return np.hstack([part.transform(block) for part, block in zip(self.parts_, blocks, strict=True)])


class FeatureFusion(TransformerMixin, BaseEstimator):
    """Brings each block to unit total variance, so that none wins by its length or its units.

    With `n_components`, each block is first reduced by its own PCA to that many columns, of which those
    beyond its rank are 0.
    """

    def __init__(
        self, blocks: Sequence[Count] = (1,), n_components: Count | None = None, whiten: Whitening = 0
    ) -> None:
        self.blocks = blocks
        self.n_components = n_components
        self.whiten = whiten

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        check_attributes(self)
        X = validate_data(self, X, dtype=_base.FLOATS)
        self.reducers_ = []
        if self.n_components:
            reducers = (ExactPCA(self.n_components, self.whiten) for _ in self.blocks)
            blocks = split_blocks(X, self.blocks)
            self.reducers_ = [each.fit_up_to_rank(block) for each, block in zip(reducers, blocks, strict=True)]
        reduced = self._reduced(X)
        self.scalers_ = [UnitVariance().fit(block) for block in reduced]
        return self._joined(reduced)

    def transform(self, X: Any) -> Array:
        return self._joined(self._reduced(_base.fitted_input(self, X)))

    def _reduced(self, X: Array) -> list[Array]:
        blocks = split_blocks(X, self.blocks)
        if not self.n_components:
            return blocks
        return [
            np.pad(reducer.transform(block), ((0, 0), (0, self.n_components - reducer.n_components_)))
            for reducer, block in zip(self.reducers_, blocks, strict=True)
        ]

    def _joined(self, blocks: list[Array]) -> Array:
        return np.hstack([scaler.transform(block) for scaler, block in zip(self.scalers_, blocks, strict=True)])


def split_blocks(X: Array, blocks: Sequence[int]) -> list[Array]:
    if X.shape[1] % sum(blocks):
        raise ValueError(f"{X.shape[1]} features do not divide into blocks in the proportions {list(blocks)}")
    return np.split(X, np.cumsum(blocks)[:-1] * (X.shape[1] // sum(blocks)), axis=1)
