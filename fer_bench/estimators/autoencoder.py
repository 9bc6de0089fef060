"""The autoencoder that joins GAAES-Net's channels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction, Positive, check_attributes
from fer_bench.core.traits import ReducerTraits
from fer_bench.estimators import _base
from fer_bench.estimators.bp import error_and_gradients, forward
from fer_bench.estimators.pca import ExactPCA

# The spread of the hidden units' inputs at the start. The sigmoid is nearly straight that close to 0.
_FIRST_SPREAD = 0.5


@ReducerTraits(writes_to_input=False, gives="vector")
@dataclass(eq=False, repr=False)
class Autoencoder(TransformerMixin, BaseEstimator):
    """A sigmoid encoder with a linear decoder, started on the principal axes and trained by gradient descent.

    Each input column is first brought to variance 1. From a random start the code would span the same axes,
    but in a skewed mixture, which distorts the distances that a classifier reads.

    Parameters
    ----------
    n_components : int or float
        The code's width, or a fraction: as many units as PCA needs for that much of the variance.
    epochs : int
        Passes over the training data.
    learning_rate : float
        The step along the gradient of a sample's squared error. An epoch that raises the error is undone,
        and the rate is halved.
    batch_size : int or None
        Samples a step. None takes them all, so that small and large sets get equally many steps.
    random_state : int, RandomState or None
        Shuffles the batches.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 8))
    >>> Autoencoder(3).fit_transform(X).shape
    (50, 3)
    """

    n_components: Count | Fraction = 0.85
    epochs: Count = 25
    learning_rate: Positive = 0.01
    batch_size: Count | None = None
    random_state: _base.RandomState = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the encoder. `error_` is then the mean squared error of the rebuilt, standardised inputs."""
        check_attributes(self)
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        scaler = StandardScaler().fit(X)
        self.mean_, self.scale_ = scaler.mean_, scaler.scale_
        inputs = scaler.transform(X)

        layers = _principal_start(ExactPCA(self.n_components).fit(inputs))
        generator, rate = check_random_state(self.random_state), self.learning_rate
        self.error_ = _error(layers, inputs)
        for _ in range(self.epochs):
            moved = layers
            for batch in self._batches(inputs, generator):
                moved = _stepped(moved, batch, rate)
            if (error := _error(moved, inputs)) <= self.error_:
                layers, self.error_ = moved, error
            else:
                rate /= 2
        self.weights_, self.biases_ = layers[:2]
        return self

    def transform(self, X: Any) -> Array:
        """The code, (len(X), width), between 0 and 1."""
        inputs = (_base.fitted_input(self, X) - self.mean_) / self.scale_
        return _base.activated(inputs @ self.weights_ + self.biases_, "sigmoid")

    def _batches(self, inputs: Array, generator: np.random.RandomState) -> list[Array]:
        if self.batch_size is None:
            return [inputs]
        return np.split(generator.permutation(inputs), range(self.batch_size, len(inputs), self.batch_size))


def _principal_start(pca: ExactPCA) -> list[Array]:
    """The encoder's weights and biases, then the decoder's, of a network that does nearly what `pca` does."""
    gain = _FIRST_SPREAD / np.sqrt(pca.explained_variance_.mean())
    # Near 0 the sigmoid is 1/2 + x/4, which the decoder undoes.
    decoder = pca.components_ * 4 / gain
    return [pca.components_.T * gain, np.zeros(len(decoder)), decoder, -decoder.sum(axis=0) / 2]


@np.errstate(over="ignore", invalid="ignore")
def _stepped(layers: list[Array], batch: Array, rate: float) -> list[Array]:
    # The gradients are those of the mean over the columns, and the rate is for their sum.
    gradients = error_and_gradients(layers, batch, batch, "sigmoid")[1]
    return [layer - rate * batch.shape[1] * gradient for layer, gradient in zip(layers, gradients, strict=True)]


@np.errstate(over="ignore", invalid="ignore")
def _error(layers: list[Array], inputs: Array) -> float:
    return float(np.square(forward(layers, inputs, "sigmoid")[1] - inputs).mean())
