"""The support vector classifier. Its solver is imported on use, so that commands which fit nothing skip numba."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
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
    from fer_bench.estimators.solvers.decisions import Votes
    from fer_bench.estimators.solvers.one_vs_one import Problem, Solution

# The most values in one temporary array of coefficients or of test kernel rows.
_CHUNK_VALUES = 2**23
# A table of up to this many multiplications is made in float64, which then costs little and serves any gamma.
_FEW_PRODUCTS = 2**30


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
        mean, points = X.mean(axis=0, dtype=np.float64), np.empty(X.shape, np.float32)
        order, stride = np.argsort(codes, kind="stable"), max(1, _CHUNK_VALUES // X.shape[1])
        for start in range(0, len(X), stride):
            points[start : start + stride] = X[order[start : start + stride]] - mean
        # Of all values together, as `SVC` takes it.
        variance = np.einsum("ij,ij->", points, points, dtype=np.float64) / points.size + mean.var()
        return cls(classes, np.r_[0, np.cumsum(np.bincount(codes))], mean, points, float(variance))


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
        solution = self._solve(data, y, np.array([float(self.C)]), remember)
        support, self.starts_, solution = solution.of_support(data.starts)
        self.classes_, self.mean_, self.gamma_ = data.classes, data.mean, self._gamma(data)
        self.points_, self.intercepts_ = data.points[support], solution.intercepts
        # (points, 1, classes - 1), as stored models have them.
        self.coefficients_ = np.ascontiguousarray(solution.coefficients.T)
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
        from fer_bench.estimators.solvers.decisions import winners

        data = remember("sorted points", lambda: _SortedPoints.of(X, y))

        def classify(Cs: Array) -> Array:
            solution, points, starts, keep = self._solve(data, y, Cs, remember), data.points, data.starts, remember
            if len(points) * max(len(points), len(X_test)) > self._table_values():
                # The test table is not kept for other gammas, and so it needs only this solution's points.
                support, starts, solution = solution.of_support(starts)
                points, keep = points[support], _base.remember_nothing
            kernels = self._test_kernels(X_test, data.mean, points, self._gamma(data), solution.intercepts.size, keep)
            return np.hstack([winners(kernel, starts, solution) for kernel in kernels])

        return self._along_path(data, values, classify)

    def predict_path_from_tables(
        self, train: Array, y: Array, test: Array, values: Sequence[float], width: int
    ) -> Array:
        """`predict_path` for rows of that `width`, scaled to unit variance, for which it `holds_tables`.

        The tables are as in `solvers.kernels`. Both have a row for each training point, and those are sorted by class.
        """
        from fer_bench.estimators.solvers import decisions, kernels, one_vs_one

        classes, sizes = np.unique(y, return_counts=True)
        data = _SortedPoints(classes, np.r_[0, np.cumsum(sizes)], np.zeros(width), np.empty((0, width)), 1 / width)

        def classify(Cs: Array) -> Array:
            solution = _checked(*one_vs_one.solve_from_table(train, self._problem(data, y, Cs)))
            return decisions.winners(kernels.from_table(test, self._gamma(data)), data.starts, solution)

        return self._along_path(data, values, classify)

    def holds_tables(self, points: int, test_rows: int) -> bool:
        """Whether it would solve from one table of all the points, and predict from another."""
        return points**2 <= self._table_values() and points * test_rows <= _CHUNK_VALUES

    def unused_parameters(self) -> tuple[str, ...]:
        return ("gamma",) if self.kernel == "linear" else ()

    def _along_path(self, data: _SortedPoints, values: Sequence[float], classify: Callable[[Array], Array]) -> Array:
        """`classify` gives the class numbers for rising Cs, of which it gets as many at once as memory allows."""
        check_attributes(self)
        Cs = np.array(sorted(set(values)), np.float64)
        if not (np.isfinite(Cs).all() and Cs[0] > 0):
            raise ValueError("C must be a positive number")
        stride = max(1, _CHUNK_VALUES // (data.starts[-1] * len(data.classes)))
        numbers = np.concatenate([classify(Cs[start : start + stride]) for start in range(0, len(Cs), stride)])
        return data.classes[numbers[Cs.searchsorted(values)]]

    def _gamma(self, data: _SortedPoints) -> float:
        from fer_bench.estimators.solvers.kernels import LINEAR

        if self.kernel == "linear":
            return LINEAR
        if self.gamma == "scale":
            return 1 / (len(data.mean) * data.variance) if data.variance else 1.0
        return 1 / len(data.mean) if self.gamma == "auto" else float(self.gamma)

    def _max_values(self) -> int:
        return int(self.cache_size * 2**20 / 4)

    def _table_values(self) -> int:
        return self._max_values() // 8

    def _problem(self, data: _SortedPoints, y: Array, Cs: Array) -> "Problem":
        from fer_bench.estimators.solvers.one_vs_one import Problem

        weights = _base.class_weights(self.class_weight, data.classes, y)
        return Problem(data.starts, weights, self._gamma(data), Cs, float(self.tol))

    def _solve(self, data: _SortedPoints, y: Array, Cs: Array, remember: _base.Remember) -> "Solution":
        from fer_bench.estimators.solvers import kernels, one_vs_one

        problem, points = self._problem(data, y, Cs), data.points
        if not self.holds_tables(len(points), 0):
            return _checked(*one_vs_one.solve_from_points(points, problem, self._max_values()))
        precision, linear = _precision(points, len(points), problem.gamma), self.kernel == "linear"
        name = f"{self.kernel} table from {precision.__name__}"
        table = remember(name, lambda: kernels.table(points, points, linear, precision))
        return _checked(*one_vs_one.solve_from_table(table, problem))

    def _test_kernels(
        self, X: Array, mean: Array, points: Array, gamma: float, decisions: int, remember: _base.Remember
    ) -> Iterator[Array]:
        """The kernel between the training points and `X`, in blocks of the rows of `X`."""
        from fer_bench.estimators.solvers import kernels

        stride = max(1, _CHUNK_VALUES // max(len(points), 2 * decisions))
        precision = _precision(points, len(X), gamma)

        def table(start: int) -> Array:
            return kernels.table(points, X[start : start + stride] - mean, self.kernel == "linear", precision)

        for start in range(0, len(X), stride):
            name = (
                f"{self.kernel} table from {precision.__name__} of test rows {start} to {min(start + stride, len(X))}"
            )
            yield kernels.from_table(remember(name, partial(table, start)), gamma)

    def _votes(self, X: Any) -> "Votes":
        from fer_bench.estimators.solvers.decisions import Votes, count_votes
        from fer_bench.estimators.solvers.one_vs_one import Solution

        X = _base.fitted_input(self, X)
        solution = Solution(np.ones(1), np.ascontiguousarray(self.coefficients_.T), self.intercepts_)
        kernels = self._test_kernels(
            X, self.mean_, self.points_, self.gamma_, self.intercepts_.size, _base.remember_nothing
        )
        parts = [count_votes(kernel, self.starts_, solution) for kernel in kernels]
        return Votes(*map(np.concatenate, zip(*parts, strict=True)))


def _precision(points: Array, other_rows: int, gamma: float) -> type:
    """That in which to make the table of `points` with so many rows."""
    from fer_bench.estimators.solvers.kernels import cheapest_precision

    return np.float64 if points.size * other_rows <= _FEW_PRODUCTS else cheapest_precision(points, gamma)


def _checked(solution: "Solution", converged: bool) -> "Solution":
    if not converged:
        message = "the SVM solver reached its step limit; scale the features or lower C"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return solution
