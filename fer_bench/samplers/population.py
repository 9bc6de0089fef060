"""The base class that turns a population method into an Optuna sampler."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, NoReturn

import numpy as np
from optuna import Study
from optuna.distributions import CategoricalDistribution
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.parameters import check_attributes
from fer_bench.samplers._axes import MaskDistribution, to_unit, width
from fer_bench.samplers._batches import Batches, BatchSampler
from fer_bench.samplers._trials import (
    Axes,
    FinishedTrial,
    Params,
    TrialLog,
    columns_of,
    dimensions_of,
    params_at,
    varying,
)
from fer_bench.samplers.box import Box

PopulationSize = Annotated[int, Field(ge=3, le=100_000)]


@dataclass
class _Generations(Batches):
    # The positions of the latest batch, unless it was random.
    asked: Array | None = None
    asks: int = 0
    # Trials that finished after their batch was told, and have not been told since.
    late: list[FinishedTrial] = field(default_factory=list)


class PopulationSampler(BatchSampler[_Generations]):
    """An optimiser that asks and tells arrays. A subclass writes `ask` and `tell`, and may extend `start`.

    Positions are (points, parameters) arrays from 0 to 1, on which log ranges are even. A lower loss is
    better, and a failed trial's is infinite. The first `population` trials are random, and go to `start`.

    `tell` gets one row for each row of the last `ask`. Use its positions, which differ from those asked
    where a trial was enqueued. In a parallel study, trials that are still running count as failed at first,
    and take the place of a later batch's worst rows when they finish.

    Parameters
    ----------
    population : the number of random points to begin with.
    seed : decides those points and the generator that `ask` gets.

    Examples
    --------
    >>> class Climbers(PopulationSampler):
    ...     def ask(self, generator):
    ...         return self.positions + generator.normal(0, 0.1, self.positions.shape)
    ...
    ...     def tell(self, positions, losses):
    ...         better = losses < self.losses
    ...         self.positions[better], self.losses[better] = positions[better], losses[better]
    >>> study = optuna.create_study(sampler=Climbers(population=10, seed=0))
    """

    # Whether `tell` gets positions moved onto the steps of stepped ranges, rather than as they were asked.
    keeps_to_steps: ClassVar[bool] = False
    # Which columns are categories, and which are the units of a mask. Both are set before `start`.
    categorical: Array
    in_mask: Array | np.bool_ = np.False_
    _box = Box()

    def __init__(self, population: PopulationSize = 20, seed: int | None = None) -> None:
        super().__init__(seed)
        self.population = population

    def __post_init__(self) -> None:
        """Ends the constructor of a subclass that is a dataclass, with `population` and `seed` among its fields."""
        PopulationSampler.__init__(self, self.population, self.seed)
        check_attributes(self)

    def start(self, positions: Array, losses: Array) -> None:
        """Begin a study from its random points. Set all state here, so that the sampler can serve another study."""
        self.positions, self.losses = positions, losses

    @abstractmethod
    def ask(self, generator: np.random.Generator) -> Array:
        """The next positions, one row or more. They are clipped to the ranges."""

    @abstractmethod
    def tell(self, positions: Array, losses: Array) -> None:
        """Learn from the positions that were tried."""

    @property
    def keeps_digits(self) -> bool:
        """Whether `minimise` can come as near to the origin as a float can.

        Positions from 0 to 1, which a user's own methods count on, get no nearer than 1e-16 of the range.
        """
        methods = (getattr(type(self), name) for name in ("start", "ask", "tell"))
        return all(method.__module__.startswith(f"{__package__}.") for method in methods)

    def minimise(self, objective: Callable[[Array], Array], lower: Array, upper: Array) -> NoReturn:
        """With no study: give `objective` a generation of points at a time, until it raises."""
        span = upper - lower
        self._box = box = Box(lower / span, 0.0, span) if self.keeps_digits else Box(0.0, -lower / span, span)
        self.categorical = np.zeros(len(span), bool)
        positions = box.lowest + first_points(self.seed).random((self.population, len(span)))
        self.start(positions, objective(box.coordinates(positions)))
        asks = 0
        while True:
            positions, asks = self._asked(asks, len(span)), asks + 1
            self.tell(positions, objective(box.coordinates(positions)))

    def _asked(self, earlier_asks: int, columns: int) -> Array:
        asked = np.array(self.ask(np.random.default_rng([self.seed, earlier_asks])), float)
        if asked.shape[1:] != (columns,) or not len(asked) or np.isnan(asked).any():
            raise InputError(
                f"{type(self).__name__}.ask must return rows of {columns} numbers, none of them NaN, "
                f"but returned shape {asked.shape}."
            )
        return self._box.clipped(asked)

    def _begin(self, study: Study) -> _Generations:
        return _Generations(TrialLog(study))

    def _next_batch(self, state: _Generations, finished: dict[int, FinishedTrial]) -> list[Params]:
        state.late += [trial for number, trial in finished.items() if number < state.start and trial.loss < np.inf]
        state.space = state.space or _common_space(list(finished.values()))
        if not state.space:
            return [{} for _ in range(self.population)]
        positions, losses = self._results(state, finished)
        if state.asked is None:
            self.categorical = columns_of(state.space, CategoricalDistribution)
            self.in_mask = columns_of(state.space, MaskDistribution)
            self.start(positions, losses)
        else:
            self.tell(positions, losses)
        state.asked, state.asks = self._asked(state.asks, positions.shape[1]), state.asks + 1
        # A copy, because a mask's value is a part of its row, and `tell` may change the rows that it gets.
        return [params_at(state.space, position) for position in state.asked.copy()]

    def _results(self, state: _Generations, finished: dict[int, FinishedTrial]) -> tuple[Array, Array]:
        """The positions and losses of the latest batch."""
        shape = (state.stop - state.start, dimensions_of(state.space))
        positions = np.random.default_rng(self.seed).random(shape) if state.asked is None else state.asked
        losses = np.full(len(positions), np.inf)
        for row, number in enumerate(range(state.start, state.stop)):
            if trial := finished.get(number):
                as_asked = state.asked is not None and state.proposals[number].items() <= trial.params.items()
                if self.keeps_to_steps or not as_asked:
                    positions[row] = _position(trial, state.space)
                losses[row] = trial.loss
        state.late.sort(key=lambda trial: -trial.loss)
        for row in np.argsort(-losses, kind="stable"):
            if state.late and state.late[-1].loss < losses[row]:
                trial = state.late.pop()
                positions[row], losses[row] = _position(trial, state.space), trial.loss
        return positions, losses


def first_points(seed: int) -> np.random.Generator:
    """Draws the first points of `minimise`, by a stream that no `ask` gets."""
    return np.random.default_rng([seed, 0, 1])


def _common_space(trials: list[FinishedTrial]) -> Axes:
    """The parameters that every successful trial has alike. Conditional ones are drawn at random."""
    spaces = [varying(trial.distributions) for trial in trials if trial.loss < np.inf]
    return {
        name: axis
        for name, axis in sorted(spaces[0].items() if spaces else [])
        if all(space.get(name) == axis for space in spaces)
    }


def _position(trial: FinishedTrial, space: Axes) -> Array:
    return np.hstack(
        [
            to_unit(axis, trial.params[name]) if trial.distributions.get(name) == axis else np.full(width(axis), 0.5)
            for name, axis in space.items()
        ]
    )
