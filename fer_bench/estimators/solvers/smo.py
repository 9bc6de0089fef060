"""Sequential minimal optimisation of one two-class SVM on a dense float32 kernel.

The unknowns are the signed multipliers beta = y * alpha, with sum(beta) = 0 and lower <= beta <= upper.
`margin` is kernel @ beta, and y - margin is the residual. The optimum is reached when no multiplier that
can rise has a residual more than `tol` above that of one that can fall, which is libsvm's rule.
"""

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers.compiling import compiled, compiled_sum, inlined, padded
from fer_bench.estimators.solvers.descent import Kernel, descend, surveyed

MAX_STEPS = 10_000_000
# As a share of the support vectors.
_FEW_BOUNDED = 0.2
_ALL_BUT_SIGN = np.int64(2**63 - 1)


@compiled
def add_rows(kernel: Array, weights: Array, total: Array) -> None:
    """total += weights @ kernel, in float64. It skips weights of 0, and any columns beyond those of `total`."""
    count, rows, factors = 0, np.empty(len(weights) + 4, np.uint32), np.empty(len(weights) + 4)
    for s in range(len(weights)):
        rows[count], factors[count] = s, weights[s]
        count += weights[s] != 0
    for spare in range(count, count + 4):
        rows[spare], factors[spare] = 0, 0
    # Four rows at a time, because loading and storing `total` is most of the work.
    for at in range(0, count, 4):
        a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        p, q, r, u = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
        for t in range(len(total)):
            total[t] = total[t] + p * kernel[a, t] + q * kernel[b, t] + r * kernel[c, t] + u * kernel[d, t]


@inlined
def _ordered(bits: np.int64) -> np.int64:
    """From a float64's bits to an integer in the same order, and back. Compilers vectorise only an integer maximum."""
    return bits ^ ((bits >> 63) & _ALL_BUT_SIGN)


@compiled
def extremes(y: Array, margin: Array, beta: Array, lower: Array, upper: Array) -> tuple[float, float]:
    """The highest residual that can rise, and the lowest that can fall."""
    floor, ceiling = _ordered(np.float64(-1e300).view(np.int64)), _ordered(np.float64(1e300).view(np.int64))
    highest, lowest = floor, ceiling
    for t in range(len(beta)):
        residual = _ordered(np.float64(y[t] - margin[t]).view(np.int64))
        highest = max(highest, residual if beta[t] < upper[t] else floor)
        lowest = min(lowest, residual if beta[t] > lower[t] else ceiling)
    return np.int64(_ordered(highest)).view(np.float64), np.int64(_ordered(lowest)).view(np.float64)


@compiled
def optimise(kernel: Kernel, y: Array, margin: Array, beta: Array, lower: Array, upper: Array, tol: float) -> bool:
    """Move a feasible `beta` and its `margin` to the optimum, in place. False if the step limit came first.

    Steps run in float32, in spells. The verdict after each comes from the float64 margins of all multipliers, so
    rounding cannot pile up, and none is left out for good.
    """
    size, steps = len(beta), 0
    while steps < MAX_STEPS:
        highest, lowest = extremes(y, margin, beta, lower, upper)
        if highest - lowest < tol:
            return True
        residual, changes = np.zeros(padded(size), np.float32), np.empty(size)
        for t in range(size):
            residual[t], changes[t] = y[t] - margin[t] - highest, -beta[t]
        # The verdict costs as much as many steps, so a problem that stalls, and takes none, meets the limit too.
        steps += size + descend(kernel, residual, beta, lower, upper, tol)
        for t in range(size):
            changes[t] += beta[t]
        add_rows(kernel.values, changes, margin)
    return False


@compiled_sum
def intercept(y: Array, margin: Array, beta: Array, lower: Array, upper: Array) -> float:
    """The mean residual of the free multipliers or, with none, the middle of what the others allow."""
    total, free = 0.0, 0
    for t in range(len(beta)):
        is_free = (lower[t] < beta[t]) & (beta[t] < upper[t])
        total += y[t] - margin[t] if is_free else 0.0
        free += is_free
    if free:
        return total / free
    highest, lowest = extremes(y, margin, beta, lower, upper)
    return (highest + lowest) / 2


@compiled
def raise_bounds(limits: Array, C: float, margin: Array, beta: Array, lower: Array, upper: Array) -> bool:
    """Widen the box to C * limits, and start the solution in it. False if the solution already stands.

    Multipliers on a bound mostly follow it, and free ones mostly stay, so all are scaled unless few are on a bound.
    """
    growth = C * limits[0] / (lower[0] + upper[0])
    bounded = support = 0
    for t in range(len(beta)):
        bounded += beta[t] == lower[t] + upper[t]
        support += beta[t] != 0
    scales = bounded > _FEW_BOUNDED * support
    for t in range(len(beta)):
        bound = C * limits[t]
        if scales:
            # Exactly on the bound, not a rounding error inside it, or it would count as free.
            beta[t] = bound if beta[t] == lower[t] + upper[t] else beta[t] * growth
            margin[t] *= growth
        lower[t], upper[t] = min(bound, 0.0), max(bound, 0.0)
    return bounded > 0


@compiled
def solve_path(values: Array, is_rbf: bool, limits: Array, Cs: Array, tol: float) -> tuple[Array, Array, bool]:
    """Solve for each of the rising `Cs`, starting each from the last solution.

    values: the kernel, (n, at least padded(n)). limits: (n,), the class weight with the label's sign.
    Returns betas (len(Cs), n), intercepts (len(Cs),) and whether all converged.
    """
    size, kernel = len(limits), surveyed(values, is_rbf)
    y, lower, upper = np.empty(size), np.empty(size), np.empty(size)
    for t in range(size):
        y[t] = 1.0 if limits[t] > 0 else -1.0
        lower[t], upper[t] = min(Cs[0] * limits[t], 0.0), max(Cs[0] * limits[t], 0.0)
    beta, margin = np.zeros(size), np.zeros(size)
    betas, intercepts = np.empty((len(Cs), size)), np.empty(len(Cs))
    converged = True
    for position in range(len(Cs)):
        if position == 0 or raise_bounds(limits, Cs[position], margin, beta, lower, upper):
            converged &= optimise(kernel, y, margin, beta, lower, upper, tol)
        intercepts[position] = intercept(y, margin, beta, lower, upper)
        for t in range(size):
            betas[position, t] = beta[t]
    return betas, intercepts, converged
