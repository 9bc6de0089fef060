"""The support vector classifier. Its solver is imported on use, so that commands which fit nothing skip numba."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Positive, check_attributes
from fer_bench.core.traits import ClassifierTraits
from fer_bench.estimators import _base

if TYPE_CHECKING:
    from fer_bench.estimators.solvers.one_vs_one import Votes

# The most values in one temporary array of coefficients or of test kernel rows.
_CHUNK_VALUES = 2**23


class _SortedPoints(NamedTuple):
    """Training points, centred (which keeps float32 kernels precise) and sorted by class."""

    classes: Array
    starts: Array
    mean: Array
    points: Array
    variance: float

    @classmethod
    def of(cls, X: Array, y: Array) -> Self:
        classes, codes = _base.encode_labels(y)
        points = X[np.argsort(codes, kind="stable")].astype(np.float64, copy=False)
        mean, variance = points.mean(axis=0), float(points.var())
        points -= mean
        return cls(classes, np.r_[0, np.cumsum(np.bincount(codes))], mean, points.astype(np.float32), variance)


@cache
def warm_up() -> None:
    """Compile or load the solver."""
    X, y = np.eye(4), np.arange(4) % 2
    KernelSVM().predict_path(X, y, X, [1.0])


def kernel_bytes(options: Mapping[str, Any], images: int) -> int:
    return int(min(4 * images**2, 2**20 * options.get("cache_size", 1024)))


@ClassifierTraits(writes_to_input=False, shares_fit=True, kernel_bytes=kernel_bytes, warm_up=warm_up)
@dataclass(eq=False, repr=False)
class KernelSVM(ClassifierMixin, BaseEstimator):
    """A one-vs-one SVM whose parameters mean what those of scikit-learn's `SVC` do. It scales nothing.

    Parameters
    ----------
    C : the cost of a training error.
    gamma : the RBF kernel's inverse squared width; "scale" and "auto" are as in `SVC`.
    kernel : the radial basis function (RBF), or linear.
    class_weight : None, or "balanced" to give every class the same total weight.
    tol : the solver's stopping tolerance.
    cache_size : bounds the kernel values held, in MiB. Within an eighth of it, one table of distances serves every
        class pair and every gamma. Past that, pairs are solved one at a time, and a pair that does not fit by itself is
        solved in working sets.

    Examples
    --------
    >>> KernelSVM(C=10).fit([[0.0], [1.0], [5.0], [6.0]], ["a", "a", "b", "b"]).predict([[4.0]]).tolist()
    ['b']
    """

    path_parameter = "C"

    C: Positive = 1.0
    gamma: Positive | Literal["scale", "auto"] = "scale"
    kernel: Literal["rbf", "linear"] = "rbf"
    class_weight: _base.ClassWeight = None
    tol: Positive = 1e-3
    cache_size: Annotated[float, Field(ge=0.01, le=65536)] = 1024

    def fit(self, X: Any, y: Any) -> Self:
        return self.fit_sharing(X, y, _base.remember_nothing)

    def fit_sharing(self, X: Any, y: Any, remember: _base.Remember) -> Self:
        X, y = _base.labelled_input(self, X, y)
        data = remember("sorted points", lambda: _SortedPoints.of(X, y))
        coefficients, self.intercepts_ = self._solve(data, y, np.array([float(self.C)]), remember)
        support = np.flatnonzero(coefficients.any(axis=(1, 2)))
        self.classes_, self.mean_, self.gamma_ = data.classes, data.mean, self._gamma(data)
        self.points_, self.coefficients_ = data.points[support], coefficients[support]
        self.starts_ = np.searchsorted(support, data.starts)
        return self

    def predict(self, X: Any) -> Array:
        votes = self._votes(X).votes
        return self.classes_[votes.argmax(axis=1)]

    def decision_function(self, X: Any) -> Array:
        """As `SVC`'s: the margin for two classes, else votes with the margins as a fraction."""
        votes, confidence, _ = self._votes(X)
        if len(self.classes_) == 2:
            return confidence[:, 1]
        return votes + confidence / (3 * (np.abs(confidence) + 1))

    def margins(self, X: Any) -> Array:
        """(len(X), classes): each class's margin over its strongest rival. Unlike votes, it shows how sure a win is."""
        return self._votes(X).least_margins

    def predict_path(
        self,
        X: Array,
        y: Array,
        X_test: Array,
        values: Sequence[float],
        remember: _base.Remember = _base.remember_nothing,
    ) -> Array:
        """Predictions (len(values), len(X_test)) for each C, solved in rising order from warm starts."""
        return self._path(remember("sorted points", lambda: _SortedPoints.of(X, y)), y, X_test, values, remember)

    def predict_path_from_tables(
        self, train: Array, y: Array, test: Array, values: Sequence[float], width: int
    ) -> Array:
        """`predict_path` for rows of that `width`, scaled to unit variance, for which it `holds_tables`.

        The tables are as in `solvers.kernels`, both against the training rows, which are sorted by class.
        """
        classes, sizes = np.unique(y, return_counts=True)
        # Only the number of points is read, since whatever is made from them is given.
        data = _SortedPoints(classes, np.r_[0, np.cumsum(sizes)], np.zeros(width), train, 1 / width)
        given = {f"{self.kernel} table": train, f"{self.kernel} test table": test}
        return self._path(data, y, test, values, lambda name, compute: given[name])

    def holds_tables(self, points: int, test_rows: int) -> bool:
        """Whether it would solve from one table of all the points, and predict from another."""
        return points**2 <= self._max_values() // 8 and points * test_rows <= _CHUNK_VALUES

    def _path(
        self, data: _SortedPoints, y: Array, X_test: Array, values: Sequence[float], remember: _base.Remember
    ) -> Array:
        from fer_bench.estimators.solvers import one_vs_one

        check_attributes(self)
        Cs, positions = np.unique(np.asarray(values, np.float64), return_inverse=True)
        if not (Cs[0] > 0 and np.isfinite(Cs[-1])):
            raise ValueError("C must be a positive number")
        gamma, stride = self._gamma(data), max(1, _CHUNK_VALUES // (len(y) * len(data.classes)))
        winners = []
        for start in range(0, len(Cs), stride):
            solution = self._solve(data, y, Cs[start : start + stride], remember)
            kernels = self._test_kernels(X_test, data.mean, data.points, gamma, solution[1].size, remember)
            winners.append(np.hstack([one_vs_one.winners(kernel, data.starts, *solution) for kernel in kernels]))
        return data.classes[np.concatenate(winners)[positions]]

    def unused_parameters(self) -> tuple[str, ...]:
        return ("gamma",) if self.kernel == "linear" else ()

    def _gamma(self, data: _SortedPoints) -> float:
        from fer_bench.estimators.solvers.kernels import LINEAR

        if self.kernel == "linear":
            return LINEAR
        if self.gamma == "scale":
            return 1 / (len(data.mean) * data.variance) if data.variance else 1.0
        return 1 / len(data.mean) if self.gamma == "auto" else float(self.gamma)

    def _max_values(self) -> int:
        return int(self.cache_size * 2**20 / 4)

    def _solve(self, data: _SortedPoints, y: Array, Cs: Array, remember: _base.Remember) -> tuple[Array, Array]:
        from fer_bench.estimators.solvers import kernels, one_vs_one

        weights = _base.class_weights(self.class_weight, data.classes, y)
        problem = (data.starts, weights, self._gamma(data), Cs, float(self.tol))
        if self.holds_tables(len(data.points), 0):
            linear = self.kernel == "linear"
            table = remember(f"{self.kernel} table", lambda: kernels.exact_table(data.points, data.points, linear))
            coefficients, intercepts, converged = one_vs_one.solve_from_table(table, *problem)
        else:
            coefficients, intercepts, converged = one_vs_one.solve_from_points(
                data.points, *problem, self._max_values()
            )
        if not converged:
            message = "the SVM solver reached its step limit; scale the features or lower C"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return coefficients, intercepts

    def _test_kernels(
        self, X: Array, mean: Array, points: Array, gamma: float, decisions: int, remember: _base.Remember
    ) -> Iterator[Array]:
        """The kernel between `X` and the training points, in blocks of rows."""
        from fer_bench.estimators.solvers import kernels

        stride, linear = max(1, _CHUNK_VALUES // max(len(points), 2 * decisions)), self.kernel == "linear"
        if len(X) <= stride:
            table = remember(f"{self.kernel} test table", lambda: kernels.exact_table(X - mean, points, linear))
            yield kernels.from_table(table, gamma)
            return
        points = kernels.cheapest_precision(points, gamma)
        for start in range(0, len(X), stride):
            yield kernels.kernel((X[start : start + stride] - mean).astype(points.dtype), points, gamma)

    def _votes(self, X: Any) -> "Votes":
        from fer_bench.estimators.solvers import one_vs_one

        X = _base.fitted_input(self, X)
        kernels = self._test_kernels(
            X, self.mean_, self.points_, self.gamma_, self.intercepts_.size, _base.remember_nothing
        )
        parts = [one_vs_one.count_votes(each, self.starts_, self.coefficients_, self.intercepts_) for each in kernels]
        return one_vs_one.Votes(*map(np.concatenate, zip(*parts, strict=True)))
