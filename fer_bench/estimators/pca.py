"""Exact principal component analysis."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, TransformerMixin

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction, check_attributes
from fer_bench.core.traits import ReducerTraits
from fer_bench.estimators import _base
from fer_bench.estimators.solvers.principal_axes import principal_axes

Whitening: TypeAlias = Annotated[float, Field(ge=0, le=1)]

_BLOCK_VALUES = 2**22


@ReducerTraits(
    writes_to_input=False,
    gives="vector",
    rank_limits={"n_components": lambda sizes: sizes.sum() - 1},
    width_option="n_components",
    takes_products=True,
)
@dataclass(eq=False, repr=False)
class ExactPCA(TransformerMixin, BaseEstimator):
    """PCA from the smaller of the covariance and Gram matrices, with no random approximation.

    A smaller fit is always a prefix of a larger one, so a search decomposes each fold once.

    Parameters
    ----------
    n_components : a count, a fraction of the variance to keep, or None for the data's rank.
    whiten : evens out the components: True or 1 fully, 0.5 halfway on a log scale.

    Examples
    --------
    >>> ExactPCA(2).fit_transform(np.random.default_rng(0).normal(size=(20, 6))).shape
    (20, 2)
    """

    prefix_parameter = "n_components"
    unused_by_prefix_width = ("components_",)

    n_components: Count | Fraction | None = None
    whiten: Whitening = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None, *, products: Array | None = None) -> Array:
        """`products` is `X @ X.T` in float64, which saves work if X has more columns than rows."""
        if products is None:
            return self.fit(X, y).transform(X)
        scores = self._fit(X, products)
        return self.transform(X) if scores is None else self._whitened(scores)

    def transform(self, X: Any) -> Array:
        X = _base.fitted_input(self, X)
        stride = max(1, _BLOCK_VALUES // X.shape[1])
        blocks = (X[start : start + stride] - self.mean_ for start in range(0, len(X), stride))
        return self._whitened(np.concatenate([block @ self.components_.T for block in blocks]))

    def prefix_width(self, n_components: float | None) -> int:
        """How many leading output columns a fit with `n_components` has."""
        return self._width(self.spectrum_, n_components)

    def _fit(self, X: Any, products: Array | None = None) -> Array | None:
        """Returns the rows' scores if they come for nothing."""
        check_attributes(self)
        X = _base.training_input(self, X, least_rows=2)
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        width, is_count = partial(self._width, n_components=self.n_components), (self.n_components or 0) >= 1
        found = principal_axes(X, self.mean_, width, is_count, products)
        self.spectrum_, self.components_ = found.spectrum / (len(X) - 1), found.axes.T
        self.n_components_ = len(self.components_)
        self.explained_variance_ = self.spectrum_[: self.n_components_]
        return found.scores

    def _width(self, spectrum: Array, n_components: float | None) -> int:
        rank = len(spectrum)
        if rank == 0:
            raise ValueError("every training sample has the same features")
        if n_components is None:
            return rank
        if n_components <= 0:
            raise ValueError(f"n_components={n_components} must be positive")
        if n_components < 1:
            shares = np.cumsum(spectrum) / spectrum.sum()
            return min(rank, int(np.searchsorted(shares, n_components, side="right")) + 1)
        if n_components > rank:
            raise ValueError(f"n_components={n_components} is above the training data's rank, {rank}")
        return int(n_components)

    def _whitened(self, scores: Array) -> Array:
        return scores / self.explained_variance_ ** (self.whiten / 2) if self.whiten else scores


@ReducerTraits(writes_to_input=False, takes_products=True)
class PCAUpToRank(ExactPCA):
    """`ExactPCA` in which a count above the data's rank gives all the components there are.

    Parameters
    ----------
    n_components, whiten : as in `ExactPCA`.

    Examples
    --------
    >>> PCAUpToRank(50).fit_transform(np.random.default_rng(0).normal(size=(20, 6))).shape
    (20, 6)
    """

    def _width(self, spectrum: Array, n_components: float | None) -> int:
        return super()._width(spectrum, None if (n_components or 0) > len(spectrum) else n_components)
