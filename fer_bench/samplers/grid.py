"""Exhaustive search, at a constant cost per trial."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias

import numpy as np
from optuna import Study, TrialPruned
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState
from pydantic import Field

from fer_bench.core.parameters import check_attributes
from fer_bench.core.traits import SamplerTraits
from fer_bench.samplers._axes import as_numeric, nth_value, value_count
from fer_bench.samplers._trials import LOCK, Axes, Params, StudySampler, stop_optimizing
from fer_bench.samplers.optuna_private import enqueued

_POINTS_WITHOUT_STEP = 11

Grid: TypeAlias = dict[str, Sequence[Any]]


@dataclass
class _Coverage:
    """Which points of the grid the trials of one study have taken. Points are numbered in the grid's order."""

    study: Study
    grid: Grid
    # All points before `first_free` are taken, and so are those in `taken`.
    first_free: int = 0
    taken: set[int] = field(default_factory=set)
    # The trial that can begin without a recount.
    next_trial: int | None = 0
    # The points of this process's running trials; None for a trial that came after the last point.
    running: dict[int, Params | None] = field(default_factory=dict)
    # This process's running trials that began before the grid was known.
    early: set[int] = field(default_factory=set)

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    def point(self, index: int) -> Params:
        return _point_at(index, dict(reversed(self.grid.items())))

    def _index(self, point: Params) -> int | None:
        index = 0
        for name, values in self.grid.items():
            if point[name] not in values:
                return None
            index = index * len(values) + values.index(point[name])
        return index

    def take(self, given: Params) -> Params | None:
        """Take the first free point, with the values in `given` in place of its own."""
        if self.first_free >= self.size:
            return None
        point = self.point(self.first_free) | given
        index = self._index(point) if given else self.first_free
        if index is not None and index >= self.first_free:
            self.taken.add(index)
        while self.first_free in self.taken:
            self.taken.remove(self.first_free)
            self.first_free += 1
        return point

    def recount(self, current: int | None = None) -> None:
        """Start again from the stored trials, some of which ran elsewhere or began out of order.

        The `current` trial is left out. An earlier one that has not stored its point yet takes
        what its own process will give it.
        """
        self.first_free, self.taken, undecided = 0, set(), []
        for trial in self.study.get_trials(deepcopy=False):
            known = _point_at(trial.number, self.grid) if trial.number in self.early else self.running.get(trial.number)
            given = (known or {}) | enqueued(trial) | trial.params
            if trial.number == current or trial.state == TrialState.WAITING:
                continue
            if given.keys() >= self.grid.keys():
                self.take(given)
            elif current is not None and trial.number < current:
                undecided.append(enqueued(trial))
        for given in undecided:
            self.take(given)


@SamplerTraits(proposes_series=True, needs_optuna_study=False)
class GridSampler(StudySampler[_Coverage]):
    """Every point once, with the last parameter changing fastest; `optimize` stops at the end.

    A point that an enqueued trial, another thread or another process has taken is not proposed again.

    Parameters
    ----------
    search_space : maps names to values or to distributions. Without it, the grid is made from the
        distributions of the first trial to finish. A range gives all its steps, or 11 values if it has no step.
    points : caps the values per range.
    seed : has no effect, as the order is fixed.

    Examples
    --------
    >>> study = optuna.create_study(sampler=GridSampler({"C": [1, 10, 100], "gamma": [0.1, 1]}))
    """

    def __init__(
        self,
        search_space: Mapping[str, Sequence[Any] | BaseDistribution] | None = None,
        points: Annotated[int, Field(ge=2)] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.search_space = search_space and {
            name: values if isinstance(values, BaseDistribution) else list(values)
            for name, values in search_space.items()
        }
        self.points = points
        check_attributes(self)
        self._given = self._grid(self.search_space or {})

    @property
    def size(self) -> int:
        """The number of points."""
        return self._following[1].size if self._following else math.prod(map(len, self._given.values()))

    def batch_size(self, study: Study, number: int) -> int:
        """What is left of the fastest parameter's run of values."""
        run = len(next(reversed(self._state_of(study).grid.values()), [None]))
        return run - number % run

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        with LOCK:
            coverage = self._state_of(study)
            if not coverage.grid:
                stored = coverage.study.get_trials(deepcopy=False)
                shown = (each.distributions for each in stored if each.state.is_finished() and each.distributions)
                coverage.grid = self._grid(next(shown, {}))
            if not coverage.grid:
                coverage.early.add(trial.number)
                return
            if trial.number != coverage.next_trial:
                coverage.recount(trial.number)
            coverage.running[trial.number] = coverage.take(enqueued(trial))
            coverage.next_trial = trial.number + 1

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Axes:
        return {}

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: Axes) -> Params:
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        coverage = self._state_of(study)
        if trial.number in coverage.early:
            # With the first parameter changing fastest, a value does not depend on the parameters still to come.
            grid_so_far = self._grid({**trial.distributions, param_name: param_distribution})
            return _point_at(trial.number, grid_so_far)[param_name]
        point = coverage.running.get(trial.number)
        if point is None:
            if stop_optimizing(study):
                raise TrialPruned("every point of the grid has been taken")
            point = coverage.point(trial.number)
        if param_name not in point:
            raise ValueError(f"the parameter '{param_name}' is not in the grid")
        return point[param_name]

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        with LOCK:
            coverage = self._state_of(study)
            if trial.number in coverage.early and trial.distributions:
                coverage.grid = coverage.grid or self._grid(trial.distributions)
                coverage.recount()
                coverage.next_trial = None
            coverage.running.pop(trial.number, None)
            coverage.early.discard(trial.number)
            if coverage.first_free >= coverage.size:
                stop_optimizing(study)

    def _begin(self, study: Study) -> _Coverage:
        return _Coverage(study, self._given)

    def _grid(self, space: Mapping[str, Sequence[Any] | BaseDistribution]) -> Grid:
        return {name: self._values(axis) for name, axis in space.items()}

    def _values(self, axis: Sequence[Any] | BaseDistribution) -> Sequence[Any]:
        if not isinstance(axis, BaseDistribution):
            return axis
        if isinstance(axis, CategoricalDistribution):
            return axis.choices
        count = value_count(axis)
        if count is not None:
            steps = np.linspace(0, count - 1, min(count, self.points or count))
            return [nth_value(axis, round(step)) for step in steps]
        numeric = as_numeric(axis)
        spaced = (np.geomspace if numeric.log else np.linspace)(
            numeric.low, numeric.high, self.points or _POINTS_WITHOUT_STEP
        )
        return np.unique(np.rint(spaced).astype(int) if isinstance(numeric, IntDistribution) else spaced).tolist()


def _point_at(number: int, grid: Grid) -> Params:
    """Point `number`, counting with the first parameter changing fastest."""
    point = {}
    for name, values in grid.items():
        number, index = divmod(number, len(values))
        point[name] = values[index]
    return point
