"""What the samplers that propose trials in batches share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from fer_bench.core.traits import SamplerTraits
from fer_bench.samplers._trials import LOCK, Axes, FinishedTrial, Params, StudySampler, TrialLog


@dataclass
class Batches:
    """The batches of one study. The latest is trials `start` to `stop`."""

    log: TrialLog
    space: Axes = field(default_factory=dict)
    start: int = 0
    stop: int = 0
    # By trial number, until that trial has finished.
    proposals: dict[int, Params] = field(default_factory=dict)
    exhausted: bool = False


State = TypeVar("State", bound=Batches)


@SamplerTraits(needs_optuna_study=False)
class BatchSampler(StudySampler[State]):
    """Each batch has a run of trial numbers, and depends only on the seed and on the trials before it.

    So asking for a whole batch at once, asking trial by trial, and resuming a stored study with a new
    sampler all give the same trials. Nothing waits for a running trial: a later batch learns from it.
    """

    @abstractmethod
    def _next_batch(self, state: State, finished: dict[int, FinishedTrial]) -> list[Params]:
        """Learn from the newly finished trials, and propose. What a proposal leaves out is drawn at random."""

    def batch_size(self, study: Study, number: int) -> int:
        """How many trials, from trial `number` on, can be asked for before any is told; 0 if no point is left."""
        with LOCK:
            state = self._advance(study, number)
            return 0 if state.exhausted else max(1, state.stop - number)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Axes:
        with LOCK:
            return self._advance(study, trial.number).space

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: Axes) -> Params:
        with LOCK:
            return self._state_of(study).proposals.get(trial.number, {})

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        with LOCK:
            self._state_of(study).log.add(trial, state, values)

    def _advance(self, study: Study, number: int) -> State:
        state = self._state_of(study)
        while number >= state.stop:
            finished = state.log.collect(state.stop)
            batch = self._next_batch(state, finished)
            for done in finished:
                state.proposals.pop(done, None)
            state.proposals.update(enumerate(batch, state.stop))
            state.start, state.stop, state.exhausted = state.stop, state.stop + max(1, len(batch)), not batch
        return state
