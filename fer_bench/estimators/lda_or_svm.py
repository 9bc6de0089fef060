"""One classifier for small and large sets: the search chooses between two, inside the fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Positive, check_attributes
from fer_bench.core.traits import ClassifierTraits
from fer_bench.estimators import _base
from fer_bench.estimators.lda import Shrinkage, ShrinkageLDA
from fer_bench.estimators.svm import KernelSVM, kernel_bytes, warm_up


@ClassifierTraits(writes_to_input=False, shares_fit=True, kernel_bytes=kernel_bytes, warm_up=warm_up)
@dataclass(eq=False, repr=False)
class LDAOrSVM(ClassifierMixin, BaseEstimator):
    """Shrinkage LDA, which suits hundreds of posed faces, or an RBF SVM, which suits thousands of wild ones.

    Parameters
    ----------
    method : which of the two it is. Tune it, and the other's parameters cost nothing.
    shrinkage : that of `ShrinkageLDA`.
    C, gamma, cache_size : those of `KernelSVM`.

    Examples
    --------
    >>> SearchCV(LDAOrSVM(), {"method": ["lda", "svm"], "gamma": [0.5, 1]}).fit(X, y)  # doctest: +SKIP
    """

    path_parameter = "C"

    method: Literal["lda", "svm"] = "lda"
    shrinkage: Shrinkage = 0.5
    C: Positive = 1.0
    gamma: Positive | Literal["scale"] = "scale"
    cache_size: Annotated[float, Field(ge=0.01, le=65536)] = 1024

    def fit(self, X: Any, y: Any) -> Self:
        return self.fit_sharing(X, y, _base.remember_nothing)

    def fit_sharing(self, X: Any, y: Any, remember: _base.Remember) -> Self:
        self.chosen_ = self._chosen().fit_sharing(*_base.labelled_input(self, X, y), remember)
        self.classes_ = self.chosen_.classes_
        return self

    def predict(self, X: Any) -> Array:
        rows = _base.fitted_input(self, X)
        return self.chosen_.predict(rows)

    def decision_function(self, X: Any) -> Array:
        rows = _base.fitted_input(self, X)
        return self.chosen_.decision_function(rows)

    def margins(self, X: Any) -> Array:
        """(len(X), classes): scores that show how sure a win is, as the SVM's votes do not."""
        rows = _base.fitted_input(self, X)
        return self.chosen_.margins(rows) if self.method == "svm" else self.chosen_._outputs(rows)

    def predict_path(
        self,
        X: Array,
        y: Array,
        X_test: Array,
        values: Sequence[float],
        remember: _base.Remember = _base.remember_nothing,
    ) -> Array:
        """Predictions (len(values), len(X_test)) for each C."""
        check_attributes(self)
        if self.method == "svm":
            return self._chosen().predict_path(X, y, X_test, values, remember)
        return np.repeat(self._chosen().predict_path(X, y, X_test, [self.shrinkage], remember), len(values), axis=0)

    def unused_parameters(self) -> tuple[str, ...]:
        return ("shrinkage",) if self.method == "svm" else ("C", "gamma", "cache_size")

    def _chosen(self) -> ShrinkageLDA | KernelSVM:
        if self.method == "svm":
            return KernelSVM(self.C, self.gamma, cache_size=self.cache_size)
        return ShrinkageLDA(self.shrinkage)
