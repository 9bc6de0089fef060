"""The learned kernels that GAAES-Net is compared with. Inputs are the pixels of 48 x 48 faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.utils import check_random_state
from sklearn.utils.extmath import randomized_svd

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count
from fer_bench.core.traits import ReducerTraits
from fer_bench.core.windows import CHANNELS, SIDE, WINDOWS
from fer_bench.estimators import _base
from fer_bench.estimators.solvers import scg

_KERNELS = 3
_DECAY = 1e-3
_FIRST_SPREAD = 0.1

# For each channel, (windows, pixels of a window): where those pixels are in a face's row.
_PIXELS = [
    np.array([np.arange(SIDE**2).reshape(SIDE, SIDE)[window].ravel() for window in channel]) for channel in CHANNELS
]


@ReducerTraits(writes_to_input=False, takes="face image", gives="windows")
@dataclass(eq=False, repr=False)
class WindowKernels(_base.SupervisedTransformer):
    """Three window-sized kernels a channel, and each window's response to them.

    Parameters
    ----------
    learn : {"pca", "softmax"}
        `pca` kernels are the leading eigenvectors of the training windows. `softmax` kernels start at random
        and are trained through a softmax layer on the responses.
    max_iter : int
        Steps of scaled conjugate gradient, for `softmax`.
    random_state : int, RandomState or None
        Seeds the first weights, or the search for eigenvectors.

    Examples
    --------
    >>> faces = np.random.default_rng(0).normal(size=(6, 48 * 48))
    >>> WindowKernels().fit_transform(faces, [0, 1] * 3).shape
    (6, 123)
    """

    learn: Literal["pca", "softmax"] = "pca"
    max_iter: Count = 50
    random_state: _base.RandomState = None

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `kernels_`: for each channel, (pixels of a window, 3)."""
        X, y = _base.labelled_input(self, X, y)
        if X.shape[1] != SIDE**2:
            raise ValueError(f"window kernels need the pixels of {SIDE} x {SIDE} faces, not rows of {X.shape[1]}")
        generator = check_random_state(self.random_state)
        if self.learn == "pca":
            self.kernels_, self.n_iter_ = [_principal_kernels(X, pixels, generator) for pixels in _PIXELS], 1
        else:
            self.kernels_, self.n_iter_ = _trained_kernels(X, _base.one_hot(y)[1], self.max_iter, generator)
        return self

    def transform(self, X: Any) -> Array:
        """(len(X), 123): three responses for each of the 41 windows."""
        return _base.fitted_input(self, X) @ _placed(self.kernels_)


def _principal_kernels(X: Array, pixels: Array, generator: np.random.RandomState) -> Array:
    windows = np.take(X, pixels, axis=1).reshape(-1, pixels.shape[1])
    windows -= windows.mean(axis=0)
    return randomized_svd(windows, _KERNELS, random_state=generator)[2].T


def _trained_kernels(
    X: Array, targets: Array, max_iter: int, generator: np.random.RandomState
) -> tuple[list[Array], int]:
    """The kernels, and the iterations that they took."""
    # What all faces share only shifts the softmax's biases, and would slow the descent.
    X = X - X.mean(axis=0, dtype=np.float64)
    shapes = [(pixels.shape[1], _KERNELS) for pixels in _PIXELS]
    shapes += [(_KERNELS * len(WINDOWS), targets.shape[1]), (1, targets.shape[1])]

    def objective(weights: Array) -> tuple[float, Array]:
        loss, gradients = loss_and_gradients(scg.unflattened(weights, shapes), X, targets)
        return loss + _DECAY / 2 * float(weights @ weights), scg.flattened(*gradients) + _DECAY * weights

    start = generator.normal(0, _FIRST_SPREAD, sum(rows * columns for rows, columns in shapes))
    weights, _, iterations = scg.minimise(objective, start, 0, max_iter)
    return scg.unflattened(weights, shapes)[: len(CHANNELS)], iterations


def loss_and_gradients(layers: list[Array], X: Array, targets: Array) -> tuple[float, list[Array]]:
    """The cross-entropy. `layers` are each channel's kernels, then the softmax's weights and biases."""
    *kernels, weights, biases = layers
    # Both layers are linear, so they are multiplied together before the faces go through them.
    placed = _placed(kernels)
    log_chances = log_softmax(X @ (placed @ weights) + biases, axis=1)
    by_output = (np.exp(log_chances) - targets) / len(targets)
    by_pixel = (by_output.T @ X).T
    gradients = [*_gathered(by_pixel @ weights.T), placed.T @ by_pixel, by_output.sum(axis=0)]
    return -float((log_chances * targets).sum()) / len(targets), gradients


def _placed(kernels: Sequence[Array]) -> Array:
    """(pixels of a face, 123): each kernel at each of its windows, divided by their side to even out the channels."""
    placed = np.zeros((SIDE, SIDE, len(WINDOWS), _KERNELS))
    by_window = (kernel for kernel, channel in zip(kernels, CHANNELS, strict=True) for _ in channel)
    for number, ((rows, columns), kernel) in enumerate(zip(WINDOWS, by_window, strict=True)):
        side = rows.stop - rows.start
        placed[rows, columns, number] = kernel.reshape(side, side, _KERNELS) / side
    return placed.reshape(SIDE**2, -1)


def _gathered(gradient: Array) -> list[Array]:
    """From the gradient of what `_placed` gives, that of each channel's kernels."""
    by_window = iter(gradient.reshape(SIDE**2, len(WINDOWS), _KERNELS).transpose(1, 0, 2))
    return [sum(next(by_window)[window] for window in pixels) / np.sqrt(pixels.shape[1]) for pixels in _PIXELS]
