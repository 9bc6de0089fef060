"""The autoencoder that joins GAAES-Net's channels."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction, Positive, check_attributes
from fer_bench.estimators import _base
from fer_bench.estimators.bp import error_and_gradients
from fer_bench.estimators.pca import ExactPCA


class Autoencoder(TransformerMixin, BaseEstimator):
    """A sigmoid encoder with a linear decoder, trained by Adam on minibatches.

    `n_components` is the code's width, or a fraction: as many units as PCA needs for that much variance.
    """

    def __init__(
        self,
        n_components: Count | Fraction = 0.85,
        epochs: Count = 25,
        learning_rate: Positive = 0.01,
        batch_size: Count = 64,
        random_state: _base.RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        check_attributes(self)
        X = validate_data(self, X, dtype=_base.FLOATS, ensure_min_samples=2)
        self.mean_, self.scale_ = X.mean(axis=0), float(np.sqrt(X.var(axis=0).mean())) or 1.0
        inputs = ((X - self.mean_) / self.scale_).astype(np.float32)
        width = int(self.n_components) or ExactPCA(self.n_components).fit(X).n_components_
        generator, glorot = check_random_state(self.random_state), np.sqrt(6 / (X.shape[1] + width))
        encoder, decoder = generator.uniform(-glorot, glorot, (2, X.shape[1], width))
        layers = [
            each.astype(np.float32, order="C") for each in (encoder, np.zeros(width), decoder.T, np.zeros(X.shape[1]))
        ]

        moments, steps = [np.zeros((2, *layer.shape), np.float32) for layer in layers], 0
        for _ in range(self.epochs):
            for batch in np.split(generator.permutation(len(X)), range(self.batch_size, len(X), self.batch_size)):
                steps += 1
                rate = self.learning_rate * (1 - 0.999**steps) ** 0.5 / (1 - 0.9**steps)
                gradients = error_and_gradients(layers, inputs[batch], inputs[batch], "sigmoid")[1]
                for layer, gradient, (mean, square) in zip(layers, gradients, moments, strict=True):
                    mean += 0.1 * (gradient - mean)
                    square += 0.001 * (gradient * gradient - square)
                    layer -= rate * mean / (np.sqrt(square) + 1e-8)
        self.weights_, self.biases_ = layers[0].astype(np.float64), layers[1].astype(np.float64)
        self.error_ = error_and_gradients(layers, inputs, inputs, "sigmoid")[0]
        return self

    def transform(self, X: Any) -> Array:
        inputs = (_base.fitted_input(self, X) - self.mean_) / self.scale_
        return _base.activated(inputs @ self.weights_ + self.biases_, "sigmoid")
