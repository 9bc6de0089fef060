"""The step that makes one range of gamma suit every feature."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from fer_bench.core.arrays import Array
from fer_bench.estimators import _base


class UnitVariance(TransformerMixin, BaseEstimator):
    """Centre the features and divide them all by one number, so that their variances sum to 1."""

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=_base.FLOATS)
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        self.scale_ = float(np.sqrt(X.var(axis=0, dtype=np.float64).sum())) or 1.0
        return self

    def transform(self, X: Any) -> Array:
        centred = _base.fitted_input(self, X) - self.mean_
        centred /= self.scale_
        return centred
