"""The search that suits this engine: whole paths of the cheap parameter, and a model of the rest."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState
from scipy.stats import qmc

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction, check_attributes
from fer_bench.samplers._axes import from_unit, snapped, to_unit, value_count
from fer_bench.samplers._batches import LOCK, BatchSampler, Progress
from fer_bench.samplers._surrogate import upper_bounds

_FIRST_POINTS = 4
_MODELLED_POINTS = 64
_CANDIDATES = 128
_OPTIMISM = 2.0
# The steps on a path that has none of its own.
_PATH_STEPS = 65
# The part of the path's range that is tried around the most promising value.
_WINDOW = 0.25


@dataclass
class _Point:
    """A setting of everything but the path parameter."""

    position: tuple[float, ...]
    tried: set[int] = field(default_factory=set)
    score: float = -math.inf
    best_step: int = 0


@dataclass
class _Progress(Progress):
    points: dict[tuple[float, ...], _Point] = field(default_factory=dict)
    # The best points, which are all that the model sees, so that its cost stays flat.
    modelled: list[_Point] = field(default_factory=list)
    told: set[int] = field(default_factory=set)
    # The current batch, from trial `start` on.
    proposals: list[dict[str, Any]] = field(default_factory=list)


class AutoSampler(BatchSampler[_Progress]):
    """Paths along C or hidden size, a Gaussian process over the rest, and early stopping.

    Each batch is one setting of the rest with several values of `path`, which cost little together.
    `budget` is the number of trials planned, or None if time is the limit; it sets how long paths are.
    A search drops a candidate that trails the best by `stop_margin` after one fold, or by less after more.
    Without `search_space`, the first trial's parameters are searched.
    """

    def __init__(
        self,
        search_space: Mapping[str, BaseDistribution] | None = None,
        path: str | None = None,
        budget: Count | None = None,
        stop_margin: Fraction | None = 0.04,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.search_space = search_space
        self.path = path
        self.budget = budget
        self.stop_margin = stop_margin
        check_attributes(self)

    def batch_size(self, study: Study, number: int) -> int:
        """How many trials can be asked for before any is told; 0 once every point has been tried."""
        with LOCK:
            progress = self._advance(study, number)
            return progress.start + len(progress.proposals) - number if progress.space else int(number == 0)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with LOCK:
            progress = self._progress_of(study)
            offset = trial.number - progress.start
            return progress.proposals[offset] if 0 <= offset < len(progress.proposals) else {}

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        with LOCK:
            self._observe(study, trial, values)

    def _begin(self, study_name: str) -> _Progress:
        return _Progress(study_name=study_name, space=_varying(self.search_space or {}))

    def _observe(self, study: Study, trial: FrozenTrial, values: Sequence[float] | None) -> None:
        progress = self._progress_of(study)
        progress.told.add(trial.number)
        progress.space = progress.space or _varying(trial.distributions)
        if any(trial.distributions.get(name) != axis for name, axis in progress.space.items()):
            return
        units = {name: to_unit(axis, trial.params[name]) for name, axis in progress.space.items()}
        steps = self._steps(progress)
        step = min(int(units.pop(self.path or "", 0) * steps), steps - 1)
        position = tuple(round(unit, 9) for unit in units.values())
        if position not in progress.points:
            progress.points[position] = _Point(position)
        point = progress.points[position]
        point.tried.add(step)
        # A trial that was stopped early reports an estimate.
        if scores := values or list(trial.intermediate_values.values()):
            score = scores[-1] if study.direction == StudyDirection.MAXIMIZE else -scores[-1]
            if score > point.score:
                point.score, point.best_step = score, step
        if all(point is not each for each in progress.modelled):
            progress.modelled = heapq.nlargest(
                _MODELLED_POINTS, [*progress.modelled, point], key=lambda each: each.score
            )

    def _advance(self, study: Study, number: int) -> _Progress:
        progress = self._progress_of(study)
        if number < progress.start + len(progress.proposals):
            return progress
        if len(progress.told) < number:
            # These trials ran elsewhere: before a resume, or in another process.
            for trial in study.get_trials(deepcopy=False):
                if trial.state.is_finished() and trial.number not in progress.told:
                    self._observe(study, trial, trial.values)
        if progress.space:
            progress.start, progress.proposals = (
                number,
                self._propose(progress, np.random.default_rng([self.seed, number])),
            )
            progress.batches += 1
        return progress

    def _steps(self, progress: _Progress) -> int:
        return (value_count(progress.space[self.path]) or _PATH_STEPS) if self.path in progress.space else 1

    def _propose(self, progress: _Progress, generator: np.random.Generator) -> list[dict[str, Any]]:
        rest = {name: axis for name, axis in progress.space.items() if name != self.path}
        steps, length = self._steps(progress), min(max((self.budget or 200) // 25, 3), 8)
        exploring = len(progress.points) < _FIRST_POINTS or progress.modelled[0].score == -math.inf
        ranked = sorted(progress.modelled, key=lambda point: -point.score)
        # Every third batch fills in the path of a leading point, at its own steps.
        unfinished = [point for point in ranked[:3] if _untried_near(point, steps, length // 2)]
        position = (
            None
            if unfinished and not exploring and progress.batches % 3 == 2
            else self._new_position(progress, rest, exploring, generator)
        )
        if position is None:
            point = next(iter(unfinished), None) or next(
                (each for each in progress.points.values() if len(each.tried) < steps), None
            )
            if point is None:
                return []
            position, chosen = point.position, sorted(_untried_near(point, steps, steps)[:length])
        else:
            width = steps if exploring else min(steps, max(length, _WINDOW * steps))
            low = 0 if exploring else np.clip(_nearby_best_step(position, ranked) - width / 2 + 0.5, 0, steps - width)
            chosen = np.unique((low + (np.arange(length) + generator.random()) * width / length).astype(int)).tolist()
        fixed = {name: from_unit(axis, at) for (name, axis), at in zip(rest.items(), position, strict=True)}
        if self.path is None or self.path not in progress.space:
            return [fixed]
        return [fixed | {self.path: from_unit(progress.space[self.path], (step + 0.5) / steps)} for step in chosen]

    def _new_position(
        self, progress: _Progress, rest: dict[str, BaseDistribution], exploring: bool, generator: np.random.Generator
    ) -> tuple[float, ...] | None:
        """An untried setting of the rest, or None if there seems to be none left."""
        if not rest:
            return None if progress.points else ()
        seen = np.array([point.position for point in progress.modelled]).reshape(-1, len(rest))
        scores = np.array([point.score for point in progress.modelled])
        draws = generator.random((_CANDIDATES, len(rest)))
        if exploring:
            spread = qmc.LatinHypercube(len(rest), rng=np.random.default_rng(self.seed)).random(_FIRST_POINTS)
            draws[0] = spread[len(progress.points) % _FIRST_POINTS]
        else:
            leaders = seen[generator.choice(np.argsort(-scores, kind="stable")[:4], _CANDIDATES)]
            reach = 10 ** generator.uniform(-1.7, -0.6, (_CANDIDATES, 1))
            draws = np.r_[draws, (leaders + reach * generator.standard_normal(leaders.shape)).clip(0, 1)]
        on_steps = np.column_stack([snapped(axis, column) for axis, column in zip(rest.values(), draws.T, strict=True)])
        fresh = [each for each in dict.fromkeys(map(tuple, on_steps.round(9).tolist())) if each not in progress.points]
        if exploring or not fresh:
            return next(iter(fresh), None)
        categorical = np.array([isinstance(axis, CategoricalDistribution) for axis in rest.values()])
        return fresh[upper_bounds(seen, scores, np.array(fresh), categorical, _OPTIMISM).argmax()]


def _varying(space: Mapping[str, BaseDistribution]) -> dict[str, BaseDistribution]:
    return {name: axis for name, axis in space.items() if not axis.single()}


def _untried_near(point: _Point, steps: int, reach: int) -> list[int]:
    """Untried steps within `reach` of the point's best, nearest first."""
    near = range(max(0, point.best_step - reach), min(steps, point.best_step + reach + 1))
    return sorted((step for step in near if step not in point.tried), key=lambda step: abs(step - point.best_step))


def _nearby_best_step(position: tuple[float, ...], ranked: list[_Point]) -> float:
    """The best steps of the better points, weighted by their closeness."""
    better = [point for point in ranked[: max(3, len(ranked) // 2)] if point.score > -math.inf]
    gaps: Array = np.array([point.position for point in better]) - position
    return float(np.average([point.best_step for point in better], weights=1 / ((gaps**2).sum(axis=1) + 0.003)))
