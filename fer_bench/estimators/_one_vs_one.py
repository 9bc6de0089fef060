"""A many-class SVM as one two-class SVM per pair of classes, on points sorted by class.

`starts` is (classes + 1,): class c holds points starts[c] to starts[c + 1]. Pairs run (0, 1), (0, 2), ...
A point takes part in classes - 1 pairs, so coefficients are (points, Cs, classes - 1), as in libsvm.
"""

from itertools import combinations

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators._kernels import cheapest_precision, fill_kernel
from fer_bench.estimators._large_pair import PairSolver
from fer_bench.estimators._smo import compiled, padded, solve_path


@compiled
def _pair_limits(starts: Array, weights: Array, a: int, b: int) -> Array:
    first = starts[a + 1] - starts[a]
    limits = np.empty(first + starts[b + 1] - starts[b])
    for t in range(len(limits)):
        limits[t] = weights[a] if t < first else -weights[b]
    return limits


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
    pair, converged = 0, True
    for a in range(classes):
        for b in range(a + 1, classes):
            limits = _pair_limits(starts, weights, a, b)
            size, first = len(limits), starts[a + 1] - starts[a]
            kernel = np.empty((size, padded(size)), np.float32)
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
    points = cheapest_precision(points, gamma)
    sizes, pairs = np.diff(starts), {pair: at for at, pair in enumerate(combinations(range(len(weights)), 2))}
    largest = int(np.sort(sizes)[-2:].sum())
    solver = PairSolver(gamma, Cs, tol, min(max_values, largest * padded(largest)))
    coefficients, intercepts = np.empty((len(points), len(Cs), len(weights) - 1)), np.empty((len(Cs), len(pairs)))
    converged, last = True, None
    # The larger class goes first, and its own block of the kernel stays in place for all its pairs.
    for first, second in combinations(np.argsort(-sizes, kind="stable").tolist(), 2):
        a, b = sorted((first, second))
        members = points[np.r_[starts[first] : starts[first + 1], starts[second] : starts[second + 1]]]
        turn = 0 if first == a else sizes[first]
        limits = np.roll(_pair_limits(starts, weights, a, b), turn)
        betas, intercepts[:, pairs[a, b]], solved = solver.solve(members, limits, sizes[first] * (first == last))
        _store_pair(np.roll(betas, -turn, axis=1), starts, a, b, coefficients)
        converged, last = converged and solved, first
    return coefficients, intercepts, converged


def tally(kernel: Array, starts: Array, coefficients: Array, intercepts: Array) -> tuple[Array, Array]:
    """Votes and summed decision values, each (Cs, rows, classes), for a (rows, points) kernel."""
    return _vote(_shares(kernel, starts, coefficients, len(intercepts)), intercepts)


def least_margins(kernel: Array, starts: Array, coefficients: Array, intercepts: Array) -> Array:
    """(rows, classes): each class's decision value against its strongest rival, for a solution with one C."""
    shares, classes = _shares(kernel, starts, coefficients, 1), len(starts) - 1
    margins = np.full((len(kernel), classes), np.inf)
    for pair, (a, b) in enumerate(combinations(range(classes), 2)):
        decision = shares[a, :, b - 1] + shares[b, :, a] + intercepts[0, pair]
        margins[:, a], margins[:, b] = np.minimum(margins[:, a], decision), np.minimum(margins[:, b], -decision)
    return margins


def _shares(kernel: Array, starts: Array, coefficients: Array, Cs: int) -> Array:
    """(classes, rows, Cs x rivals): what each class's points add to its decisions against the others."""
    values = kernel.astype(np.float64)
    flat = coefficients.reshape(len(coefficients), Cs * (len(starts) - 2))
    shares = np.empty((len(starts) - 1, len(kernel), flat.shape[1]))
    for share, start, stop in zip(shares, starts, starts[1:], strict=False):
        np.matmul(values[:, start:stop], flat[start:stop], out=share)
    return shares


@compiled
def _vote(shares: Array, intercepts: Array) -> tuple[Array, Array]:
    classes, rows = shares.shape[:2]
    votes = np.zeros((len(intercepts), rows, classes))
    confidence = np.zeros((len(intercepts), rows, classes))
    for row in range(rows):
        for position in range(len(intercepts)):
            pair, offset = 0, position * (classes - 1)
            for a in range(classes):
                for b in range(a + 1, classes):
                    decision = shares[a, row, offset + b - 1] + shares[b, row, offset + a]
                    decision += intercepts[position, pair]
                    votes[position, row, a if decision > 0 else b] += 1
                    confidence[position, row, a] += decision
                    confidence[position, row, b] -= decision
                    pair += 1
    return votes, confidence
