"""The 23 functions of Yao, Liu and Lin (1999). Each takes (points, dimensions).

Those whose minimum is 0 are rearranged so that nothing cancels there, and an error of 1e-200 keeps its digits.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.functions.problem import Problem

_FOXHOLES = np.array([(across, down) for down in range(-32, 33, 16) for across in range(-32, 33, 16)])
_KOWALIK_RATES = np.array([0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246])
_KOWALIK_INPUTS = 1 / np.array([0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 14, 16])
_HARTMANN_DEPTHS = np.array([1, 1.2, 3, 3.2])
# The steepness of each of four wells, and their centres.
_HARTMANN_3 = (
    np.array([[3, 10, 30], [0.1, 10, 35]] * 2),
    np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381.5, 5743, 8828]]) / 10_000,
)
_HARTMANN_6 = (
    np.array(
        [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    ),
    np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            # Much published code has 1415 here, with which the minimum is not the published -3.32237.
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    / 10_000,
)
_SHEKEL_CENTRES = np.array(
    [[4] * 4, [1] * 4, [8] * 4, [6] * 4, [3, 7] * 2, [2, 9] * 2, [5, 5, 3, 3], [8, 1] * 2, [6, 2] * 2, [7, 3.6] * 2]
)
_SHEKEL_WIDTHS = np.array([0.1, 0.2, 0.2, 0.4, 0.4, 0.6, 0.3, 0.7, 0.5, 0.5])


def _sphere(x: Array) -> Array:
    return (x**2).sum(axis=1)


def _schwefel_2_22(x: Array) -> Array:
    return np.abs(x).sum(axis=1) + np.abs(x).prod(axis=1)


def _schwefel_1_2(x: Array) -> Array:
    return _sphere(x.cumsum(axis=1))


def _schwefel_2_21(x: Array) -> Array:
    return np.abs(x).max(axis=1)


def _rosenbrock(x: Array) -> Array:
    return 100 * _sphere(x[:, 1:] - x[:, :-1] ** 2) + _sphere(x[:, :-1] - 1)


def _step(x: Array) -> Array:
    return _sphere(np.floor(x + 0.5))


def _quartic(x: Array) -> Array:
    return (np.arange(1, x.shape[1] + 1) * (x**2) ** 2).sum(axis=1)


def _schwefel_2_26(x: Array) -> Array:
    return -(x * np.sin(np.sqrt(np.abs(x)))).sum(axis=1)


def _rastrigin(x: Array) -> Array:
    return _sphere(x) + 10 * _below_one(2 * np.pi * x).sum(axis=1)


def _ackley(x: Array) -> Array:
    spread = np.hypot.reduce(x, axis=1) / np.sqrt(x.shape[1])
    return -20 * np.expm1(-0.2 * spread) - np.e * np.expm1(-_below_one(2 * np.pi * x).mean(axis=1))


def _griewank(x: Array) -> Array:
    gaps = _below_one(x / np.sqrt(np.arange(1, x.shape[1] + 1)))
    # One minus the product of the cosines is the sum of what each factor takes from the product before it.
    return _sphere(x) / 4000 + gaps[:, 0] + (gaps[:, 1:] * (1 - gaps[:, :-1]).cumprod(axis=1)).sum(axis=1)


def _penalised_1(x: Array) -> Array:
    y = (x + 1) / 4
    waves = 10 * np.sin(np.pi * y) ** 2
    inner = waves[:, 0] + _sphere(y) + (y[:, :-1] ** 2 * waves[:, 1:]).sum(axis=1)
    return np.pi / x.shape[1] * inner + _wall(x, 10)


def _penalised_2(x: Array) -> Array:
    y = x - 1
    waves, last = np.sin(3 * np.pi * y) ** 2, (y[:, -1] * np.sin(2 * np.pi * y[:, -1])) ** 2
    return 0.1 * (waves[:, 0] + _sphere(y) + (y[:, :-1] ** 2 * waves[:, 1:]).sum(axis=1) + last) + _wall(x, 5)


def _foxholes(x: Array) -> Array:
    squares = (x[:, None] - _FOXHOLES) ** 2
    return 1 / (1 / 500 + (1 / (np.arange(1, 26) + (squares * squares**2).sum(axis=2))).sum(axis=1))


def _kowalik(x: Array) -> Array:
    (scale, above, below, constant), b = x.T[:, :, None], _KOWALIK_INPUTS
    return _sphere(_KOWALIK_RATES - scale * (b**2 + b * above) / (b**2 + b * below + constant))


def _six_hump_camel(points: Array) -> Array:
    x, y = points.T
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + 4 * (y**2 - 1) * y**2


def _branin(points: Array) -> Array:
    x, y = points.T
    return (y - 5.1 / (4 * np.pi**2) * x**2 + 5 / np.pi * x - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


def _goldstein_price(points: Array) -> Array:
    """In terms of two sums that are 0 at its optimum. The usual form is out by 1e-13 there."""
    x, y = points.T
    u, v = x + y + 1, 2 * x - 3 * y - 3
    return (1 + u**2 * (36 - 20 * u + 3 * u**2)) * (3 + v**2 * (36 + 20 * v + 3 * v**2))


def _hartmann(steepness: Array, centres: Array, x: Array) -> Array:
    return -(_HARTMANN_DEPTHS * np.exp(-(steepness * (x[:, None] - centres) ** 2).sum(axis=2))).sum(axis=1)


def _shekel(wells: int, x: Array) -> Array:
    return -(1 / (((x[:, None] - _SHEKEL_CENTRES[:wells]) ** 2).sum(axis=2) + _SHEKEL_WIDTHS[:wells])).sum(axis=1)


def _below_one(angles: Array) -> Array:
    """1 - cos."""
    return 2 * np.sin(angles / 2) ** 2


def _wall(x: Array, start: float) -> Array:
    return 100 * _sphere(np.maximum(np.abs(x) - start, 0) ** 2)


def classical(dimensions: int) -> list[Problem]:
    """F14 to F23 have dimensions of their own. Their published places are refined, to give the minimum in full."""
    problems: list[Problem] = []

    def add(name: str, formula: Callable[[Array], Array], lower: Any, upper: Any, place: Any = 0, **more: Any) -> None:
        at = np.array(place, float) if np.ndim(place) else np.full(dimensions, float(place))
        lower, upper = np.full(len(at), lower, float), np.full(len(at), upper, float)
        number, minimum = f"F{len(problems) + 1}", formula(at[None]).item()
        problems.append(Problem(number, name, formula, lower, upper, at, minimum, **more))

    add("sphere", _sphere, -100, 100)
    add("Schwefel 2.22", _schwefel_2_22, -10, 10)
    add("Schwefel 1.2", _schwefel_1_2, -100, 100)
    add("Schwefel 2.21", _schwefel_2_21, -100, 100)
    add("Rosenbrock", _rosenbrock, -30, 30, 1)
    add("step", _step, -100, 100)
    add("noisy quartic", _quartic, -1.28, 1.28, is_noisy=True)
    add("Schwefel 2.26", _schwefel_2_26, -500, 500, 420.968746359982, can_shift=False)
    add("Rastrigin", _rastrigin, -5.12, 5.12)
    add("Ackley", _ackley, -32, 32)
    add("Griewank", _griewank, -600, 600)
    add("penalised 1", _penalised_1, -50, 50, -1)
    add("penalised 2", _penalised_2, -50, 50, 1)
    add("foxholes", _foxholes, -65.536, 65.536, [-31.978334836] * 2)
    add("Kowalik", _kowalik, -5, 5, [0.192833453, 0.190836239, 0.123117296, 0.13576599])
    add("six-hump camel", _six_hump_camel, -5, 5, [0.089842013, -0.712656403])
    add("Branin", _branin, [-5, 0], [10, 15], [np.pi, 2.275])
    add("Goldstein-Price", _goldstein_price, -2, 2, [0, -1])
    add("Hartmann 3", partial(_hartmann, *_HARTMANN_3), 0, 1, [0.114614339, 0.55564885, 0.852546954])
    deepest = [0.201689511, 0.150010692, 0.476873974, 0.27533243, 0.311651617, 0.657300534]
    add("Hartmann 6", partial(_hartmann, *_HARTMANN_6), 0, 1, deepest)
    add("Shekel 5", partial(_shekel, 5), 0, 10, [4.000037153, 4.000133277] * 2)
    add("Shekel 7", partial(_shekel, 7), 0, 10, [4.000572916, 4.000689366, 3.999489709, 3.999606159])
    add("Shekel 10", partial(_shekel, 10), 0, 10, [4.000746532, 4.000592934, 3.999663398, 3.999509801])
    return problems
