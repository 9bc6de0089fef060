"""The back-propagation network."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import check_random_state

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, NonNegative
from fer_bench.core.traits import ClassifierTraits
from fer_bench.estimators import _base
from fer_bench.estimators.solvers import scg


@ClassifierTraits(writes_to_input=False)
@dataclass(eq=False, repr=False)
class BPNetwork(_base.ScoringClassifier):
    """One hidden layer, trained by scaled conjugate gradient until the mean squared error is at `goal`.

    Outputs are linear: one per class, or a single one for two classes.

    Parameters
    ----------
    hidden : int
        Hidden units.
    activation : {"tanh", "sigmoid"}
    goal : float
        The mean squared error at which training stops.
    max_iter : int
        The most steps that it takes.
    random_state : int, RandomState or None
        Seeds the first weights.

    Examples
    --------
    >>> corners = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> BPNetwork(hidden=8, random_state=0).fit(corners, [0, 1, 1, 0]).predict(corners).tolist()
    [0, 1, 1, 0]
    """

    hidden: Count = 100
    activation: Literal["tanh", "sigmoid"] = "tanh"
    goal: NonNegative = 1e-3
    max_iter: Count = 300
    random_state: _base.RandomState = None

    def fit(self, X: Any, y: Any) -> Self:
        X, y = _base.labelled_input(self, X, y)
        self.classes_, targets = _base.one_hot(y)
        targets = targets[:, 1:] if len(self.classes_) == 2 else targets
        generator = check_random_state(self.random_state)
        # Small first weights keep what training does not touch from adding noise to new inputs.
        spread = 0.3 / (np.sqrt(np.square(X, dtype=np.float64).sum(axis=1).mean()) or 1)
        layers = [
            generator.normal(0, spread, (X.shape[1], self.hidden)),
            np.zeros(self.hidden),
            generator.normal(0, 0.3 / np.sqrt(self.hidden), (self.hidden, targets.shape[1])),
            targets.mean(axis=0),
        ]
        shapes = [layer.shape for layer in layers]

        def objective(weights: Array) -> tuple[float, Array]:
            error, gradients = error_and_gradients(scg.unflattened(weights, shapes), X, targets, self.activation)
            return error, scg.flattened(*gradients)

        weights, self.error_, self.n_iter_ = scg.minimise(objective, scg.flattened(*layers), self.goal, self.max_iter)
        self.layers_ = scg.unflattened(weights, shapes)
        return self

    def _outputs(self, X: Array) -> Array:
        outputs = forward(self.layers_, X, self.activation)[1]
        # With two classes, the second wins where the single output is above one half.
        return np.insert(outputs, 0, 0.5, axis=1) if len(self.classes_) == 2 else outputs


def error_and_gradients(layers: list[Array], X: Array, targets: Array, activation: str) -> tuple[float, list[Array]]:
    """`layers` are the hidden weights and biases, then the output weights and biases."""
    hidden, outputs = forward(layers, X, activation)
    misses = outputs - targets
    # The error's derivatives by each layer's weighted sums.
    by_output = misses * (2 / misses.size)
    by_hidden = (by_output @ layers[2].T) * (1 - hidden**2 if activation == "tanh" else hidden * (1 - hidden))
    gradients = [X.T @ by_hidden, by_hidden.sum(axis=0), hidden.T @ by_output, by_output.sum(axis=0)]
    return float(np.square(misses).mean()), gradients


def forward(layers: list[Array], X: Array, activation: str) -> tuple[Array, Array]:
    """The hidden layer's values, and the outputs."""
    hidden = _base.activated(X @ layers[0] + layers[1], activation)
    return hidden, hidden @ layers[2] + layers[3]
