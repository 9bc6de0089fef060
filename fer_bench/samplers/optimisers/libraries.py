"""Running an algorithm class of NiaPy or mealpy on a schedule of ours. Neither library is a dependency."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.samplers.optimisers.function_run import Objective
from fer_bench.samplers.optimisers.schedule import Schedule


class Library(NamedTuple):
    name: str
    # Given an instance of the algorithm, the objective, the bounds, the schedule and the seed. It does not return.
    run: Callable[[Any, Objective, Array, Array, Schedule, int], None]
    population_option: str
    # Options of all its algorithms, which a subclass may pass on without naming them.
    usual_options: tuple[str, ...] = ()


def library_of(optimiser: object) -> Library | None:
    bases = {f"{base.__module__}.{base.__name__}" for base in getattr(optimiser, "__mro__", ())}
    if "niapy.algorithms.algorithm.Algorithm" in bases:
        return Library("niapy", _run_niapy, "population_size")
    if "mealpy.optimizer.Optimizer" in bases:
        return Library("mealpy", _run_mealpy, "pop_size", ("epoch", "pop_size"))
    return None


def _run_niapy(optimiser: Any, objective: Objective, lower: Array, upper: Array, schedule: Schedule, seed: int) -> None:
    class Problem(import_module("niapy.problems").Problem):  # type: ignore[misc]
        def _evaluate(self, x: Array) -> float:
            return objective(x)

    class Task(import_module("niapy.task").Task):  # type: ignore[misc]
        """Its schedules read `iters` or `evals`, and only the objective ends the run."""

        def eval(self, x: Array) -> float:
            self.is_scoring = True
            loss = super().eval(x)
            self.is_scoring = False
            self.evals = min(round(schedule.share_spent * schedule.budget), schedule.budget)
            return loss

        def stopping_condition(self) -> bool:
            if schedule.spent and not (schedule.starts or self.is_scoring):
                # The main loop asks, so the first population is complete.
                schedule.next_iteration()
            return False

        def next_iter(self) -> None:
            super().next_iter()
            self.iters = schedule.next_iteration() - 1

    # A subclass may not pass its seed on.
    optimiser.rng = np.random.default_rng(seed)
    optimiser.run(Task(Problem(len(lower), lower, upper), max_evals=schedule.budget, max_iters=schedule.iterations))
    # Outside the main thread, NiaPy keeps an error instead of raising it.
    if optimiser.exception:
        raise optimiser.exception


def _run_mealpy(
    optimiser: Any, objective: Objective, lower: Array, upper: Array, schedule: Schedule, seed: int
) -> None:
    own_before_main_loop, own_evolve = optimiser.before_main_loop, optimiser.evolve

    def before_main_loop() -> None:
        own_before_main_loop()
        # The main loop reads its length next, and only the objective may end it.
        optimiser.epoch = sys.maxsize

    def evolve(epoch: int) -> None:
        optimiser.epoch = schedule.iterations
        own_evolve(schedule.next_iteration())

    optimiser.before_main_loop, optimiser.evolve, optimiser.epoch = before_main_loop, evolve, schedule.iterations
    bounds = import_module("mealpy").FloatVar(lb=lower, ub=upper)
    optimiser.solve({"obj_func": objective, "bounds": bounds, "minmax": "min", "log_to": None}, seed=seed)
