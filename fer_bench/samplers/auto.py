"""The search that suits this engine: whole paths of the cheap parameter, and a model of the rest."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from scipy.stats import qmc

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, check_attributes
from fer_bench.core.traits import SamplerTraits
from fer_bench.samplers._axes import from_unit, snapped, to_unit, value_count
from fer_bench.samplers._batches import Batches, BatchSampler
from fer_bench.samplers._surrogate import upper_bounds
from fer_bench.samplers._trials import Axes, FinishedTrial, Params, TrialLog, params_at, varying

_FIRST_PATHS = 4
_MODELLED_PATHS = 64
_CANDIDATES = 128
_OPTIMISM = 2.0
# The steps on a path that has none of its own.
_PATH_STEPS = 65
# The part of the path's range that is tried around the most promising value.
_WINDOW = 0.25


@dataclass
class _Path:
    """The trials that share a setting, `position`, of everything but the path parameter."""

    position: tuple[float, ...]
    tried: set[int] = field(default_factory=set)
    score: float = -math.inf
    best_step: int = 0


@dataclass
class _Paths(Batches):
    paths: dict[tuple[float, ...], _Path] = field(default_factory=dict)
    # The best paths, which are all that the model sees, so that its cost stays flat.
    modelled: list[_Path] = field(default_factory=list)
    batches: int = 0


@SamplerTraits(proposes_series=True)
class AutoSampler(BatchSampler[_Paths]):
    """Paths along C or hidden size, and a Gaussian process over the rest.

    Each batch is one setting of the rest with several values of `path`, which cost little together.

    Parameters
    ----------
    search_space : the parameters to tune. Without it, they are those of the first trial.
    path : the parameter that is cheap to vary, if there is one.
    budget : the number of trials planned, or None if time is the limit. It sets how long paths are.
    side_by_side : how many settings of the rest make a batch, so that costly ones can run at the same time.

    Examples
    --------
    >>> study = optuna.create_study(sampler=AutoSampler(path="C", budget=200, seed=0))
    """

    def __init__(
        self,
        search_space: Mapping[str, BaseDistribution] | None = None,
        path: str | None = None,
        budget: Count | None = None,
        seed: int | None = None,
        side_by_side: Count = 1,
    ) -> None:
        super().__init__(seed)
        self.search_space = search_space
        self.path = path
        self.budget = budget
        self.side_by_side = side_by_side
        check_attributes(self)

    def _begin(self, study: Study) -> _Paths:
        return _Paths(TrialLog(study), varying(self.search_space or {}))

    def _next_batch(self, state: _Paths, finished: dict[int, FinishedTrial]) -> list[Params]:
        for trial in finished.values():
            state.space = state.space or varying(trial.distributions)
            if state.space and trial.has(state.space):
                self._learn(state, trial)
        if not state.space:
            # A random trial shows what there is to tune.
            return [] if finished else [{}]
        for number in state.log.running:
            if proposal := state.proposals.get(number):
                self._mark_tried(state, proposal)
        generator = np.random.default_rng([self.seed, state.stop])
        batch = self._propose(state, generator)
        for _ in range(1, self.side_by_side):
            for proposal in batch:
                self._mark_tried(state, proposal)
            batch += self._propose(state, generator)
        state.batches += 1
        return batch

    def _mark_tried(self, state: _Paths, params: Params) -> tuple[_Path, int]:
        """Returns the path that `params` are on, and their step along it."""
        units = {name: to_unit(axis, params[name]) for name, axis in state.space.items()}
        steps = self._steps(state)
        step = min(int(units.pop(self.path or "", 0) * steps), steps - 1)
        position = tuple(round(unit, 9) for unit in units.values())
        path = state.paths.setdefault(position, _Path(position))
        path.tried.add(step)
        return path, step

    def _learn(self, state: _Paths, trial: FinishedTrial) -> None:
        path, step = self._mark_tried(state, trial.params)
        if -trial.loss > path.score:
            path.score, path.best_step = -trial.loss, step
        if all(path is not each for each in state.modelled):
            state.modelled = heapq.nlargest(_MODELLED_PATHS, [*state.modelled, path], key=lambda each: each.score)

    def _steps(self, state: _Paths) -> int:
        return (value_count(state.space[self.path]) or _PATH_STEPS) if self.path in state.space else 1

    def _propose(self, state: _Paths, generator: np.random.Generator) -> list[Params]:
        rest = {name: axis for name, axis in state.space.items() if name != self.path}
        steps, length = self._steps(state), min(max((self.budget or 200) // 25, 3), 8)
        exploring = len(state.paths) < _FIRST_PATHS or not state.modelled or state.modelled[0].score == -math.inf
        ranked = sorted(state.modelled, key=lambda path: -path.score)
        # Every third batch fills in a leading path, at its own steps.
        unfinished = [path for path in ranked[:3] if _untried_near(path, steps, length // 2)]
        position = (
            None
            if unfinished and not exploring and state.batches % 3 == 2
            else self._new_position(state, rest, exploring, generator)
        )
        if position is None:
            path = next(iter(unfinished), None) or next(
                (each for each in state.paths.values() if len(each.tried) < steps), None
            )
            if path is None:
                return []
            position, chosen = path.position, sorted(_untried_near(path, steps, steps)[:length])
        else:
            width = steps if exploring else min(steps, max(length, _WINDOW * steps))
            low = 0 if exploring else np.clip(_nearby_best_step(position, ranked) - width / 2 + 0.5, 0, steps - width)
            chosen = np.unique((low + (np.arange(length) + generator.random()) * width / length).astype(int)).tolist()
        fixed = params_at(rest, position)
        if self.path is None or self.path not in state.space:
            return [fixed]
        return [fixed | {self.path: from_unit(state.space[self.path], (step + 0.5) / steps)} for step in chosen]

    def _new_position(
        self, state: _Paths, rest: Axes, exploring: bool, generator: np.random.Generator
    ) -> tuple[float, ...] | None:
        """An untried setting of the rest, or None if there seems to be none left."""
        if not rest:
            return None if state.paths else ()
        seen = np.array([path.position for path in state.modelled]).reshape(-1, len(rest))
        scores = np.array([path.score for path in state.modelled])
        draws = generator.random((_CANDIDATES, len(rest)))
        if exploring:
            spread = qmc.LatinHypercube(len(rest), rng=np.random.default_rng(self.seed)).random(_FIRST_PATHS)
            draws[0] = spread[len(state.paths) % _FIRST_PATHS]
        else:
            leaders = seen[generator.choice(np.argsort(-scores, kind="stable")[:4], _CANDIDATES)]
            reach = 10 ** generator.uniform(-1.7, -0.6, (_CANDIDATES, 1))
            draws = np.r_[draws, (leaders + reach * generator.standard_normal(leaders.shape)).clip(0, 1)]
        on_steps = np.column_stack([snapped(axis, column) for axis, column in zip(rest.values(), draws.T, strict=True)])
        fresh = [each for each in dict.fromkeys(map(tuple, on_steps.round(9).tolist())) if each not in state.paths]
        if exploring or not fresh:
            return next(iter(fresh), None)
        categorical = np.array([isinstance(axis, CategoricalDistribution) for axis in rest.values()])
        return fresh[upper_bounds(seen, scores, np.array(fresh), categorical, _OPTIMISM).argmax()]


def _untried_near(path: _Path, steps: int, reach: int) -> list[int]:
    """Untried steps within `reach` of the path's best, nearest first."""
    near = range(max(0, path.best_step - reach), min(steps, path.best_step + reach + 1))
    return sorted((step for step in near if step not in path.tried), key=lambda step: abs(step - path.best_step))


def _nearby_best_step(position: tuple[float, ...], ranked: list[_Path]) -> float:
    """The best steps of the better paths, weighted by their closeness."""
    better = [path for path in ranked[: max(3, len(ranked) // 2)] if path.score > -math.inf]
    gaps: Array = np.array([path.position for path in better]) - position
    return float(np.average([path.best_step for path in better], weights=1 / ((gaps**2).sum(axis=1) + 0.003)))
