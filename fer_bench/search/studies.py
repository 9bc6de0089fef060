"""Asking a sampler for points and telling it their scores: through an Optuna study or, for our own, directly."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.study import StudyDirection
from optuna.trial import TrialState

from fer_bench.core.ranges import Range
from fer_bench.core.scores import CandidateScore
from fer_bench.core.traits import SamplerTraits
from fer_bench.learners.candidates import Space
from fer_bench.samplers._axes import MaskDistribution, from_unit
from fer_bench.samplers._trials import Axes, Params
from fer_bench.search.checked_sampler import CheckedSampler

_STATES = {"complete": TrialState.COMPLETE, "stopped": TrialState.PRUNED, "failed": TrialState.FAIL}
# Every method that is given the study.
_HOOKS = (
    "before_trial",
    "infer_relative_search_space",
    "sample_relative",
    "sample_independent",
    "after_trial",
    "batch_size",
)


class OptunaStudy:
    """For any sampler. Scores are told in the order in which their points were asked for.

    A mask becomes a parameter from 0 to 1 for each of its units.
    """

    def __init__(self, sampler: BaseSampler, axes: Axes) -> None:
        self._units = {
            name: [f"{name}[{unit}]" for unit in range(axis.units)]
            for name, axis in axes.items()
            if isinstance(axis, MaskDistribution)
        }
        self._axes: Axes = {}
        for name, axis in axes.items():
            self._axes |= (
                dict.fromkeys(self._units[name], FloatDistribution(0, 1)) if name in self._units else {name: axis}
            )
        self._untold = deque[optuna.Trial]()
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            self._study = optuna.create_study(sampler=CheckedSampler(sampler, self._axes), direction="maximize")
        finally:
            optuna.logging.set_verbosity(verbosity)

    @property
    def as_samplers_see_it(self) -> Any:
        return self._study

    def ask(self) -> Params:
        self._untold.append(self._study.ask(self._axes))
        # An enqueued value comes as it was given, perhaps as a NumPy number.
        point = {name: np.asarray(value).item() for name, value in self._untold[-1].params.items()}
        for name, units in self._units.items():
            point[name] = np.array([point.pop(unit) for unit in units])
        return point

    def tell(self, score: CandidateScore) -> None:
        trial = self._untold.popleft()
        if score.state == "stopped" and score.value is not None:
            trial.report(score.value, step=0)
        self._study.tell(trial, score.value if score.state == "complete" else None, _STATES[score.state])


@dataclass
class _Trial:
    number: int
    distributions: Axes
    params: Params = field(default_factory=dict)
    system_attrs: dict[str, Any] = field(default_factory=dict)
    state: TrialState = TrialState.RUNNING
    values: list[float] | None = None


class DirectStudy:
    """The same trials, with only what our samplers read of a study.

    Optuna copies each trial several times, which takes longer than a fit in a series, and most of a replay.
    """

    direction = StudyDirection.MAXIMIZE
    directions = (direction,)

    def __init__(self, sampler: BaseSampler, axes: Axes) -> None:
        self._sampler: Any = sampler
        self._axes, self._trials, self._told = axes, list[_Trial](), 0
        self._fixed = {name: from_unit(axis, 0) for name, axis in axes.items() if axis.single()}
        self._has_mask = any(isinstance(axis, MaskDistribution) for axis in axes.values())

    @property
    def as_samplers_see_it(self) -> Any:
        return self

    def ask(self) -> Params:
        sampler, trial = self._sampler, _Trial(len(self._trials), {})
        self._trials.append(trial)
        sampler.before_trial(self, trial)
        known = sampler.sample_relative(self, trial, sampler.infer_relative_search_space(self, trial)) | self._fixed
        for name, axis in self._axes.items():
            trial.params[name] = known[name] if name in known else self._drawn(trial, name, axis)
            trial.distributions[name] = axis
        return trial.params

    def _drawn(self, trial: _Trial, name: str, axis: BaseDistribution) -> Any:
        draw = self._sampler.sample_independent
        if isinstance(axis, MaskDistribution) and isinstance(self._sampler, RandomSampler):
            # It knows no masks, and so draws the seed of one.
            return np.random.default_rng(draw(self, trial, name, IntDistribution(0, 2**48))).random(axis.units)
        return draw(self, trial, name, axis)

    def tell(self, score: CandidateScore) -> None:
        trial, self._told = self._trials[self._told], self._told + 1
        state, values = _STATES[score.state], None if score.value is None else [score.value]
        self._sampler.after_trial(self, trial, state, values)
        trial.state, trial.values = state, values
        if self._has_mask:
            # The sampler has what it needs, and every trial's positions together could fill the memory.
            trial.params = {}

    def get_trials(self, deepcopy: bool) -> list[_Trial]:
        return self._trials

    def stop(self) -> None:
        """A search ends by its own count, or when the sampler has no batch left."""


def study_for(sampler: BaseSampler, axes: Axes) -> OptunaStudy | DirectStudy:
    return (DirectStudy if is_asked_directly(sampler) else OptunaStudy)(sampler, axes)


def is_asked_directly(sampler: BaseSampler) -> bool:
    """A subclass with hooks of its own may read anything of a study, and gets a real one."""
    authors = (each for each in type(sampler).__mro__ if each is not BaseSampler and vars(each).keys() & _HOOKS)
    return type(sampler) is RandomSampler or not any(SamplerTraits.of(each).needs_optuna_study for each in authors)


def distributions(space: Space) -> dict[str, BaseDistribution]:
    """Step numbers for a stepped range, because Optuna has no stepped log range of its own."""
    return {name: _distribution(each) for name, each in space.items()}


def _distribution(values: Range) -> BaseDistribution:
    if values.mask:
        return MaskDistribution(values.mask.offered)
    if values.count is None:
        return FloatDistribution(values.low, values.high, log=values.kind == "log")
    return (
        CategoricalDistribution(range(values.count))
        if values.kind == "choice"
        else IntDistribution(0, values.count - 1)
    )
