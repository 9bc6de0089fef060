"""Two-class SVMs from the points themselves, for sets whose whole table is too large to keep."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers import smo
from fer_bench.estimators.solvers.compiling import LANES, aligned_zeros, padded
from fer_bench.estimators.solvers.descent import surveyed
from fer_bench.estimators.solvers.kernels import BLOCK_ROWS, LINEAR, fill_mirrored, fill_square, kernel

_WORKING_SET = 2048
_MAX_ROUNDS = 10_000


class PairSolver:
    """Holds no more than `max_values` kernel values. Within that, it makes each class's own block only once."""

    def __init__(
        self, classes: list[Array], weights: Array, gamma: float, Cs: Array, tol: float, max_values: int
    ) -> None:
        self._classes, self._weights, self._gamma, self._Cs, self._tol = classes, weights, gamma, Cs, tol
        self._by_size = sorted(range(len(classes)), key=lambda label: -len(classes[label]))
        largest = sum(len(classes[label]) for label in self._by_size[:2])
        # Zeros, because the solver reads the padding of each row.
        self._scratch = aligned_zeros(min(max_values, largest * padded(largest)))
        self._spare_values = max_values - len(self._scratch)
        self._own_blocks: dict[int, Array] = {}
        # The class whose own block starts the scratch, and the length of the rows there.
        self._in_place: int | None = None
        self._stride = 0

    def pairs(self) -> Iterator[tuple[int, int]]:
        """In the order in which to solve them: the larger class first, and the same one for as long as can be."""
        return combinations(self._by_size, 2)

    def solve(self, first: int, second: int) -> tuple[Array, Array, bool]:
        """What `smo.solve_path` returns, with `first` as the positive class."""
        sides = self._classes[first], self._classes[second]
        limits = np.repeat([self._weights[first], -self._weights[second]], [len(side) for side in sides])
        split, size = len(sides[0]), len(limits)
        if size * padded(size) > len(self._scratch):
            self._in_place = None
            return _solve_by_working_sets(np.vstack(sides), limits, self._gamma, self._Cs, self._tol, self._scratch)
        if first != self._in_place:
            self._stride = padded(size)
        square = self._scratch[: size * self._stride].reshape(size, self._stride)
        if first != self._in_place:
            self._fill_own_block(first, square[:split, :split], keep=False)
            self._in_place = first
        self._fill_own_block(second, square[split:, split:size], keep=True)
        fill_mirrored(*sides, self._gamma, square[:split, split:size], square[split:, :split])
        return smo.solve_path(square, self._gamma != LINEAR, limits, self._Cs, self._tol)

    def _fill_own_block(self, label: int, out: Array, keep: bool) -> None:
        if label in self._own_blocks:
            out[:] = self._own_blocks[label]
            return
        fill_square(self._classes[label], self._gamma, out)
        if keep and out.size <= self._spare_values:
            self._own_blocks[label] = out.copy()
            self._spare_values -= out.size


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
    quarter = (min(_WORKING_SET, int(len(scratch) ** 0.5) // LANES * LANES)) // 4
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
        square = scratch[: len(chosen) * padded(len(chosen))].reshape(len(chosen), -1)
        fill_square(points[chosen], gamma, square)
        smo.optimise(surveyed(square, gamma != LINEAR), *part, max(tol, (highest - lowest) / 10) / 2)
        changes = part[2] - beta[chosen]
        beta[chosen] = part[2]
        moved = np.flatnonzero(changes)
        for start in range(0, len(points), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            margin[rows] += kernel(points[rows], points[chosen[moved]], gamma) @ changes[moved]
    return False
