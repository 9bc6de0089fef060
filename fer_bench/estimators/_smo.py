"""Sequential minimal optimisation of one two-class SVM on a dense float32 kernel.

The unknowns are the signed multipliers beta = y * alpha, with sum(beta) = 0 and lower <= beta <= upper.
`margin` is kernel @ beta, and y - margin is the residual. The optimum is reached when no multiplier that
can rise has a residual more than `tol` above that of one that can fall, which is libsvm's rule.
Working pairs are chosen with second-order information (Fan, Chen and Lin, 2005).

Kernel rows are padded with finite values to a multiple of LANES, so that no loop needs a scalar tail.
"""

import numpy as np
from numba import njit

from fer_bench.core.arrays import Array

LANES = 32
MAX_STEPS = 10_000_000
_SPELL = 20

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nsz", "nnan"})
inlined = njit(inline="always", error_model="numpy")

# Added to a residual to take it out of a maximum or a minimum without a branch.
_EXCLUDED = np.float32(1e30)
_ZERO = np.float32(0)


@inlined
def padded(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@inlined
def _ranked(value: float, index: int, index_mask: np.int32) -> np.int32:
    """An integer that orders like the positive `value` and carries `index` in its lowest bits.

    Compilers turn an integer maximum into vector code, but not an argmax.
    """
    return np.int32((np.float32(value).view(np.int32) & ~index_mask) | np.int32(index))


@compiled
def _descend(
    kernel: Array, work: Array, beta: Array, lower: Array, upper: Array, i: int, tol: float, max_steps: int
) -> int:
    """Take steps, the first from multiplier `i`, until the float32 residuals look optimal."""
    residual, cannot_rise, cannot_fall, diagonal = work[0], work[1], work[2], work[3]
    width = padded(len(beta))
    index_mask = np.int32(LANES - 1)
    while index_mask < width - 1:
        index_mask = np.int32(2 * index_mask + 1)

    # Duplicate images have no curvature between them, and rounding noise would then win every selection.
    typical = 0.0
    for t in range(len(beta)):
        typical += diagonal[i] + diagonal[t] - 2 * kernel[i, t]
    least_curvature = np.float32(max(1e-3 * typical / len(beta), 1e-12))

    for steps in range(max_steps):
        top, own = residual[i], diagonal[i]
        best, widest = np.int32(0), np.int32(0)
        for t in range(width):
            gap = top - residual[t] - cannot_fall[t]
            gap = gap if gap > _ZERO else _ZERO
            curvature = own + diagonal[t] - kernel[i, t] - kernel[i, t]
            curvature = curvature if curvature > least_curvature else least_curvature
            best = max(best, _ranked(gap * gap / curvature, t, index_mask))
            widest = max(widest, np.float32(gap).view(np.int32))
        if np.int32(widest).view(np.float32) < (tol if steps else 0.5 * tol):
            return steps
        j = best & index_mask

        curvature = max(own + diagonal[j] - kernel[i, j] - kernel[i, j], least_curvature)
        headroom, legroom = upper[i] - beta[i], beta[j] - lower[j]
        step = min(np.float64(top - residual[j]) / curvature, headroom, legroom)
        beta[i] = upper[i] if step == headroom else beta[i] + step
        beta[j] = lower[j] if step == legroom else beta[j] - step
        cannot_rise[i], cannot_fall[i] = _EXCLUDED if step == headroom else _ZERO, _ZERO
        cannot_rise[j], cannot_fall[j] = _ZERO, _EXCLUDED if step == legroom else _ZERO

        # j can rise now, so the highest residual is above this base, and ranking loses few digits.
        change = np.float32(step)
        base = residual[j] - change * (kernel[i, j] - kernel[j, j])
        base = np.float32(base - tol - 1e-6 * abs(base))
        best = np.int32(0)
        for t in range(width):
            moved = residual[t] - change * (kernel[i, t] - kernel[j, t])
            residual[t] = moved
            best = max(best, _ranked(moved - base - cannot_rise[t], t, index_mask))
        i = best & index_mask  # type: ignore[assignment]
    return max_steps


@compiled
def _add_changes(kernel: Array, before: Array, beta: Array, margin: Array) -> None:
    """Four rows at a time, because loading and storing `margin` is most of the work."""
    size, count = len(beta), 0
    rows, changes = np.zeros(size + 3, np.intp), np.zeros(size + 3)
    for s in range(size):
        rows[count], changes[count] = s, beta[s] - before[s]
        count += changes[count] != 0
    for at in range(0, count, 4):
        a, b, c, d = kernel[rows[at]], kernel[rows[at + 1]], kernel[rows[at + 2]], kernel[rows[at + 3]]
        p, q, r, u = changes[at], changes[at + 1], changes[at + 2], changes[at + 3]
        for t in range(size):
            margin[t] = margin[t] + p * a[t] + q * b[t] + r * c[t] + u * d[t]


@compiled
def extremes(y: Array, margin: Array, beta: Array, lower: Array, upper: Array) -> tuple[int, float, float]:
    """The index of the highest residual that can rise, that residual, and the lowest that can fall."""
    index, highest, lowest = 0, -1e300, 1e300
    for t in range(len(beta)):
        residual = y[t] - margin[t]
        if beta[t] < upper[t] and residual > highest:
            index, highest = t, residual
        if beta[t] > lower[t] and residual < lowest:
            lowest = residual
    return index, highest, lowest


@compiled
def optimise(kernel: Array, y: Array, margin: Array, beta: Array, lower: Array, upper: Array, tol: float) -> bool:
    """Move a feasible `beta` and its `margin` to the optimum, in place. False if the step limit came first.

    Steps run in float32; the verdict comes from float64 margins, so rounding cannot pile up.
    """
    size = len(beta)
    work = np.zeros((4, padded(size)), np.float32)
    before = np.empty(size)
    for t in range(size, padded(size)):
        work[1, t] = work[2, t] = _EXCLUDED
    steps_left = MAX_STEPS
    while steps_left > 0:
        i, highest, lowest = extremes(y, margin, beta, lower, upper)
        if highest - lowest < tol:
            return True
        for t in range(size):
            work[0, t] = y[t] - margin[t] - highest
            work[1, t] = _ZERO if beta[t] < upper[t] else _EXCLUDED
            work[2, t] = _ZERO if beta[t] > lower[t] else _EXCLUDED
            work[3, t] = kernel[t, t]
            before[t] = beta[t]
        # In spells, because residuals that have drifted far from 0 are too coarse for a small `tol`.
        steps_left -= _descend(kernel, work, beta, lower, upper, i, tol, _SPELL * size) + size
        _add_changes(kernel, before, beta, margin)
    return False


@compiled
def intercept(y: Array, margin: Array, beta: Array, lower: Array, upper: Array) -> float:
    """The mean residual of the free multipliers or, with none, the middle of what the others allow."""
    total, free = 0.0, 0
    for t in range(len(beta)):
        if lower[t] < beta[t] < upper[t]:
            total += y[t] - margin[t]
            free += 1
    if free:
        return total / free
    _, highest, lowest = extremes(y, margin, beta, lower, upper)
    return (highest + lowest) / 2


@compiled
def raise_bounds(limits: Array, C: float, margin: Array, beta: Array, lower: Array, upper: Array) -> bool:
    """Widen the box to C * limits and scale the solution with it. False if the solution already stands."""
    growth = C * limits[0] / (lower[0] + upper[0])
    bounded = False
    for t in range(len(beta)):
        bounded |= beta[t] == lower[t] + upper[t]
    for t in range(len(beta)):
        bound = C * limits[t]
        if bounded:
            # Exactly on the bound, not a rounding error inside it, or it would count as free.
            beta[t] = bound if beta[t] == lower[t] + upper[t] else beta[t] * growth
            margin[t] *= growth
        lower[t], upper[t] = min(bound, 0.0), max(bound, 0.0)
    return bounded


@compiled
def solve_path(kernel: Array, limits: Array, Cs: Array, tol: float) -> tuple[Array, Array, bool]:
    """Solve for each of the rising `Cs`, starting each from the last solution.

    kernel: (n, at least padded(n)). limits: (n,), the class weight with the label's sign.
    Returns betas (len(Cs), n), intercepts (len(Cs),) and whether all converged.
    """
    size = len(limits)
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
