"""From a many-class SVM's solution to its decisions, votes and winners.

A kernel here is (training points, rows to classify).
"""

from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers.compiling import compiled, inlined
from fer_bench.estimators.solvers.one_vs_one import Solution
from fer_bench.estimators.solvers.smo import add_rows

# A coefficient this close to the one before it, scaled, differs only by the rounding of float64.
_ROUNDING = 1e-14


class Votes(NamedTuple):
    """How each class fared against its rivals; all are (rows, classes)."""

    votes: Array
    total_margins: Array
    least_margins: Array


def winners(kernel: Array, starts: Array, solution: Solution) -> Array:
    """(Cs, rows): the class with the most votes. Of equals, the first wins."""
    return _most_voted(_margins(kernel, starts, *solution), len(starts) - 1)


def count_votes(kernel: Array, starts: Array, solution: Solution) -> Votes:
    """For a solution with one C."""
    by_pair, shape = _margins(kernel, starts, *solution)[0], (len(starts) - 1, kernel.shape[1])
    votes, total, least = np.zeros(shape), np.zeros(shape), np.full(shape, np.inf)
    for a in range(len(votes) - 1):
        # Against all later classes at once, whose pairs are numbered in a run.
        later, (margins, by_pair) = slice(a + 1, None), np.split(by_pair, [len(votes) - a - 1])
        votes[a] += (margins > 0).sum(axis=0)
        votes[later] += margins <= 0
        total[a] += margins.sum(axis=0)
        total[later] -= margins
        least[a] = np.minimum(least[a], margins.min(axis=0))
        least[later] = np.minimum(least[later], -margins)
    return Votes(votes.T, total.T, least.T)


@compiled
def _margins(kernel: Array, starts: Array, Cs: Array, coefficients: Array, intercepts: Array) -> Array:
    """(Cs, pairs, rows): above 0 where the pair's first class wins."""
    classes, rows = len(starts) - 1, kernel.shape[1]
    margins, pair = np.empty((len(Cs), intercepts.shape[1], rows)), 0
    for a in range(classes):
        for b in range(a + 1, classes):
            for position in range(len(Cs)):
                for row in range(rows):
                    margins[position, pair, row] = intercepts[position, pair]
            for own, rival in (a, b - 1), (b, a):
                points = kernel[starts[own] : starts[own + 1]]
                _add_along_path(points, Cs, coefficients[rival], np.uintp(starts[own]), margins, pair)
            pair += 1
    return margins


@inlined
def _add_along_path(kernel: Array, Cs: Array, coefficients: Array, first: int, margins: Array, pair: int) -> None:
    """Add one class's part of a pair's margins. Its points start at column `first` of `coefficients`.

    From one C to the next, most coefficients stay or most grow with C. Only the rows of the others are read.
    """
    size, rows = kernel.shape
    last, changes, total = np.zeros(size), np.empty(size), np.zeros(rows)
    for position in range(len(Cs)):
        growth, staying, growing = Cs[position] / Cs[max(position - 1, 0)], 0, 0
        for t in range(size):
            now = coefficients[position, first + np.uintp(t)]
            staying += now == last[t]
            growing += abs(now - growth * last[t]) <= _ROUNDING * abs(now)
        scale = growth if growing > staying else 1.0
        for t in range(size):
            now = coefficients[position, first + np.uintp(t)]
            change = now - scale * last[t]
            changes[t], last[t] = change * (abs(change) > _ROUNDING * abs(now)), now
        for row in range(rows):
            total[row] *= scale
        if max(staying, growing) < size:
            add_rows(kernel, changes, total)
        for row in range(rows):
            margins[position, pair, row] += total[row]


@compiled
def _most_voted(margins: Array, classes: int) -> Array:
    Cs, _, rows = margins.shape
    best = np.zeros((Cs, rows), np.intp)
    for position in range(Cs):
        votes, pair = np.zeros((classes, rows), np.intp), 0
        for a in range(classes):
            for b in range(a + 1, classes):
                for row in range(rows):
                    wins = margins[position, pair, row] > 0
                    votes[a, row] += wins
                    votes[b, row] += 1 - wins
                pair += 1
        # The first row becomes the most votes so far.
        for label in range(1, classes):
            for row in range(rows):
                best[position, row] = label if votes[label, row] > votes[0, row] else best[position, row]
                votes[0, row] = max(votes[0, row], votes[label, row])
    return best
