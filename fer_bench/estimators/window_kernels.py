"""The learned kernels that GAAES-Net is compared with. Inputs are the pixels of 48 x 48 faces."""

from typing import Any, Literal, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.utils import check_random_state
from sklearn.utils.extmath import randomized_svd

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count
from fer_bench.core.windows import CHANNELS, SIDE, WINDOWS
from fer_bench.estimators import _base, _scg

_KERNELS = 3
_DECAY = 1e-2


class WindowKernels(_base.SupervisedTransformer):
    """Three window-sized kernels a channel, and each window's response to them.

    `pca` kernels are the leading eigenvectors of the training windows. `softmax` kernels start at random
    and are trained through a softmax layer on the responses. Rows of another length are stretched to fit.
    """

    def __init__(
        self, learn: Literal["pca", "softmax"] = "pca", max_iter: Count = 50, random_state: _base.RandomState = None
    ) -> None:
        self.learn = learn
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = _base.labelled_input(self, X, y)
        windows, generator, self.n_iter_ = _windows(X), check_random_state(self.random_state), 1
        if self.learn == "pca":
            centred = (each - each.mean(axis=0) for each in windows)
            self.kernels_ = [randomized_svd(each, _KERNELS, random_state=generator)[2].T for each in centred]
            return self
        targets = _base.one_hot(y)[1]
        layers = [generator.normal(0, 0.1, (each.shape[1], _KERNELS)) for each in windows]
        layers += [generator.normal(0, 0.1, (_KERNELS * len(WINDOWS), targets.shape[1])), np.zeros(targets.shape[1])]
        shapes = [layer.shape for layer in layers]

        def objective(weights: Array) -> tuple[float, Array]:
            loss, gradients = loss_and_gradients(_scg.unflattened(weights, shapes), windows, targets)
            return loss + _DECAY / 2 * float(weights @ weights), _scg.flattened(*gradients) + _DECAY * weights

        weights, _, self.n_iter_ = _scg.minimise(objective, _scg.flattened(*layers), 0, self.max_iter)
        self.kernels_ = _scg.unflattened(weights, shapes)[: len(CHANNELS)]
        return self

    def transform(self, X: Any) -> Array:
        windows = _windows(_base.fitted_input(self, X))
        return _responses(windows, self.kernels_)


def loss_and_gradients(layers: list[Array], windows: list[Array], targets: Array) -> tuple[float, list[Array]]:
    """`layers` are each channel's kernels, then the softmax's weights and biases."""
    *kernels, weights, biases = layers
    responses = _responses(windows, kernels)
    log_chances = log_softmax(responses @ weights + biases, axis=1)
    blame = (np.exp(log_chances) - targets) / len(targets)
    ends = np.cumsum([_KERNELS * len(channel) for channel in CHANNELS])
    shares = np.split(blame @ weights.T, ends[:-1], axis=1)
    gradients = [each.T @ share.reshape(-1, _KERNELS) for each, share in zip(windows, shares, strict=True)]
    return -float((log_chances * targets).sum()) / len(targets), [*gradients, responses.T @ blame, blame.sum(axis=0)]


def _windows(X: Array) -> list[Array]:
    """For each channel, (faces x windows, pixels), divided by the window's side to even out the channels."""
    faces = X[:, np.arange(SIDE**2) * X.shape[1] // SIDE**2].reshape(-1, SIDE, SIDE).astype(np.float64)
    stacks = (np.stack([faces[:, *window] for window in channel], axis=1) for channel in CHANNELS)
    return [stack.reshape(-1, stack.shape[-1] ** 2) / stack.shape[-1] for stack in stacks]


def _responses(windows: list[Array], kernels: list[Array]) -> Array:
    faces = len(windows[-1])
    return np.hstack([(each @ kernel).reshape(faces, -1) for each, kernel in zip(windows, kernels, strict=True)])
