"""A many-class SVM as one two-class SVM per pair of classes, on points sorted by class.

`starts` is (classes + 1,): class c holds points starts[c] to starts[c + 1]. Pairs run (0, 1), (0, 2), ...
A point takes part in classes - 1 pairs, so coefficients are (points, Cs, classes - 1), as in libsvm.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers.kernels import cheapest_precision, fill_kernel
from fer_bench.estimators.solvers.large_pair import PairSolver
from fer_bench.estimators.solvers.smo import compiled, padded, solve_path


class Votes(NamedTuple):
    """How each class fared against its rivals; all are (rows, classes)."""

    votes: Array
    total_margins: Array
    least_margins: Array


@compiled
def _pair_limits(starts: Array, weights: Array, a: int, b: int) -> Array:
    first = starts[a + 1] - starts[a]
    limits = np.empty(first + starts[b + 1] - starts[b])
    for t in range(len(limits)):
        limits[t] = weights[a] if t < first else -weights[b]
    return limits


@compiled
def _largest_pair(starts: Array) -> int:
    first = second = 0
    for label in range(len(starts) - 1):
        size = starts[label + 1] - starts[label]
        first, second = max(first, size), max(second, min(first, size))
    return first + second


@compiled
def _store_pair(betas: Array, starts: Array, a: int, b: int, coefficients: Array) -> None:
    first = starts[a + 1] - starts[a]
    for t in range(betas.shape[1]):
        point, rival = (starts[a] + t, b - 1) if t < first else (starts[b] + t - first, a)
        for position in range(len(betas)):
            coefficients[point, position, rival] = betas[position, t]


@compiled
def solve_from_table(
    table: Array, starts: Array, weights: Array, gamma: float, Cs: Array, tol: float
) -> tuple[Array, Array, bool]:
    """Coefficients, intercepts (Cs, pairs) and whether all converged, given the table of all points."""
    classes = len(weights)
    coefficients = np.empty((len(table), len(Cs), classes - 1))
    intercepts = np.empty((len(Cs), classes * (classes - 1) // 2))
    largest_pair = _largest_pair(starts)
    scratch = np.empty(largest_pair * padded(largest_pair), np.float32)
    pair, converged = 0, True
    for a in range(classes):
        for b in range(a + 1, classes):
            limits = _pair_limits(starts, weights, a, b)
            size, first = len(limits), starts[a + 1] - starts[a]
            kernel = scratch[: size * padded(size)].reshape(size, padded(size))
            row = np.zeros(padded(size), np.float32)
            for s in range(size):
                source = table[starts[a] + s if s < first else starts[b] + s - first]
                left, right, rest = source[starts[a] :], source[starts[b] :], row[first:]
                for t in range(first):
                    row[t] = left[t]
                for t in range(size - first):
                    rest[t] = right[t]
                fill_kernel(row, gamma, kernel[s])
            betas, offsets, solved = solve_path(kernel, limits, Cs, tol)
            _store_pair(betas, starts, a, b, coefficients)
            for position in range(len(Cs)):
                intercepts[position, pair] = offsets[position]
            pair, converged = pair + 1, converged and solved
    return coefficients, intercepts, converged


def solve_from_points(
    points: Array, starts: Array, weights: Array, gamma: float, Cs: Array, tol: float, max_values: int
) -> tuple[Array, Array, bool]:
    """As `solve_from_table`, one pair's kernel at a time, and never more than `max_values` of it."""
    points, used = cheapest_precision(points, gamma), points.any(axis=0)
    sizes, pairs = np.diff(starts), {pair: at for at, pair in enumerate(combinations(range(len(weights)), 2))}
    largest = _largest_pair(starts)
    solver = PairSolver(gamma, Cs, tol, min(max_values, largest * padded(largest)))
    coefficients, intercepts = np.empty((len(points), len(Cs), len(weights) - 1)), np.empty((len(Cs), len(pairs)))
    converged, last = True, None
    # The larger class goes first, and its own block of the kernel stays in place for all its pairs.
    for first, second in combinations(np.argsort(-sizes, kind="stable").tolist(), 2):
        a, b = sorted((first, second))
        members = points[np.r_[starts[first] : starts[first + 1], starts[second] : starts[second + 1]]]
        # Columns of zeros, as from a feature of weight 0, would only cost time.
        members = members.compress(used, axis=1)
        turn = 0 if first == a else sizes[first]
        limits = np.roll(_pair_limits(starts, weights, a, b), turn)
        betas, intercepts[:, pairs[a, b]], solved = solver.solve(members, limits, sizes[first] * (first == last))
        _store_pair(np.roll(betas, -turn, axis=1), starts, a, b, coefficients)
        converged, last = converged and solved, first
    return coefficients, intercepts, converged


def winners(kernel: Array, starts: Array, coefficients: Array, intercepts: Array) -> Array:
    """(Cs, rows): the class with the most votes, for a (rows, points) kernel. Of equals, the first wins."""
    return _most_voted(_contributions(kernel, starts, coefficients), intercepts)


def count_votes(kernel: Array, starts: Array, coefficients: Array, intercepts: Array) -> Votes:
    """For a solution with one C."""
    shares, shape = _contributions(kernel, starts, coefficients)[:, 0], (len(starts) - 1, len(kernel))
    votes, total, least = np.zeros(shape), np.zeros(shape), np.full(shape, np.inf)
    for a in range(len(votes) - 1):
        # Against all later classes at once, whose pairs are numbered in a run.
        later, first_pair = slice(a + 1, None), a * (2 * len(votes) - a - 1) // 2
        margins = shares[a, a:] + shares[later, a] + intercepts[0, first_pair:][: len(votes) - a - 1, None]
        votes[a] += (margins > 0).sum(axis=0)
        votes[later] += margins <= 0
        total[a] += margins.sum(axis=0)
        total[later] -= margins
        least[a] = np.minimum(least[a], margins.min(axis=0))
        least[later] = np.minimum(least[later], -margins)
    return Votes(votes.T, total.T, least.T)


def _contributions(kernel: Array, starts: Array, coefficients: Array) -> Array:
    """(classes, Cs, rivals, rows): what each class's points add to its decisions against the others."""
    points, Cs, rivals = coefficients.shape
    flat, shares = coefficients.reshape(points, Cs * rivals), np.empty((rivals + 1, Cs * rivals, len(kernel)))
    for share, start, stop in zip(shares, starts, starts[1:], strict=False):
        np.matmul(flat[start:stop].T, kernel[:, start:stop].astype(np.float64).T, out=share)
    return shares.reshape(rivals + 1, Cs, rivals, len(kernel))


@compiled
def _most_voted(shares: Array, intercepts: Array) -> Array:
    classes, Cs, _, rows = shares.shape
    best = np.zeros((Cs, rows), np.intp)
    for position in range(Cs):
        votes, pair = np.zeros((classes, rows), np.intp), 0
        for a in range(classes):
            for b in range(a + 1, classes):
                own, rival, offset = shares[a, position, b - 1], shares[b, position, a], intercepts[position, pair]
                for row in range(rows):
                    wins = own[row] + rival[row] + offset > 0
                    votes[a, row] += wins
                    votes[b, row] += 1 - wins
                pair += 1
        # The first row becomes the most votes so far.
        for label in range(1, classes):
            for row in range(rows):
                best[position, row] = label if votes[label, row] > votes[0, row] else best[position, row]
                votes[0, row] = max(votes[0, row], votes[label, row])
    return best
