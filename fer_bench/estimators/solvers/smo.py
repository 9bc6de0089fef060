"""Sequential minimal optimisation of one two-class SVM on a dense float32 kernel.

The unknowns are the signed multipliers beta = y * alpha, with sum(beta) = 0 and lower <= beta <= upper.
`margin` is kernel @ beta, and y - margin is the residual. The optimum is reached when no multiplier that
can rise has a residual more than `tol` above that of one that can fall, which is libsvm's rule.
Working pairs are chosen with second-order information (Fan, Chen and Lin, 2005). A problem that is slow to settle
is narrowed to the multipliers that still move, and its steps are over-relaxed.

Kernel rows are padded with finite values to a multiple of LANES, so that no loop needs a scalar tail.
"""

import numpy as np
from numba import njit

from fer_bench.core.arrays import Array

LANES = 32
MAX_STEPS = 10_000_000
# Steps a multiplier: in the first spell, which settles most problems, and in each later one.
_FIRST_SPELL, _SPELL = 1, 20
# Steps this much too long take about half as many to cross a narrow valley, and more where there is none.
_OVER_RELAXATION = 1.5
# Copying the kernel of the moving multipliers pays up to this share of them. The count bounds the copy's memory.
_MOVING_SHARE, _MOST_MOVING = 0.7, 2048

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nsz", "nnan"})
inlined = njit(inline="always", error_model="numpy")

# Added to a residual to take it out of a maximum or a minimum without a branch.
_EXCLUDED = np.float32(1e30)
_ZERO = np.float32(0)
_ALL_BUT_SIGN = np.int64(2**63 - 1)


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
    kernel: Array, residuals: Array, beta: Array, lower: Array, upper: Array, tol: float, max_steps: int, stretch: float
) -> int:
    """Take steps until the float32 residuals look optimal, and return their number.

    The highest of `residuals` that can rise is 0. Each step is `stretch` times as long as the best for its pair.
    """
    size, width = len(beta), padded(len(beta))
    work = np.zeros((4, width), np.float32)
    residual, cannot_rise, cannot_fall, diagonal = work[0], work[1], work[2], work[3]
    for t in range(size):
        residual[t] = residuals[t]
        cannot_rise[t] = _ZERO if beta[t] < upper[t] else _EXCLUDED
        cannot_fall[t] = _ZERO if beta[t] > lower[t] else _EXCLUDED
    for t in range(size):
        diagonal[t] = kernel[t, t]
    for t in range(size, width):
        cannot_rise[t] = cannot_fall[t] = _EXCLUDED
    i = 0
    while i < size - 1 and (residuals[i] != 0 or cannot_rise[i]):
        i += 1
    index_mask = np.int32(LANES - 1)
    while index_mask < width - 1:
        index_mask = np.int32(2 * index_mask + 1)

    # Duplicate images have no curvature between them, and rounding noise would then win every selection.
    typical = 0.0
    for t in range(size):
        typical += diagonal[i] + diagonal[t] - 2 * kernel[i, t]
    least_curvature = np.float32(max(1e-3 * typical / size, 1e-12))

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
        step = min(stretch * np.float64(top - residual[j]) / curvature, headroom, legroom)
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
def _moving(residuals: Array, beta: Array, lower: Array, upper: Array, gap: float) -> Array:
    """The multipliers that are free, or that some other could pull off their bound. `gap` is the widest violation."""
    members, count = np.empty(len(beta), np.uint32), 0
    for t in range(len(beta)):
        members[count] = t
        count += ((beta[t] < upper[t]) & (residuals[t] >= -gap)) | ((beta[t] > lower[t]) & (residuals[t] <= 0))
    return members[:count]


@compiled
def _descend_among(
    members: Array, kernel: Array, residuals: Array, beta: Array, lower: Array, upper: Array, tol: float
) -> int:
    """As `_descend`, with all but `members` held still."""
    count = len(members)
    square, state = np.zeros((count, padded(count)), np.float32), np.empty((4, count))
    for s, member in enumerate(members):
        source, row = kernel[member], square[s]
        for t in range(count):
            row[t] = source[members[t]]
        state[0, s], state[1, s] = residuals[member], beta[member]
        state[2, s], state[3, s] = lower[member], upper[member]
    steps = _descend(square, state[0], state[1], state[2], state[3], tol, _SPELL * len(beta), _OVER_RELAXATION)
    for s, member in enumerate(members):
        beta[member] = state[1, s]
    return steps


@compiled
def optimise(kernel: Array, y: Array, margin: Array, beta: Array, lower: Array, upper: Array, tol: float) -> bool:
    """Move a feasible `beta` and its `margin` to the optimum, in place. False if the step limit came first.

    Steps run in float32, in spells. The verdict after each comes from the float64 margins of all multipliers, so
    rounding cannot pile up, and none is left out for good.
    """
    size, steps, spells = len(beta), 0, 0
    residuals, before = np.empty(size), np.empty(size)
    # The verdict costs as much as many steps, so a problem that stalls, and takes none, meets the limit too.
    while steps + spells * size < MAX_STEPS:
        highest, lowest = extremes(y, margin, beta, lower, upper)
        if highest - lowest < tol:
            return True
        for t in range(size):
            residuals[t], before[t] = y[t] - margin[t] - highest, beta[t]
        if spells == 0:
            steps += _descend(kernel, residuals, beta, lower, upper, tol, _FIRST_SPELL * size, 1.0)
        else:
            members = _moving(residuals, beta, lower, upper, highest - lowest)
            if len(members) <= min(_MOVING_SHARE * size, _MOST_MOVING):
                steps += _descend_among(members, kernel, residuals, beta, lower, upper, tol)
            elif steps < 3 * size:
                steps += _descend(kernel, residuals, beta, lower, upper, tol, size, 1.0)
            else:
                steps += _descend(kernel, residuals, beta, lower, upper, tol, _SPELL * size, _OVER_RELAXATION)
        spells += 1
        _add_changes(kernel, before, beta, margin)
    return False


@compiled
def intercept(y: Array, margin: Array, beta: Array, lower: Array, upper: Array) -> float:
    """The mean residual of the free multipliers or, with none, the middle of what the others allow."""
    total, free = 0.0, 0
    for t in range(len(beta)):
        is_free = (lower[t] < beta[t]) & (beta[t] < upper[t])
        total += (y[t] - margin[t]) * is_free
        free += is_free
    if free:
        return total / free
    highest, lowest = extremes(y, margin, beta, lower, upper)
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
