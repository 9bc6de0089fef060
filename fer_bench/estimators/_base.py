"""What the estimators share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Positive, check_attributes

FLOATS = [np.float64, np.float32]

ClassWeight: TypeAlias = Literal["balanced"] | dict[Any, Positive] | None
RandomState: TypeAlias = int | np.random.RandomState | None
# remember(name, compute) returns compute(), or its earlier result for the same fold and the same input.
Remember: TypeAlias = Callable[[str, Callable[[], Any]], Any]


def remember_nothing(name: str, compute: Callable[[], Any]) -> Any:
    return compute()


def labelled_input(estimator: Any, X: Any, y: Any) -> tuple[Array, Array]:
    check_attributes(estimator)
    if _is_clean(estimator, X) and type(y) is np.ndarray and y.shape == X.shape[:1] and y.dtype.kind in "iu":
        return training_input(estimator, X), y
    X, y = validate_data(estimator, X, y, dtype=FLOATS)
    check_classification_targets(y)
    return X, y


def training_input(estimator: Any, X: Any, least_rows: int = 1) -> Array:
    if not _is_clean(estimator, X) or len(X) < least_rows:
        return validate_data(estimator, X, dtype=FLOATS, ensure_min_samples=least_rows)
    estimator.n_features_in_ = X.shape[1]
    return X


def fitted_input(estimator: Any, X: Any) -> Array:
    check_is_fitted(estimator)
    if _is_clean(estimator, X) and X.shape[1] == getattr(estimator, "n_features_in_", None):
        return X
    return validate_data(estimator, X, dtype=FLOATS, reset=False)


def checked_table(X: Any) -> Array:
    return X if _is_clean(None, X) else check_array(X, dtype=FLOATS)


def _is_clean(estimator: Any, X: Any) -> bool:
    """Whether scikit-learn's checks would pass it on as it is. On a small table they take longer than the fit."""
    is_table = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in FLOATS
    with np.errstate(all="ignore"):
        return is_table and not hasattr(estimator, "feature_names_in_") and bool(np.isfinite(X.sum()))


def encode_labels(y: Array) -> tuple[Array, Array]:
    """The sorted classes, and each label's position among them."""
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("the training data has only 1 class; at least 2 are needed")
    return classes, codes


def one_hot(y: Array) -> tuple[Array, Array]:
    classes, codes = encode_labels(y)
    return classes, np.eye(len(classes))[codes]


def activated(values: Array, activation: str) -> Array:
    """relu, tanh or sigmoid, in place."""
    if activation == "relu":
        return np.maximum(values, 0, out=values)
    if activation == "tanh":
        return np.tanh(values, out=values)
    with np.errstate(over="ignore"):
        np.exp(np.negative(values, out=values), out=values)
    values += 1
    return np.reciprocal(values, out=values)


def class_weights(class_weight: ClassWeight, classes: Array, y: Array) -> Array:
    if class_weight is None:
        return np.ones(len(classes))
    return compute_class_weight(class_weight, classes=classes, y=y)


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """Predicts the class with the highest output."""

    @abstractmethod
    def _outputs(self, X: Array) -> Array:
        """(len(X), classes)."""

    def decision_function(self, X: Any) -> Array:
        """In scikit-learn's form, where two classes share one column."""
        outputs = self._outputs(fitted_input(self, X))
        return outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs

    def predict(self, X: Any) -> Array:
        winners = self._outputs(fitted_input(self, X)).argmax(axis=1)
        return self.classes_[winners]


class SupervisedTransformer(TransformerMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
