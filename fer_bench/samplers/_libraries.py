"""The algorithm classes of NiaPy and mealpy, as plain optimiser functions. Neither library is a dependency."""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import defaults
from fer_bench.samplers._function_run import Objective


def as_function(optimiser: Callable[..., Any]) -> Callable[..., Any]:
    """`optimiser` itself, unless it is an algorithm class of one of the libraries."""
    bases = {f"{base.__module__}.{base.__name__}" for base in getattr(optimiser, "__mro__", ())}
    if "niapy.algorithms.algorithm.Algorithm" in bases:
        return partial(_run_niapy, optimiser)
    return partial(_run_mealpy, optimiser) if "mealpy.optimizer.Optimizer" in bases else optimiser


def _run_niapy(
    algorithm: Any,
    objective: Objective,
    lower: Array,
    upper: Array,
    budget: float = math.inf,
    seed: int | None = None,
    **options: Any,
) -> None:
    members = {"_evaluate": lambda self, x: objective(x)}
    problem = type("Tuning", (import_module("niapy.problems").Problem,), members)(len(lower), lower, upper)
    optimiser = algorithm(seed=seed, **options)
    optimiser.run(import_module("niapy.task").Task(problem, max_evals=budget))
    # Outside the main thread, NiaPy keeps an error instead of raising it.
    if optimiser.exception:
        raise optimiser.exception


def _run_mealpy(
    algorithm: Any,
    objective: Objective,
    lower: Array,
    upper: Array,
    budget: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> None:
    if budget:
        # Its schedules run over `epoch` iterations, 10,000 by default, of which a search would see only the start.
        size = options.get("pop_size", defaults(algorithm).get("pop_size", 1))
        options.setdefault("epoch", max(2, math.ceil(budget / size) - 1))
    bounds = import_module("mealpy").FloatVar(lb=lower, ub=upper)
    algorithm(**options).solve({"obj_func": objective, "bounds": bounds, "minmax": "min", "log_to": None}, seed=seed)
