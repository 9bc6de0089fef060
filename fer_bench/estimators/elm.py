"""The extreme learning machine (Huang, Zhu and Siew, 2006)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lstsq, solve_triangular
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpocon, dpotrf
from sklearn.utils import check_random_state

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, NonNegative, Positive, check_attributes
from fer_bench.core.traits import ClassifierTraits
from fer_bench.estimators import _base

_BLOCK_ROWS = 4096
# Solving with a Gram matrix of this condition number still leaves five digits.
_WORST_CONDITION = 1e11


@ClassifierTraits(writes_to_input=False)
@dataclass(eq=False, repr=False)
class ELM(_base.ScoringClassifier):
    """A random hidden layer with output weights from least squares.

    Parameters
    ----------
    hidden : int
        Neurons. They are drawn one at a time, so a smaller net is a prefix of a larger one with the same seed.
    ridge : float
        The penalty on the output weights. 0 gives the published pseudo-inverse.
    activation : {"sigmoid", "tanh", "relu"}
    weight_scale : float
        The standard deviation of the input weights. The default suits features of unit total variance.
    random_state : int, RandomState or None
        Seeds the hidden layer.

    Examples
    --------
    >>> ELM(hidden=20, ridge=0, random_state=0).fit([[0], [1], [2]], ["a", "b", "a"]).predict([[1]]).tolist()
    ['b']
    """

    path_parameter = "hidden"

    hidden: Count = 500
    ridge: NonNegative = 1.0
    activation: Literal["sigmoid", "tanh", "relu"] = "sigmoid"
    weight_scale: Positive = 2.0
    random_state: _base.RandomState = None

    def fit(self, X: Any, y: Any) -> Self:
        X, y = _base.labelled_input(self, X, y)
        self.classes_, targets = _base.one_hot(y)
        self.neurons_ = self._draw_neurons(self.hidden, X.shape[1])
        if self.ridge:
            factor, moments = self._normal_equations(X, targets, self.neurons_)
            self.output_weights_ = cho_solve((factor, True), moments, check_finite=False)
        else:
            layer = np.concatenate([*self._layer(X, self.neurons_)])
            self.output_weights_ = next(_least_squares(layer, targets, [self.hidden]))
        return self

    def predict_path(
        self,
        X: Array,
        y: Array,
        X_test: Array,
        values: Sequence[int],
        remember: _base.Remember = _base.remember_nothing,
    ) -> Array:
        """Predictions (len(values), len(X_test)) for each hidden size, from one hidden layer."""
        check_attributes(self)
        sizes, positions = np.unique(np.asarray(values, np.intp), return_inverse=True)
        if sizes[0] < 1:
            raise ValueError("hidden must be at least 1")
        classes, targets = remember("targets", lambda: _base.one_hot(y))
        neurons = self._draw_neurons(sizes[-1], X.shape[1])
        if self.ridge:
            winners = self._ridge_path(X, targets, X_test, neurons, sizes)
        else:
            layer = np.concatenate([*self._layer(X, neurons)])
            weights = list(_least_squares(layer, targets, sizes))
            blocks = self._layer(X_test, neurons)
            winners = ([(block[:, : len(each)] @ each).argmax(axis=1) for each in weights] for block in blocks)
        return classes[np.concatenate([*winners], axis=1)[positions]]

    def _ridge_path(self, X: Array, targets: Array, X_test: Array, neurons: Array, sizes: Array) -> Iterator[Any]:
        """(sizes, rows) winners for each block of test rows.

        With H'H + ridge I = LL', outputs are (L⁻¹h)·(L⁻¹H'T). A leading block of L is the factor of the
        leading block, so each further neuron only adds a term to that sum.
        """
        factor, moments = self._normal_equations(X, targets, neurons)
        halves = solve_triangular(factor, moments, lower=True, check_finite=False)
        for block in self._layer(X_test, neurons):
            whitened = solve_triangular(factor, block.T, lower=True, overwrite_b=True, check_finite=False)
            terms = (whitened[start:stop].T @ halves[start:stop] for start, stop in pairwise([0, *sizes]))
            yield [outputs.argmax(axis=1) for outputs in accumulate(terms)]

    def _draw_neurons(self, count: int, inputs: int) -> Array:
        """(count, inputs + 1): each neuron's weights, then its bias."""
        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        neurons = generator.standard_normal((count, inputs + 1))
        neurons[:, :-1] *= self.weight_scale
        return neurons

    def _layer(self, X: Array, neurons: Array) -> Iterator[Array]:
        """The hidden layer's output, in blocks of rows."""
        for start in range(0, len(X), _BLOCK_ROWS):
            block = X[start : start + _BLOCK_ROWS] @ neurons[:, :-1].T
            block += neurons[:, -1]
            yield _base.activated(block, self.activation)

    def _normal_equations(self, X: Array, targets: Array, neurons: Array) -> tuple[Array, Array]:
        """The lower Cholesky factor of H'H + ridge I, and H' targets."""
        gram, moments = np.zeros((len(neurons), len(neurons)), order="F"), np.zeros((len(neurons), targets.shape[1]))
        np.fill_diagonal(gram, self.ridge)
        for number, block in enumerate(self._layer(X, neurons)):
            gram = dsyrk(1.0, block.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
            moments += block.T @ targets[number * _BLOCK_ROWS :][: len(block)]
        return cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)[0], moments

    def _outputs(self, X: Array) -> Array:
        return np.concatenate([block @ self.output_weights_ for block in self._layer(X, self.neurons_)])


def _least_squares(layer: Array, targets: Array, sizes: Iterable[int]) -> Iterator[Array]:
    """pinv(layer[:, :size]) @ targets for each of the rising sizes.

    The smaller Gram matrix gives that many times quicker than a singular value decomposition, where it is safe.
    """
    between_rows: Array | float = 0.0
    summed = 0
    for size in sizes:
        part = layer[:, :size]
        if size < len(layer):
            weights = _solution(part.T @ part, part.T @ targets)
        else:
            added = layer[:, summed:size]
            between_rows, summed = added @ added.T + between_rows, size
            mixture = _solution(between_rows, targets)
            weights = None if mixture is None else part.T @ mixture
        if weights is None:
            weights = lstsq(part, targets, cond=max(part.shape) * np.finfo(float).eps, check_finite=False)[0]
        yield weights


def _solution(gram: Array, right: Array) -> Array | None:
    """gram⁻¹ right, or None if `gram` is nearly singular."""
    factor, failed = dpotrf(gram)
    if failed or dpocon(factor, np.linalg.norm(gram, 1))[0] < 1 / _WORST_CONDITION:
        return None
    return cho_solve((factor, False), right, check_finite=False)
