"""Steps that set the size of features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import NonNegative, check_attributes
from fer_bench.core.traits import ReducerTraits
from fer_bench.estimators import _base


@ReducerTraits(writes_to_input=False, gives=None)
class UnitVariance(TransformerMixin, BaseEstimator):
    """Centre the features and divide them all by one number, so that their variances sum to 1.

    Examples
    --------
    >>> UnitVariance().fit_transform([[0.0, 0.0], [6.0, 8.0]]).tolist()
    [[-0.6, -0.8], [0.6, 0.8]]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        X = _base.training_input(self, X)
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        self.scale_ = float(np.sqrt(X.var(axis=0, dtype=np.float64).sum())) or 1.0
        return self

    def transform(self, X: Any) -> Array:
        centred = _base.fitted_input(self, X) - self.mean_
        centred /= self.scale_
        return centred


@ReducerTraits(writes_to_input=False)
@dataclass(eq=False, repr=False)
class Weight(TransformerMixin, BaseEstimator):
    """Multiply the features by `weight`, which sets their say among the features that they are joined with.

    Parameters
    ----------
    weight : the factor; 0 leaves the features out.

    Examples
    --------
    >>> Weight(2).fit_transform([[1.0, 3.0]]).tolist()
    [[2.0, 6.0]]
    """

    weight: NonNegative = 1.0

    def fit(self, X: Any, y: Any = None) -> Self:
        check_attributes(self)
        _base.training_input(self, X)
        return self

    def transform(self, X: Any) -> Array:
        return self.weight * _base.fitted_input(self, X)
