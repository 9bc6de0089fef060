"""One two-class SVM from the points themselves, for sets whose whole table is too large to keep."""

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers import smo
from fer_bench.estimators.solvers.kernels import BLOCK_ROWS, fill_square, kernel

_WORKING_SET = 2048
_MAX_ROUNDS = 10_000


class PairSolver:
    """Holds no more than `max_values` kernel values, and keeps those that the next pair has in common."""

    def __init__(self, gamma: float, Cs: Array, tol: float, max_values: int) -> None:
        self._gamma, self._Cs, self._tol = gamma, Cs, tol
        # Zeros, because the solver reads the padding of each row.
        self._scratch = np.zeros(max_values, np.float32)
        self._stride = 0

    def solve(self, points: Array, limits: Array, shared: int) -> tuple[Array, Array, bool]:
        """What `smo.solve_path` returns. The last pair was no smaller, and began with the same `shared` points."""
        size = len(points)
        if size * smo.padded(size) > len(self._scratch):
            self._stride = 0
            return _solve_by_working_sets(points, limits, self._gamma, self._Cs, self._tol, self._scratch)
        if not (shared and self._stride):
            self._stride, shared = smo.padded(size), 0
        square = self._scratch[: size * self._stride].reshape(size, self._stride)
        fill_square(points, self._gamma, square, shared)
        return smo.solve_path(square, limits, self._Cs, self._tol)


def _solve_by_working_sets(
    points: Array, limits: Array, gamma: float, Cs: Array, tol: float, scratch: Array
) -> tuple[Array, Array, bool]:
    y = np.sign(limits)
    beta, margin = np.zeros_like(y), np.zeros_like(y)
    lower, upper = np.minimum(Cs[0] * limits, 0), np.maximum(Cs[0] * limits, 0)
    state = (y, margin, beta, lower, upper)
    betas, intercepts, converged = [], [], True
    for position, C in enumerate(Cs):
        if position == 0 or smo.raise_bounds(limits, C, margin, beta, lower, upper):
            converged &= _optimise_by_working_sets(points, gamma, state, tol, scratch)
        betas.append(beta.copy())
        intercepts.append(smo.intercept(*state))
    return np.array(betas), np.array(intercepts), converged


def _optimise_by_working_sets(
    points: Array, gamma: float, state: tuple[Array, ...], tol: float, scratch: Array
) -> bool:
    """Solve the worst violators exactly, pass their changes on to all margins, and repeat."""
    y, margin, beta, lower, upper = state
    quarter = (min(_WORKING_SET, int(len(scratch) ** 0.5) // smo.LANES * smo.LANES)) // 4
    last = np.empty(0, np.intp)
    for _ in range(_MAX_ROUNDS):
        highest, lowest = smo.extremes(*state)
        if highest - lowest < tol:
            return True
        rising = np.argsort(np.where(beta < upper, margin - y, np.inf), kind="stable")[:quarter]
        falling = np.argsort(np.where(beta > lower, y - margin, np.inf), kind="stable")[:quarter]
        violators = np.union1d(rising, falling)
        # Keeping the last round's violators stops two sets from undoing each other's work.
        chosen, last = np.union1d(violators, last), violators

        part = [values[chosen] for values in state]
        square = scratch[: len(chosen) * smo.padded(len(chosen))].reshape(len(chosen), -1)
        fill_square(points[chosen], gamma, square)
        smo.optimise(square, *part, max(tol, (highest - lowest) / 10) / 2)
        changes = part[2] - beta[chosen]
        beta[chosen] = part[2]
        moved = np.flatnonzero(changes)
        for start in range(0, len(points), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            margin[rows] += kernel(points[rows], points[chosen[moved]], gamma) @ changes[moved]
    return False
