"""The bookkeeping that turns a population method into an Optuna sampler."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from fer_bench.core.arrays import Array
from fer_bench.samplers._axes import from_unit, to_unit
from fer_bench.samplers._batches import LOCK, BatchSampler, Progress


class _Finished(NamedTuple):
    params: dict[str, Any]
    distributions: dict[str, BaseDistribution]
    loss: float


@dataclass
class Population:
    """`positions` is (members, parameters), from 0 to 1. A lower loss is better; a failure's is infinite."""

    positions: Array
    losses: Array
    categorical: Array

    def sort(self) -> None:
        order = np.argsort(self.losses, kind="stable")
        self.positions, self.losses = self.positions[order], self.losses[order]


@dataclass
class _Progress(Progress):
    """The current batch is trials `start` to `stop`."""

    stop: int
    finished: dict[int, _Finished] = field(default_factory=dict)
    population: Population | None = None
    proposals: Array = field(default_factory=lambda: np.empty(0))
    members: Array = field(default_factory=lambda: np.empty(0))


class PopulationSampler(BatchSampler[_Progress]):
    """The first `population` trials are random; after them, trials come in batches.

    A batch depends only on the seed and on earlier batches. So asking for a whole batch at once, asking
    trial by trial, and resuming a stored study with a new sampler all give the same trials. A trial
    that is still running when the next batch begins counts as failed.
    """

    def __init__(self, population: int, seed: int | None) -> None:
        super().__init__(seed)
        self.population = population

    @abstractmethod
    def _propose(self, population: Population, batch: int, generator: np.random.Generator) -> tuple[Array, Array]:
        """The members that batch number `batch` would replace, and the positions proposed for them."""

    @abstractmethod
    def _accepts(self, old_losses: Array, new_losses: Array) -> Array:
        """Which proposals replace their members."""

    def batch_size(self, study: Study, number: int) -> int:
        """How many trials, from trial `number` on, can be asked for before any of them is told."""
        with LOCK:
            return max(1, self._advance(study, number).stop - number)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with LOCK:
            progress = self._progress_of(study)
            if not search_space or not progress.start <= trial.number < progress.stop:
                return {}
            position = progress.proposals[trial.number - progress.start]
        return {name: from_unit(axis, at) for (name, axis), at in zip(search_space.items(), position, strict=True)}

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        with LOCK:
            self._progress_of(study).finished[trial.number] = _finished(study, trial, state, values)

    def _begin(self, study_name: str) -> _Progress:
        return _Progress(study_name=study_name, stop=self.population)

    def _advance(self, study: Study, number: int) -> _Progress:
        progress = self._progress_of(study)
        while number >= progress.stop:
            trials = self._current_batch(study, progress)
            if progress.population is None:
                progress.space = _common_space(trials)
            positions = np.array([_position(trial, progress.space) for trial in trials])
            losses = np.array([trial.loss for trial in trials])
            if not progress.space:
                # Nothing is known yet, so another random generation follows.
                progress.start, progress.stop = progress.stop, progress.stop + self.population
                continue
            if progress.population is None:
                categorical = [isinstance(axis, CategoricalDistribution) for axis in progress.space.values()]
                progress.population = Population(positions, losses, np.array(categorical))
            else:
                kept = self._accepts(progress.population.losses[progress.members], losses)
                progress.population.positions[progress.members[kept]] = positions[kept]
                progress.population.losses[progress.members[kept]] = losses[kept]
            generator = np.random.default_rng([self.seed, progress.batches])
            progress.members, proposals = self._propose(progress.population, progress.batches, generator)
            progress.proposals = proposals.clip(0, 1)
            progress.start, progress.stop = progress.stop, progress.stop + len(proposals)
            progress.batches += 1
        return progress

    def _current_batch(self, study: Study, progress: _Progress) -> list[_Finished]:
        numbers = range(progress.start, progress.stop)
        if any(number not in progress.finished for number in numbers):
            # These trials ran elsewhere: before a resume, or in another process.
            for trial in study.get_trials(deepcopy=False)[progress.start :]:
                if trial.state.is_finished():
                    progress.finished[trial.number] = _finished(study, trial, trial.state, trial.values)
        return [progress.finished.pop(number, _Finished({}, {}, np.inf)) for number in numbers]


def _finished(study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> _Finished:
    sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
    loss = sign * values[0] if state == TrialState.COMPLETE and values else np.inf
    return _Finished(trial.params, trial.distributions, loss)


def _common_space(trials: list[_Finished]) -> dict[str, BaseDistribution]:
    """The parameters that every successful trial has alike. Conditional ones are drawn at random."""
    spaces = [trial.distributions for trial in trials if trial.loss < np.inf]
    return {
        name: axis
        for name, axis in sorted(spaces[0].items() if spaces else [])
        if not axis.single() and all(space.get(name) == axis for space in spaces)
    }


def _position(trial: _Finished, space: dict[str, BaseDistribution]) -> list[float]:
    return [
        to_unit(axis, trial.params[name]) if trial.distributions.get(name) == axis else 0.5
        for name, axis in space.items()
    ]
