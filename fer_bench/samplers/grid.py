"""Exhaustive search, at a constant cost per trial."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState
from pydantic import Field

from fer_bench.core.parameters import check_attributes
from fer_bench.samplers._axes import as_numeric, nth_value, value_count

_POINTS_WITHOUT_STEP = 11


class GridSampler(BaseSampler):
    """Every point once, with the last parameter changing fastest; `optimize` stops at the end.

    `search_space` maps names to values or to distributions. Without it, the grid is made from the
    first trial's distributions. A range gives all its steps, or 11 values if it has no step; `points`
    caps the values per range. The order is fixed, so `seed` has no effect.
    """

    def __init__(
        self,
        search_space: Mapping[str, Sequence[Any] | BaseDistribution] | None = None,
        points: Annotated[int, Field(ge=2)] | None = None,
        seed: int | None = None,
    ) -> None:
        self.search_space = search_space and {
            name: values if isinstance(values, BaseDistribution) else list(values)
            for name, values in search_space.items()
        }
        self.points = points
        self.seed = seed
        check_attributes(self)
        self._axes = {name: self._values(axis) for name, axis in (self.search_space or {}).items()}

    @property
    def size(self) -> int:
        return math.prod(map(len, self._axes.values()))

    def batch_size(self, study: Study, number: int) -> int:
        """What is left of the fastest parameter's run of values."""
        run = len(next(reversed(self._axes.values()), [None]))
        return run - number % run

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        if self.search_space is None and trial.number == 0:
            return self._axes.setdefault(param_name, self._values(param_distribution))[0]
        if self.search_space is None and not self._axes:
            first = study.get_trials(deepcopy=False)[0]
            self._axes = {name: self._values(axis) for name, axis in first.distributions.items()}
        remainder = trial.number
        for name, values in reversed(self._axes.items()):
            remainder, index = divmod(remainder, len(values))
            if name == param_name:
                return values[index]
        raise ValueError(f"the parameter '{param_name}' is not in the grid")

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        if trial.number + 1 >= self.size:
            # Optuna refuses to stop a study that is driven by ask and tell.
            with suppress(RuntimeError):
                study.stop()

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
