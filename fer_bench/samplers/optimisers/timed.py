"""Giving a budget in seconds to an optimiser that plans by a number of points."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from fer_bench.samplers.optimisers.function_run import Objective

# The first run is told of this budget. It is ended after this many points or this share of the time.
_PILOT_BUDGET, _PILOT_POINTS, _PILOT_SHARE = 200, 20, 0.1
# A run should end within the time even if its points take a little longer than those before.
_SHARE_PLANNED = 0.9
# Less would be no search. What is left of the time is then given up.
_LEAST_BUDGET = 100


class _PaceKnown(BaseException):
    """Unwinds the first run."""


def run_for_a_time(
    optimise: Callable[[Objective, int, int], object], objective: Objective, time_spent: Callable[[], float]
) -> None:
    """Time the first points of `optimise(objective, budget, restarts)`, and run it again with the budget that fits.

    `time_spent` gives the share of the time that is gone. Repeated points cost nothing, so a run may end early.
    """
    # The points so far and the time so far, after each call.
    calls: list[tuple[int, float]] = []
    is_pilot = True

    def timed(x: Any) -> Any:
        nonlocal is_pilot
        losses = objective(x)
        calls.append(((calls[-1][0] if calls else 0) + np.size(losses), time_spent()))
        if is_pilot and len(calls) > 1 and (calls[-1][0] >= _PILOT_POINTS or time_spent() >= _PILOT_SHARE):
            is_pilot = False
            raise _PaceKnown
        return losses

    def points_that_fit() -> int:
        # The first call of all also pays for the steps that candidates share.
        (points_before, time_before), (points, time) = calls[0] if len(calls) > 1 else (0, 0.0), calls[-1]
        return int(_SHARE_PLANNED * (1 - time) * (points - points_before) / max(time - time_before, 1e-6))

    with suppress(_PaceKnown):
        optimise(timed, _PILOT_BUDGET, 0)
    if not calls:
        return
    is_pilot, budget = False, max(points_that_fit(), calls[-1][0])
    least = min(budget, _LEAST_BUDGET)
    for restarts in count():
        calls.clear()
        optimise(timed, budget, restarts)
        # One that leaves most of its budget has a rule of its own for stopping.
        if not calls or calls[-1][0] < budget / 2 or (budget := points_that_fit()) < least:
            return
