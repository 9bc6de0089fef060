"""Following a study: which of its trials have finished, wherever they ran, and with what loss."""

import math
import secrets
import zlib
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from threading import RLock
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from fer_bench.core.arrays import Array
from fer_bench.core.traits import SamplerTraits
from fer_bench.samplers._axes import MaskDistribution, from_unit, width
from fer_bench.samplers.optuna_private import whole_study

Params: TypeAlias = dict[str, Any]
Axes: TypeAlias = dict[str, BaseDistribution]

# Shared by all samplers, because a lock of their own would stop them from being pickled.
LOCK = RLock()


class FinishedTrial(NamedTuple):
    """A lower loss is better. A pruned trial's is its last estimate, and a failed trial's is infinite."""

    params: Params
    distributions: Axes
    loss: float

    def has(self, space: Axes) -> bool:
        return all(self.distributions.get(name) == axis for name, axis in space.items())


class TrialLog:
    """Hands over each finished trial of one study exactly once."""

    def __init__(self, study: Study) -> None:
        if len(study.directions) > 1:
            raise ValueError("this sampler optimises a single objective")
        self.study = study
        # The parameters, so far, of the trials that the last `collect` found unfinished.
        self.running: dict[int, Params] = {}
        self._sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        self._ready: dict[int, FinishedTrial] = {}
        self._collected_to = 0

    def add(self, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        loss = self._sign * values[0] if state != TrialState.FAIL and values else math.inf
        self._ready[trial.number] = FinishedTrial(trial.params, trial.distributions, loss)

    def collect(self, before: int) -> dict[int, FinishedTrial]:
        """The newly finished trials with numbers below `before`, in order."""
        awaited = [*self.running, *range(self._collected_to, before)]
        self._collected_to, self.running = max(self._collected_to, before), {}
        if missing := [number for number in awaited if number not in self._ready]:
            # These are running, or ran elsewhere: before a resume, or in another process.
            stored = self.study.get_trials(deepcopy=False)
            for number in missing:
                trial = stored[number] if number < len(stored) else None
                if trial and trial.state.is_finished():
                    self.add(trial, trial.state, trial.values)
                else:
                    self.running[number] = trial.params if trial else {}
        return {number: self._ready.pop(number) for number in awaited if number in self._ready}


State = TypeVar("State")


@SamplerTraits(needs_optuna_study=False)
class StudySampler(BaseSampler, Generic[State]):
    """Keeps state for one study at a time. On meeting another it starts again, from what that study has stored."""

    def __init__(self, seed: int | None) -> None:
        # Always a number, though a dataclass below declares it as the option that may be None.
        self.seed: Any = secrets.randbits(32) if seed is None else seed
        self._following: tuple[Study, State] | None = None

    @abstractmethod
    def _begin(self, study: Study) -> State:
        """The state before any trial of `study`."""

    def _state_of(self, study: Study) -> State:
        study = whole_study(study)
        with LOCK:
            if self._following is None or self._following[0] is not study:
                self._following = study, self._begin(study)
            return self._following[1]

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """A uniform draw that depends on the seed, the trial and the name alone, so there is no state to store."""
        generator = np.random.default_rng([self.seed, trial.number, zlib.crc32(param_name.encode())])
        units = param_distribution.units if isinstance(param_distribution, MaskDistribution) else None
        return from_unit(param_distribution, generator.random(units))


def varying(space: Mapping[str, BaseDistribution]) -> Axes:
    return {name: axis for name, axis in space.items() if not axis.single()}


def dimensions_of(space: Axes) -> int:
    return sum(map(width, space.values()))


def columns_of(space: Axes, kind: type[BaseDistribution]) -> Array:
    """Which coordinates of a point belong to axes of that kind."""
    return np.repeat([isinstance(axis, kind) for axis in space.values()], list(map(width, space.values())))


def params_at(
    space: Axes, point: Sequence[float] | Array, value_at: Callable[[BaseDistribution, Any], Any] = from_unit
) -> Params:
    """The values at a point, by default of the unit cube."""
    params, start = {}, 0
    for name, axis in space.items():
        stop = start + width(axis)
        params[name] = value_at(axis, point[start:stop] if isinstance(axis, MaskDistribution) else float(point[start]))
        start = stop
    return params


def stop_optimizing(study: Study) -> bool:
    """End `study.optimize`. False if the study is driven by ask and tell, which Optuna refuses to stop."""
    try:
        study.stop()
    except RuntimeError:
        return False
    return True
