"""Calling the user's optimiser, be it a function or a library's class, with what it asks for."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from optuna.samplers import BaseSampler

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.samplers._axes import HALF_WIDTH
from fer_bench.samplers.optimisers.algorithm import Algorithm
from fer_bench.samplers.optimisers.function_run import Objective, seed_global_generators
from fer_bench.samplers.optimisers.libraries import library_of
from fer_bench.samplers.optimisers.timed import run_for_a_time


def is_optimiser(component: Callable[..., Any], options: Mapping[str, Any]) -> bool:
    """Whether `component` wants an objective, and is not a sampler's class or a function that makes a sampler."""
    if library_of(component):
        return True
    if inspect.isclass(component) and issubclass(component, BaseSampler):
        return False
    first = next(iter(inspect.signature(component).parameters.values()), None)
    is_positional = first is not None and first.kind in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD)
    return bool(first and is_positional and first.default is first.empty and first.name not in options)


class Optimiser:
    """Making one refuses what cannot run. `time_spent` gives the share that is gone of a budget in seconds.

    `bounds` are the lower and the upper ones of a test function. A study's are the same for every parameter.
    """

    def __init__(
        self,
        optimiser: Callable[..., Any],
        options: Mapping[str, Any],
        dimensions: int,
        budget: int | None,
        seed: int,
        time_spent: Callable[[], float] | None,
        bounds: tuple[Array, Array] | None = None,
    ) -> None:
        self._bounds = bounds or (np.full(dimensions, -HALF_WIDTH), np.full(dimensions, HALF_WIDTH))
        self.name = getattr(optimiser, "__name__", "the optimiser")
        self._function, self._options = optimiser, options
        self._dimensions, self._budget, self._seed, self._time_spent = dimensions, budget, seed, time_spent
        self._library = library_of(optimiser)
        if self._library:
            if not (budget or time_spent):
                raise InputError(f"{self.name} needs a budget, over which its schedule runs.")
            algorithm = Algorithm(optimiser, self._library, options, repr(options))  # type: ignore[arg-type]
            self._function, self._options = algorithm.rehearsed(dimensions, budget), {}
        self._signature = inspect.signature(self._function)
        try:
            self._signature.bind("objective", "lower", "upper", **self._arguments(budget or (time_spent and 1), seed))
        except TypeError as error:
            raise InputError(f"{self.name} cannot be called as f(objective, lower, upper, ...): {error}.") from None

    def __call__(self, objective: Objective) -> None:
        if self._time_spent and "budget" in self._signature.parameters:
            run_for_a_time(self._run, objective, self._time_spent)
        else:
            self._run(objective, self._budget, 0)

    def _arguments(self, budget: object, seed: int) -> dict[str, Any]:
        context = {"seed": seed, "budget": budget, "dim": self._dimensions}
        given = {
            name: value for name, value in context.items() if name in self._signature.parameters and value is not None
        }
        return {**given, **({"time_spent": self._time_spent} if self._library else self._options)}

    def _run(self, objective: Objective, budget: int | None, restarts: int) -> None:
        """Much published code takes any bound that is not a list for a single number, so lists are tried second."""
        seed, (lower, upper) = (self._seed + restarts) % 2**32, self._bounds
        has_scored = False

        def watched(x: Any) -> Any:
            nonlocal has_scored
            losses = objective(x)
            has_scored = True
            return losses

        def attempt(lower: Any, upper: Any) -> None:
            seed_global_generators(seed)
            self._function(watched, lower, upper, **self._arguments(budget, seed))

        try:
            attempt(lower.copy(), upper.copy())
        except Exception as on_arrays:
            if has_scored or self._library:
                raise
            try:
                attempt(lower.tolist(), upper.tolist())
            except Exception:
                if has_scored:
                    raise
                raise on_arrays from None
