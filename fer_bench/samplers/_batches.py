"""What the samplers that propose trials in batches share."""

import secrets
import zlib
from abc import abstractmethod
from dataclasses import dataclass, field
from threading import RLock
from typing import Any, Generic, TypeVar

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from fer_bench.samplers._axes import from_unit

# Shared by all samplers, because a lock of their own would stop them from being pickled.
LOCK = RLock()


@dataclass(kw_only=True)
class Progress:
    """How far one study has come. The current batch begins at trial `start`."""

    study_name: str
    space: dict[str, BaseDistribution] = field(default_factory=dict)
    start: int = 0
    batches: int = 0


_Progress = TypeVar("_Progress", bound=Progress)


class BatchSampler(BaseSampler, Generic[_Progress]):
    """Follows one single-objective study at a time."""

    def __init__(self, seed: int | None) -> None:
        self.seed = secrets.randbits(32) if seed is None else seed
        self._progress: _Progress | None = None

    @abstractmethod
    def _begin(self, study_name: str) -> _Progress:
        """The progress of a study with no trials."""

    @abstractmethod
    def _advance(self, study: Study, number: int) -> _Progress:
        """The progress once the batch of trial `number` has been proposed."""

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        with LOCK:
            return self._advance(study, trial.number).space

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """A uniform draw that depends on the seed, the trial and the name alone, so there is no state to store."""
        generator = np.random.default_rng([self.seed, trial.number, zlib.crc32(param_name.encode())])
        return from_unit(param_distribution, generator.random())

    def _progress_of(self, study: Study) -> _Progress:
        if self._progress is None or self._progress.study_name != study.study_name:
            if len(study.directions) > 1:
                raise ValueError(f"{type(self).__name__} optimises a single objective")
            self._progress = self._begin(study.study_name)
        return self._progress
