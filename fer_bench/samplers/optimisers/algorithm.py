"""An algorithm class of NiaPy or mealpy as an optimiser function, whose schedule is fitted to the budget."""

import io
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import USER_CODE_ERRORS, InputError, describe, unknown
from fer_bench.samplers._axes import HALF_WIDTH
from fer_bench.samplers.optimisers.function_run import BudgetSpent, Objective, seeded_generators
from fer_bench.samplers.optimisers.libraries import Library
from fer_bench.samplers.optimisers.options import named_options, takes, words_in_code
from fer_bench.samplers.optimisers.schedule import Rehearsal, Schedule
from fer_bench.samplers.optimisers.watchdog import watched

# The names under which a class may want the length of its schedule.
_LENGTH_OPTIONS = ("epoch", "max_iters")
_RUN_OPTIONS = ("seed", "max_evals", *_LENGTH_OPTIONS)
# A larger budget, or a time, is scaled from a rehearsal of this many points.
_MOST_REHEARSED, _REHEARSED_FOR_A_TIME = 20_000, 1000
# What an iteration costs may depend on how many there are, so each rehearsal tries the count of the one before.
_MOST_REHEARSALS = 3
# As a share of a budget in seconds. A search that ends in its first population is a random one.
_MOST_TIME_FOR_A_POPULATION = 0.9


@dataclass(frozen=True)
class Algorithm:
    """A class with its options. Equal ones share their rehearsals, which are the same for every seed."""

    make: type
    library: Library
    options: Mapping[str, Any] = field(compare=False)
    # Stands for the options, which need not be hashable.
    options_text: str

    def rehearsed(self, dimensions: int, budget: int | None) -> Callable[..., None]:
        """The function that runs it, once all that could be refused has been. With no `budget`, time is the limit."""
        self._refuse_ignored_options()
        if budget is None and any(base.__module__ == "niapy.algorithms.other.rs" for base in self.make.__mro__):
            raise InputError(f"{self.make.__name__} draws all its points ahead, so it needs a budget in proposals.")
        rehearsal = _rehearsal(self, dimensions, min(budget or _REHEARSED_FOR_A_TIME, _MOST_REHEARSED))
        for name in _LENGTH_OPTIONS:
            if name in self.options and (not budget or self.options[name] != rehearsal.iterations_in(budget)):
                fitting = f"{rehearsal.iterations_in(budget):,} iterations fit the budget" if budget else "time decides"
                raise InputError(
                    f"{self.make.__name__}: {name} is {self.options[name]!r}, but {fitting}. "
                    f"Leave {name} out, and the schedule ends as the budget does."
                )

        def run(
            objective: Objective,
            lower: Array,
            upper: Array,
            budget: int,
            seed: int,
            time_spent: Callable[[], float] | None = None,
        ) -> None:
            schedule = Schedule(budget, rehearsal.iterations_in(budget), rehearsal, time_spent)

            def in_time(x: Array) -> float:
                if time_spent and not schedule.starts and time_spent() > _MOST_TIME_FOR_A_POPULATION:
                    raise InputError(f"its first population takes the whole time. {self.way_out}")
                return objective(x)

            self.run(self.options, in_time, lower, upper, schedule, seed)

        return run

    def run(
        self,
        options: Mapping[str, Any],
        objective: Objective,
        lower: Array,
        upper: Array,
        schedule: Schedule,
        seed: int,
    ) -> None:
        def counted(x: Array) -> float:
            schedule.spent += 1
            return objective(x)

        ours = {"seed": seed, "max_evals": schedule.budget} | dict.fromkeys(_LENGTH_OPTIONS, schedule.iterations)
        optimiser = self.make(**{**options, **{name: ours[name] for name in self._set_by_run}})
        with watched(counted) as guarded:
            self.library.run(optimiser, guarded, lower, upper, schedule, seed)

    @property
    def way_out(self) -> str:
        return f"Lower {self.library.population_option}, or raise the budget."

    @cached_property
    def _named(self) -> list[str]:
        return list(dict.fromkeys([*named_options(self.make), *self.library.usual_options]))

    @cached_property
    def _set_by_run(self) -> list[str]:
        return [name for name in _RUN_OPTIONS if name in self._named and takes(self.make, name, self.options)]

    def _refuse_ignored_options(self) -> None:
        make, options = self.make, self.options
        possible = {*self._named, *words_in_code(make, self.library.name)}
        with _silently():
            lengths = {*_LENGTH_OPTIONS} & {*self._set_by_run}
            for name in options:
                if name in _RUN_OPTIONS and name not in lengths:
                    raise InputError(f"{make.__name__}: leave {name} out, since the search's budget and seed set it.")
                if name not in possible or not takes(make, name, options):
                    known = [each for each in self._named if each not in _RUN_OPTIONS and takes(make, each, options)]
                    raise InputError(f"{make.__name__}: {unknown('option', name, known)}")


@lru_cache(256)
def _rehearsal(algorithm: Algorithm, dimensions: int, budget: int) -> Rehearsal:
    tried = [_rehearse(algorithm, dimensions, Schedule(budget, budget, None), 0)]
    for seed in range(1, _MOST_REHEARSALS):
        tried.append(_rehearse(algorithm, dimensions, Schedule(budget, len(tried[-1]), None), seed))
        if tried[-1] == tried[-2]:
            break
    return Rehearsal(budget, tried[-1], is_steady=tried[-1] == tried[-2])


def _rehearse(algorithm: Algorithm, dimensions: int, schedule: Schedule, seed: int) -> tuple[int, ...]:
    name, upper = algorithm.make.__name__, np.full(dimensions, HALF_WIDTH)
    optimum = np.linspace(-2, 3, dimensions)

    def bowl(x: Array) -> float:
        if schedule.spent >= schedule.budget:
            raise BudgetSpent
        return 0.1 + float(np.square(x - optimum).mean()) / 100

    try:
        with _silently(seed), suppress(BudgetSpent):
            algorithm.run(deepcopy(algorithm.options), bowl, -upper, upper, schedule, seed)
    except USER_CODE_ERRORS as error:
        raise InputError(
            f"{name} failed in a rehearsal of {schedule.iterations:,} iterations on {dimensions} parameters. "
            f"{describe(error)}"
        ) from error
    if schedule.spent < schedule.budget:
        raise InputError(f"{name} ends by itself after {schedule.spent:,} of {schedule.budget:,} proposals.")
    if not schedule.starts:
        raise InputError(
            f"{name} spends all {schedule.budget:,} proposals on its first population, as random search would. "
            f"{algorithm.way_out}"
        )
    return tuple(schedule.starts)


@contextmanager
def _silently(seed: int = 0) -> Iterator[None]:
    """For what is no part of the search: it prints and logs nothing, and leaves the global generators alone."""
    with seeded_generators(seed), redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        before = logging.root.manager.disable
        logging.disable()
        try:
            yield
        finally:
            logging.disable(before)
