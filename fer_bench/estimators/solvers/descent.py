"""The steps of sequential minimal optimisation, in float32. `smo` has the problem that they solve.

Each step moves a pair of multipliers, chosen with second-order information (Fan, Chen and Lin, 2005). Steps are
over-relaxed, and a problem that is slow to settle is narrowed to the multipliers that still move.
"""

from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers.compiling import LANES, compiled, compiled_sum, inlined, padded

# Steps are taken in runs. Each after the first doubles the number taken.
_FIRST_STEPS = 192
# After this many, partners are chosen by gap / curvature, and not by the gain gap**2 / curvature. Near neighbours span
# the narrowest valleys, so that takes a fifth fewer steps on a slow problem, though more on a quick one.
_MANY_STEPS = 512
# Steps a multiplier: after which a problem counts as slow, and after which a spell ends.
_SLOW, _SPELL = 3, 20
# Steps this much too long take about half as many to cross a narrow valley, and more where there is none.
_FIRST_STRETCH, _MOST_STRETCH = 1.3, 1.6
# Rows that stand for the whole kernel in its survey.
_SURVEYED_ROWS = 4
# Bounds the memory of the copy that narrowing makes.
_MOST_MOVING = 2048
_ONE = np.float32(1).view(np.int32)


class Kernel(NamedTuple):
    # (n, at least padded(n)), and (padded(n),).
    values: Array
    diagonal: Array
    # Whether it is 1 on the diagonal and nowhere above that, which makes a step cheaper.
    is_rbf: bool
    # Duplicate images have no curvature between them, and rounding noise would then win every selection.
    least_curvature: float
    # How many times as long as the best for its pair a step is.
    stretch: float


@compiled_sum
def surveyed(values: Array, is_rbf: bool) -> Kernel:
    size = len(values)
    diagonal = np.zeros(padded(size), np.float32)
    for t in range(size):
        diagonal[t] = values[t, t]
    own = shared = curvature = 0.0
    for sample in range(_SURVEYED_ROWS):
        s = sample * size // _SURVEYED_ROWS
        shared -= diagonal[s]
        for t in range(size):
            own += diagonal[t]
            shared += abs(values[s, t])
            curvature += diagonal[s] + diagonal[t] - 2 * values[s, t]
    least_curvature = max(1e-3 * curvature / (_SURVEYED_ROWS * size), 1e-12)
    # Valleys come from points that are alike. With a large gamma none are.
    likeness = max(shared, 0.0) / max(own, 1e-30)
    return Kernel(values, diagonal, is_rbf, least_curvature, min(1 + np.sqrt(likeness), _MOST_STRETCH))


@inlined
def _ranked(value: float, index_mask: np.int32, tag: np.int32) -> np.int32:
    """An integer that orders like a positive `value` and has the tag's index in its lowest bits; 0 for a tag of 0.

    Compilers turn an integer maximum into vector code, but not an argmax.
    """
    return np.int32((np.float32(value).view(np.int32) | index_mask) & tag)


@inlined
def _rough_inverse(value: np.float32, root: np.int32) -> np.float32:
    """1 / value, or 1 / sqrt(value) if `root` is 1, to within 13%, since a float's bits are nearly its logarithm.

    That is enough to choose by, and a division would take most of a step's time.
    """
    return np.int32(_ONE + (_ONE >> root) - (np.float32(value).view(np.int32) >> root)).view(np.float32)


@compiled
def _take_steps(
    kernel: Kernel, residual: Array, beta: Array, lower: Array, upper: Array, tol: float, earlier_steps: int
) -> tuple[int, float]:
    """One run of steps, which ends early once the widest violation is under `tol`. Returns their number, and that.

    `residual` is float32 and padded. Its highest value that can rise is about 0, before and after.
    """
    values, diagonal, least_curvature = kernel.values, kernel.diagonal, np.float32(kernel.least_curvature)
    max_steps, root = max(earlier_steps, _FIRST_STEPS), np.int32(earlier_steps < _MANY_STEPS)
    stretch = np.float32(kernel.stretch if earlier_steps else min(kernel.stretch, _FIRST_STRETCH))
    if earlier_steps >= _SLOW * len(beta):
        stretch = np.float32(_MOST_STRETCH)
    size, width = len(beta), padded(len(beta))
    index_mask = np.int32(LANES - 1)
    while index_mask < width - 1:
        index_mask = np.int32(2 * index_mask + 1)
    # Tags for `_ranked`, which are 0 for a multiplier that cannot move that way.
    tags = np.zeros((2, width), np.int32)
    can_rise, can_fall = tags[0], tags[1]
    for t in range(size):
        can_rise[t] = (~index_mask | t) * (beta[t] < upper[t])
        can_fall[t] = (~index_mask | t) * (beta[t] > lower[t])
    allowed, best = np.float32(tol), np.int32(0)
    for t in range(width):
        best = max(best, _ranked(residual[t] + allowed, index_mask, can_rise[t]))
    # Unsigned, so that numba does not test them for counting from the end.
    i = lowest = np.uint32(best & index_mask)

    # Half the RBF kernel's curvature is 1 less its value, and it ranks alike.
    steps, above_one = 0, np.float32(1 + max(kernel.least_curvature / 2, 1e-7))
    while True:
        top, own, best = residual[i], diagonal[i], np.int32(0)
        # Two loops, since the compiler would leave the test inside one.
        if kernel.is_rbf:
            for t in range(width):
                gain = (top - residual[t]) * _rough_inverse(above_one - values[i, t], root)
                best = max(best, _ranked(gain, index_mask, can_fall[t]))
        else:
            for t in range(width):
                curvature = max(own + diagonal[t] - values[i, t] - values[i, t], least_curvature)
                gain = (top - residual[t]) * _rough_inverse(curvature, root)
                best = max(best, _ranked(gain, index_mask, can_fall[t]))
        j = np.uint32(best & index_mask)

        # Any one violation shows that there is more to do, so the widest is seldom looked for.
        violation = max((top - residual[j]) * (best > 0), (top - residual[lowest]) * (can_fall[lowest] != 0))
        if violation < allowed or steps == max_steps:
            best = np.int32(0)
            for t in range(width):
                best = max(best, _ranked(top - residual[t], index_mask, can_fall[t]))
            lowest, widest = np.uint32(best & index_mask), np.int32(best).view(np.float32)
            # A first step is owed even just under `tol`, since in float64 the caller has found that it is not.
            if widest < (tol if steps else 0.5 * tol) or steps == max_steps:
                for t in range(width):
                    residual[t] -= top
                return steps, float(widest)

        curvature = max(own + diagonal[j] - values[i, j] - values[i, j], least_curvature)
        headroom, legroom = upper[i] - beta[i], beta[j] - lower[j]
        step = min(np.float64(stretch * (top - residual[j]) / curvature), headroom, legroom)
        beta[i] = upper[i] if step == headroom else beta[i] + step
        beta[j] = lower[j] if step == legroom else beta[j] - step
        can_fall[i], can_rise[j] = can_rise[i], can_fall[j]
        can_rise[i] *= step != headroom
        can_fall[j] *= step != legroom

        # j can rise now, so the highest residual is above this base, and ranking loses few digits.
        change = np.float32(step)
        base = residual[j] - change * (values[i, j] - diagonal[j])
        base, best = base - allowed - np.float32(1e-6) * abs(base), np.int32(0)
        for t in range(width):
            moved = residual[t] - change * (values[i, t] - values[j, t])
            residual[t] = moved
            best = max(best, _ranked(moved - base, index_mask, can_rise[t]))
        i, steps = np.uint32(best & index_mask), steps + 1


@inlined
def _moving(residual: Array, beta: Array, lower: Array, upper: Array, gap: float) -> Array:
    """The multipliers that are free, or that some other could pull off their bound. `gap` is the widest violation."""
    members, count = np.empty(len(beta), np.uint32), 0
    for t in range(len(beta)):
        members[count] = t
        count += ((beta[t] < upper[t]) & (residual[t] >= -gap)) | ((beta[t] > lower[t]) & (residual[t] <= 0))
    return members[:count]


@inlined
def _narrowed(kernel: Kernel, residual: Array, members: Array) -> tuple[Kernel, Array]:
    count, width = len(members), padded(len(members))
    rows = np.empty((count + 2, width), np.float32)
    for s in range(count + 2):
        source = kernel.values[members[s]] if s < count else kernel.diagonal if s == count else residual
        for t in range(count):
            rows[s, t] = source[members[t]]
        for t in range(count, width):
            rows[s, t] = 0
    return Kernel(rows[:count], rows[count], kernel.is_rbf, kernel.least_curvature, kernel.stretch), rows[count + 1]


@inlined
def descend(kernel: Kernel, residual: Array, beta: Array, lower: Array, upper: Array, tol: float) -> int:
    """Move `beta` until those that still move look optimal, or for one spell, and return the number of steps.

    `residual` is as for `_take_steps`, and is used up.
    """
    # The multipliers that are left and, once those are not all, their places in `beta`.
    left, places, steps = beta, np.empty(0, np.uint32), np.intp(0)
    while True:
        taken, gap = _take_steps(kernel, residual, left, lower, upper, tol, steps)
        steps += taken
        for s in range(len(places)):
            beta[places[s]] = left[s]
        if gap < tol or steps >= _SPELL * len(beta):
            return steps
        members = _moving(residual, left, lower, upper, gap)
        count = len(members)
        # Copying a value costs about what a step does for one multiplier, and as many steps again are to be expected.
        if count <= _MOST_MOVING and steps * (padded(len(left)) - padded(count)) > count * padded(count):
            kernel, residual = _narrowed(kernel, residual, members)
            box = np.empty((3, count))
            for s, member in enumerate(members):
                box[0, s], box[1, s], box[2, s] = left[member], lower[member], upper[member]
                members[s] = places[member] if len(places) else member
            left, lower, upper, places = box[0], box[1], box[2], members
