"""A many-class SVM as one two-class SVM per pair of classes, on points sorted by class.

`starts` is (classes + 1,): class c holds points starts[c] to starts[c + 1]. Pairs run (0, 1), (0, 2), ...
"""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers.compiling import aligned_zeros, compiled, padded
from fer_bench.estimators.solvers.kernels import LINEAR, cheapest_precision, fill_block, from_table
from fer_bench.estimators.solvers.large_pair import PairSolver
from fer_bench.estimators.solvers.smo import solve_path

# While a table fits the processor's cache, its exponentials cost less in one run than block by block.
_SMALL_TABLE = 2**21


class Problem(NamedTuple):
    starts: Array
    class_weights: Array
    gamma: float
    # Rising.
    Cs: Array
    tol: float


class Solution(NamedTuple):
    Cs: Array
    # (classes - 1, Cs, points): a point takes part in a pair with each other class, in their order, as in libsvm.
    coefficients: Array
    # (Cs, pairs).
    intercepts: Array

    @classmethod
    def empty(cls, problem: Problem) -> Self:
        classes, Cs = len(problem.class_weights), problem.Cs
        coefficients = np.empty((classes - 1, len(Cs), problem.starts[-1]))
        return cls(Cs, coefficients, np.empty((len(Cs), classes * (classes - 1) // 2)))

    def of_support(self, starts: Array) -> tuple[Array, Array, Self]:
        """The places of the points that have any coefficient, their `starts`, and the solution for them alone."""
        support = np.flatnonzero(self.coefficients.any(axis=(0, 1)))
        coefficients = self.coefficients.take(support, axis=2)
        return support, np.searchsorted(support, starts), self._replace(coefficients=coefficients)


def solve_from_table(table: Array, problem: Problem) -> tuple[Solution, bool]:
    """The solution and whether all of it converged, given the table of all points."""
    solution, largest = Solution.empty(problem), _largest_pair(problem.starts)
    scratch = aligned_zeros(largest * padded(largest)).reshape(largest, -1)
    starts, weights, gamma, _, tol = problem
    is_rbf = gamma != LINEAR
    if table.size <= _SMALL_TABLE:
        # The pairs then only copy from it.
        table, gamma = from_table(table, gamma), LINEAR
    return solution, _solve_pairs(table, gamma, is_rbf, starts, weights, tol, scratch, *solution)


def solve_from_points(points: Array, problem: Problem, max_values: int) -> tuple[Solution, bool]:
    """As `solve_from_table`, one pair's kernel at a time, and never more than `max_values` kernel values."""
    starts, weights, gamma, Cs, tol = problem
    # Columns of zeros, as from a feature of weight 0, would only cost time.
    used = points.any(axis=0)
    points = np.asarray(points if used.all() else points.compress(used, axis=1), cheapest_precision(points, gamma))
    solver = PairSolver(np.split(points, starts[1:-1]), weights, gamma, Cs, tol, max_values)
    solution, converged = Solution.empty(problem), True
    pairs = {pair: at for at, pair in enumerate(combinations(range(len(weights)), 2))}
    for first, second in solver.pairs():
        betas, intercepts, solved = solver.solve(first, second)
        # A solution has the earlier class as the positive one.
        sign, converged = 1 if first < second else -1, converged and solved
        _store_pair(sign * betas, starts, first, second, solution.coefficients)
        solution.intercepts[:, pairs[min(first, second), max(first, second)]] = sign * intercepts
    return solution, converged


def _largest_pair(starts: Array) -> int:
    return int(sum(sorted((starts[1:] - starts[:-1]).tolist())[-2:]))


@compiled
def _store_pair(betas: Array, starts: Array, first: int, second: int, coefficients: Array) -> None:
    """`betas` is (Cs, points), with the points of class `first` before those of `second`."""
    for own, other, offset in (first, second, 0), (second, first, starts[first + 1] - starts[first]):
        rival, read, write = other - (other > own), np.uintp(offset), np.uintp(starts[own])
        for position in range(len(betas)):
            for t in range(starts[own + 1] - starts[own]):
                coefficients[rival, position, write + np.uintp(t)] = betas[position, read + np.uintp(t)]


@compiled
def _solve_pairs(
    table: Array,
    gamma: float,
    is_rbf: bool,
    starts: Array,
    weights: Array,
    tol: float,
    scratch: Array,
    Cs: Array,
    coefficients: Array,
    intercepts: Array,
) -> bool:
    """Each pair's kernel is made in `scratch`, where its first class's own block stays for the next."""
    pair, converged = 0, True
    for a in range(len(weights)):
        for b in range(a + 1, len(weights)):
            first, second = starts[a + 1] - starts[a], starts[b + 1] - starts[b]
            limits = np.empty(first + second)
            for s in range(first + second):
                limits[s] = weights[a] if s < first else -weights[b]
            for down, top in (a, 0), (b, first):
                for across, left in (a, 0), (b, first):
                    if b == a + 1 or down == b or across == b:
                        rows, columns = (starts[down], starts[down + 1]), (starts[across], starts[across + 1])
                        fill_block(table, rows, columns, gamma, scratch, (top, left))
            betas, offsets, solved = solve_path(scratch[: first + second], is_rbf, limits, Cs, tol)
            _store_pair(betas, starts, a, b, coefficients)
            for position in range(len(Cs)):
                intercepts[position, pair] = offsets[position]
            pair, converged = pair + 1, converged and solved
    return converged
