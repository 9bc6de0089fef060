"""A small Gaussian process on the unit cube."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from fer_bench.core.arrays import Array

_LENGTH_SCALES = (0.12, 0.25, 0.5)
# The share of the scores' variance that is taken to be noise.
_NOISE = 0.05


def upper_bounds(seen: Array, scores: Array, candidates: Array, categorical: Array, optimism: float) -> Array:
    """The predicted score of each candidate plus `optimism` deviations, in arbitrary units."""
    # Ranks, because scores at chance level would dwarf the differences that matter. Squaring stretches the top.
    targets = (scores[:, None] > scores).mean(axis=1) ** 2
    targets = (targets - targets.mean()) / (targets.std() or 1)
    within = _distances(seen, seen, categorical)

    def fitted(length: float) -> tuple[float, float, Array, Array]:
        factor = cholesky(_matern(within / length) + _NOISE * np.eye(len(seen)), lower=True, check_finite=False)
        halves = solve_triangular(factor, targets, lower=True, check_finite=False)
        return float(halves @ halves / 2 + np.log(np.diag(factor)).sum()), length, factor, halves

    _, length, factor, halves = min(map(fitted, _LENGTH_SCALES), key=lambda fit: fit[0])
    across = _matern(_distances(seen, candidates, categorical) / length)
    explained = solve_triangular(factor, across, lower=True, check_finite=False)
    return halves @ explained + optimism * np.sqrt(np.maximum(1 - (explained**2).sum(axis=0), 0))


def _distances(first: Array, second: Array, categorical: Array) -> Array:
    total = np.zeros((len(first), len(second)))
    for axis, is_categorical in enumerate(categorical):
        gaps = first[:, axis, None] - second[:, axis]
        total += 0.1 * (gaps != 0) if is_categorical else gaps**2
    return np.sqrt(total)


def _matern(distances: Array) -> Array:
    scaled = 3**0.5 * distances
    return (1 + scaled) * np.exp(-scaled)
