"""Exact principal component analysis."""

from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, TransformerMixin

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction, check_attributes
from fer_bench.core.traits import ReducerTraits
from fer_bench.estimators import _base

Whitening: TypeAlias = Annotated[float, Field(ge=0, le=1)]

_BLOCK = 2048
# An eigenvalue this far below the largest is rounding noise.
_RANK_TOLERANCE = 1e-12


@ReducerTraits(
    writes_to_input=False,
    gives="vector",
    rank_limits={"n_components": lambda sizes: sizes.sum() - 1},
    width_option="n_components",
)
@dataclass(eq=False, repr=False)
class ExactPCA(TransformerMixin, BaseEstimator):
    """PCA from the smaller of the covariance and Gram matrices, in float64.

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
        check_attributes(self)
        X = _base.training_input(self, X, least_rows=2)
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        wide = X.shape[1] > len(X)
        starts = range(0, max(X.shape), _BLOCK)

        def centred(start: int) -> Array:
            """A block along the longer axis, which comes first, so X is never copied whole."""
            block = slice(start, start + _BLOCK)
            return (X[:, block] - self.mean_[block]).T if wide else X[block] - self.mean_

        scatter = sum(block.T @ block for block in map(centred, starts))
        count, side = int(self.n_components or 0), min(X.shape)
        # Finding only the leading axes is quicker when they are few.
        few = {"subset_by_index": (side - count, side - 1)} if 0 < 6 * count <= side else {}
        values, vectors = eigh(scatter, driver="evr" if few else "evd", overwrite_a=True, check_finite=False, **few)
        rank = int((values > max(values[-1], 0) * _RANK_TOLERANCE).sum())
        self.spectrum_ = values[::-1][:rank] / (len(X) - 1)
        self.n_components_ = self.prefix_width(self.n_components)
        axes = np.ascontiguousarray(vectors[:, ::-1][:, : self.n_components_])
        if wide:
            axes /= np.sqrt(values[::-1][: self.n_components_])
            axes = np.concatenate([centred(start) @ axes for start in starts])
        # The sign of an eigenvector is arbitrary; this is scikit-learn's choice.
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        self.components_ = axes.T
        self.explained_variance_ = self.spectrum_[: self.n_components_]
        return self

    def prefix_width(self, n_components: float | None) -> int:
        """How many leading output columns a fit with `n_components` has."""
        rank = len(self.spectrum_)
        if rank == 0:
            raise ValueError("every training sample has the same features")
        if n_components is None:
            return rank
        if n_components <= 0:
            raise ValueError(f"n_components={n_components} must be positive")
        if n_components < 1:
            shares = np.cumsum(self.spectrum_) / self.spectrum_.sum()
            return min(rank, int(np.searchsorted(shares, n_components, side="right")) + 1)
        if n_components > rank:
            raise ValueError(f"n_components={n_components} is above the training data's rank, {rank}")
        return int(n_components)

    def transform(self, X: Any) -> Array:
        X = _base.fitted_input(self, X)
        stride = max(1, _BLOCK**2 // X.shape[1])
        blocks = (X[start : start + stride] - self.mean_ for start in range(0, len(X), stride))
        scores = np.concatenate([block @ self.components_.T for block in blocks])
        return scores / self.explained_variance_ ** (self.whiten / 2) if self.whiten else scores


@ReducerTraits(writes_to_input=False)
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

    def prefix_width(self, n_components: float | None) -> int:
        return super().prefix_width(None if (n_components or 0) > len(self.spectrum_) else n_components)
