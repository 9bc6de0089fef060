"""Holding the user's Optuna sampler to its distributions."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from fer_bench.core.errors import InputError
from fer_bench.samplers._axes import as_numeric
from fer_bench.samplers._trials import Axes, Params
from fer_bench.samplers.optuna_private import enqueued

# The relative error that a trip through logarithms may leave at an end of a range.
_ROUNDING = 1e-12


class CheckedSampler(BaseSampler):
    """Optuna accepts a stray value that is independent or enqueued, and silently replaces one that is relative."""

    def __init__(self, sampler: BaseSampler, axes: Axes) -> None:
        self._sampler, self._axes = sampler, axes

    def __getattr__(self, name: str) -> Any:
        """For a sampler that looks itself up as `study.sampler`."""
        return getattr(object.__getattribute__(self, "_sampler"), name)

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._sampler.before_trial(study, trial)
        self._all_checked(enqueued(trial))

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Axes:
        return self._sampler.infer_relative_search_space(study, trial)

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: Axes) -> Params:
        return self._all_checked(self._sampler.sample_relative(study, trial, search_space))

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self._checked(param_name, self._sampler.sample_independent(study, trial, param_name, param_distribution))

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        self._sampler.after_trial(study, trial, state, values)

    def _all_checked(self, params: Params) -> Params:
        return {name: self._checked(name, value) if name in self._axes else value for name, value in params.items()}

    def _checked(self, name: str, value: Any) -> Any:
        axis = self._axes[name]
        if isinstance(axis, CategoricalDistribution):
            low, high, kind = 0.0, len(axis.choices) - 1.0, "a choice's number"
        else:
            low, high = as_numeric(axis).low, as_numeric(axis).high
            kind = "a step number" if isinstance(axis, IntDistribution) else "a number"
        if isinstance(value, Real):
            nearest = float(min(max(float(value), low), high))
            is_whole = isinstance(axis, CategoricalDistribution | IntDistribution)
            if is_whole and value == nearest and nearest.is_integer():
                return int(nearest)
            if not is_whole and abs(float(value) - nearest) <= _ROUNDING * abs(nearest):
                return nearest
        raise InputError(
            f"{type(self._sampler).__name__} proposed {value!r} for {name}, which is outside its distribution: "
            f"{kind} from {low:g} to {high:g}."
        )
