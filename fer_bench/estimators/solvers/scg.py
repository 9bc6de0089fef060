"""Scaled conjugate gradient (Møller, 1993): conjugate directions with a trust parameter and no line search."""

from collections.abc import Callable, Sequence

import numpy as np

from fer_bench.core.arrays import Array

_PROBE = 1e-4


def minimise(
    objective: Callable[[Array], tuple[float, Array]], weights: Array, goal: float, max_iter: int
) -> tuple[Array, float, int]:
    """Weights, error and iterations, once the error is at `goal`. `objective` gives error and gradient."""
    error, gradient = objective(weights)
    direction, damping, moved, curvature = -gradient, 1e-6, True, 0.0
    for iteration in range(max_iter):
        length, descent = float(direction @ direction), -float(direction @ gradient)
        if error <= goal or descent**2 < 1e-60:
            return weights, error, iteration
        if moved:
            probe = _PROBE / length**0.5
            curvature = float(direction @ (objective(weights + probe * direction)[1] - gradient)) / probe
        if curvature + damping * length <= 0:
            damping = -2 * curvature / length
        damped = curvature + damping * length

        proposal = weights + descent / damped * direction
        new_error, new_gradient = objective(proposal)
        # How much of the drop that the quadratic model promised came true.
        agreement = 2 * damped * (error - new_error) / descent**2
        if moved := agreement >= 0:
            restart = (iteration + 1) % len(weights) == 0
            carry = 0 if restart else float(new_gradient @ (new_gradient - gradient)) / descent
            weights, error, gradient, direction = (proposal, new_error, new_gradient, carry * direction - new_gradient)
        if agreement >= 0.75:
            damping = max(damping / 4, 1e-15)
        elif agreement < 0.25:
            damping = min(damping + damped * (1 - agreement) / length, 1e30)
    return weights, error, max_iter


def flattened(*layers: Array) -> Array:
    return np.concatenate([layer.ravel() for layer in layers])


def unflattened(weights: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(weights, ends[:-1]), shapes, strict=True)]
