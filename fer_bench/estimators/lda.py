"""Linear discriminant analysis with a shrunk covariance (Friedman, 1989), for features that outnumber the images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field
from scipy.special import log_softmax

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import check_attributes, checked_value
from fer_bench.core.traits import ClassifierTraits
from fer_bench.estimators import _base
from fer_bench.estimators.solvers.symmetric import Tridiagonal

Shrinkage: TypeAlias = Annotated[float, Field(gt=0, le=1)]

# Their weights are held together.
_SHRINKAGES_AT_ONCE = 8


class _Scatter(NamedTuple):
    """The classes' means, and the covariance that they share, which is `residuals.T @ residuals`."""

    classes: Array
    shares: Array
    centre: Array
    # (classes, features), from `centre`.
    means: Array
    # That covariance; or, if the features outnumber the images, `residuals @ residuals.T`.
    product: Tridiagonal
    # What `product` is solved for, in its own axes.
    targets: Array
    # (images, features), kept in the second case alone.
    residuals: Array | None

    @classmethod
    def of(cls, X: Array, y: Array) -> Self:
        classes, members = _base.one_hot(y)
        counts, centre = members.sum(axis=0), X.mean(axis=0, dtype=np.float64)
        residuals = X - centre
        means = members.T @ residuals / counts[:, None]
        for column, mean in zip(members.T, means, strict=True):
            residuals[column > 0] -= mean
        residuals /= np.sqrt(len(X))
        is_wide = X.shape[1] > len(X)
        product = Tridiagonal.of(residuals @ residuals.T if is_wide else residuals.T @ residuals)
        targets = product.rotated(residuals @ means.T if is_wide else means.T, back=True)
        return cls(classes, counts / len(X), centre, means, product, targets, residuals if is_wide else None)

    def discriminants(self, shrinkages: Sequence[float], equal_priors: bool) -> tuple[Array, Array]:
        """Weights (shrinkages, classes, features) and offsets (shrinkages, classes)."""
        kept = 1 - np.array(shrinkages, float)
        # With one image a class there is no scatter, and the nearest mean wins.
        ridges = np.array(shrinkages) * (self.product.diagonal.sum() / len(self.centre) or 1)
        solved = [self.product.solve(self.targets, *each) for each in zip(kept, ridges, strict=True)]
        rows, shape = self.product.rotated(np.hstack(solved)).T, (len(kept), *self.means.shape)
        if self.residuals is None:
            weights = rows.reshape(shape)
        else:
            # Woodbury's identity for the shrunk covariance's inverse.
            weights = self.means - kept[:, None, None] * (rows @ self.residuals).reshape(shape)
            weights /= ridges[:, None, None]
        offsets = -(weights * (self.means / 2 + self.centre)).sum(axis=2)
        return weights, offsets if equal_priors else offsets + np.log(self.shares)


@ClassifierTraits(writes_to_input=False, shares_fit=True)
@dataclass(eq=False, repr=False)
class ShrinkageLDA(_base.ScoringClassifier):
    """Linear discriminant analysis with a shrunk covariance, which suits small sets with many features.

    It predicts as scikit-learn's `LinearDiscriminantAnalysis(solver="lsqr")` does, but its time grows only
    linearly with the features once they outnumber the images, and one decomposition serves every shrinkage.

    Parameters
    ----------
    shrinkage : the share of the within-class covariance that is replaced by its mean variance in all directions.
    equal_priors : whether the classes are taken to be equally likely, however many images each has.

    Examples
    --------
    >>> ShrinkageLDA(shrinkage=0.3).fit([[0.0], [1.0], [5.0], [6.0]], ["a", "a", "b", "b"]).predict([[4.0]]).tolist()
    ['b']
    """

    path_parameter = "shrinkage"

    shrinkage: Shrinkage = 0.5
    equal_priors: bool = False

    def fit(self, X: Any, y: Any) -> Self:
        return self.fit_sharing(X, y, _base.remember_nothing)

    def fit_sharing(self, X: Any, y: Any, remember: _base.Remember) -> Self:
        X, y = _base.labelled_input(self, X, y)
        scatter = remember("scatter", lambda: _Scatter.of(X, y))
        self.classes_ = scatter.classes
        (self.weights_,), (self.offsets_,) = scatter.discriminants([self.shrinkage], self.equal_priors)
        return self

    def _outputs(self, X: Array) -> Array:
        """Log posteriors, which unlike the discriminants can be compared from image to image, as an ROC does."""
        return log_softmax(X @ self.weights_.T + self.offsets_, axis=1)

    def predict_path(
        self,
        X: Array,
        y: Array,
        X_test: Array,
        values: Sequence[float],
        remember: _base.Remember = _base.remember_nothing,
    ) -> Array:
        """Predictions (len(values), len(X_test)) for each shrinkage."""
        check_attributes(self)
        scatter = remember("scatter", lambda: _Scatter.of(X, y))
        shrinkages = [checked_value(ShrinkageLDA, "shrinkage", value) for value in values]
        winners = []
        for start in range(0, len(values), _SHRINKAGES_AT_ONCE):
            found = scatter.discriminants(shrinkages[start : start + _SHRINKAGES_AT_ONCE], self.equal_priors)
            winners += [(X_test @ weights.T + offsets).argmax(axis=1) for weights, offsets in zip(*found, strict=True)]
        return scatter.classes[np.array(winners)]
