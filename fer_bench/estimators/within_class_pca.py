"""A principal subspace for each class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count
from fer_bench.core.traits import ReducerTraits
from fer_bench.estimators import _base
from fer_bench.estimators.pca import ExactPCA


@ReducerTraits(writes_to_input=False, gives="vector", rank_limits={"n_components": lambda sizes: sizes.max() - 1})
@dataclass(eq=False, repr=False)
class WithinClassPCA(_base.SupervisedTransformer):
    """Every sample's coordinates in every class's own PCA, so `transform` needs no label.

    Columns run by component and then by class, so a smaller fit is a prefix of a larger one.

    Parameters
    ----------
    n_components : int or None
        The axes that each class gives, or all that it has. It may not pass every class's rank.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(12, 5))
    >>> WithinClassPCA(2).fit_transform(X, [0, 1, 2] * 4).shape
    (12, 6)
    """

    prefix_parameter = "n_components"
    unused_by_prefix_width = ("components_",)

    n_components: Count | None = None

    def fit(self, X: Any, y: Any) -> Self:
        X, y = _base.labelled_input(self, X, y)
        members = (X[y == label] for label in _base.encode_labels(y)[0])
        fits = [ExactPCA().fit(each) for each in members if np.ptp(each, axis=0).any()]
        self.ranks_ = np.array([len(fit.components_) for fit in fits], int)
        order = np.argsort([axis for rank in self.ranks_ for axis in range(rank)], kind="stable")
        kept = order[: self.prefix_width(self.n_components)]
        self.components_ = np.concatenate([fit.components_ for fit in fits])[kept]
        self.offsets_ = np.concatenate([fit.components_ @ fit.mean_ for fit in fits])[kept]
        return self

    def prefix_width(self, n_components: int | None) -> int:
        """How many leading output columns a fit with `n_components` has."""
        if (rank := self.ranks_.max(initial=0)) < (n_components or 1):
            raise ValueError(f"n_components={n_components} is above every class's rank; the highest is {rank}")
        return int(np.minimum(self.ranks_, n_components or rank).sum())

    def transform(self, X: Any) -> Array:
        return _base.fitted_input(self, X) @ self.components_.T - self.offsets_
