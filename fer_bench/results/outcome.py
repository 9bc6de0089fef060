"""What a job gave, as plain data."""

from typing import Any, NamedTuple

from pydantic import BaseModel

from fer_bench.core.masks import abridged
from fer_bench.core.scores import CandidateScore
from fer_bench.jobs import Frozen
from fer_bench.results.predictions import TEST, PredictionSet
from fer_bench.results.training import Training


class Clock(NamedTuple):
    """A search's times so far. They run on across a resume."""

    # What a budget in seconds is held to.
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    # The part of the CPU time that was not spent on scoring.
    sampler_seconds: float = 0.0


class ScoredBatch(Frozen):
    """A line of a running job's journal."""

    start: int
    proposals: int
    digest: str
    # For each candidate not seen before.
    scores: list[CandidateScore]
    clock: Clock


class History(BaseModel):
    """Every proposal of a search, in order, by column."""

    # None also where a parameter had no effect; `unused` lists those by proposal.
    params: dict[str, list[Any]] = {}
    unused: dict[int, list[str]] = {}
    # The mean over the inner folds; None where the candidate failed or was stopped early.
    scores: list[float | None] = []
    # Only in a search of masks, which goes by it. Lower is better.
    fitness: list[float | None] = []
    # The search's CPU time, and the count of distinct candidates, when the proposal's score was known.
    seconds: list[float] = []
    evaluations: list[int] = []
    failures: dict[int, str] = {}
    stopped: list[int] = []

    @property
    def proposals(self) -> int:
        return len(self.scores)

    @property
    def distinct_candidates(self) -> int:
        return self.evaluations[-1] if self.evaluations else 0

    def candidate(self, position: int) -> dict[str, Any]:
        unused = self.unused.get(position, ())
        return {name: values[position] for name, values in self.params.items() if name not in unused}

    @property
    def maximised(self) -> list[float | None]:
        """What the sampler was told: the scores or, in a search of masks, 1 - fitness."""
        return [None if each is None else 1 - each for each in self.fitness] or self.scores

    def best_position(self) -> int | None:
        """Of equals, the one proposed first."""
        scored = ((-score, position) for position, score in enumerate(self.maximised) if score is not None)
        return min(scored, default=(0, None))[1]

    def as_stored(self) -> "History":
        """With only the size of each mask. Thousands of whole masks would make a file of megabytes."""
        if not self.fitness:
            return self
        return self.model_copy(
            update={"params": {name: list(map(abridged, each)) for name, each in self.params.items()}}
        )


class SearchRecord(Frozen):
    """What a search tried, what it chose and how long it took."""

    history: History
    best_params: dict[str, Any]
    # Those of them that lie at an end of their range.
    on_edge: list[str]
    # As in `Clock`.
    cpu_seconds: float
    wall_seconds: float
    sampler_seconds: float
    # The CPU time that it would take if every proposal's classifier were fitted by itself. It is estimated only
    # where samplers are compared.
    alone_seconds: float | None
    # How many workers it was spread over.
    workers: int


class Joined(Frozen):
    """How an ensemble's job joined its members."""

    # By their names.
    weights: dict[str, float]
    # The `Store.stamp` of each one's result. The job is done again when one changes.
    stamps: list[str]


class Outcome(Frozen):
    # By name. There is always `TEST`. A job that was replayed, or run in format 1 or 2, has no `TUNING`.
    predictions: dict[str, PredictionSet]
    # None if there was nothing to tune.
    search: SearchRecord | None = None
    joined: Joined | None = None
    # The mean over the inner folds, in the job's metric, of the chosen or only candidate. None if it has no such score.
    tuning_score: float | None = None
    # CPU seconds, which other programs on the machine do not change: of the last fit, of `TEST`, and of what
    # a worker does once for many jobs, such as compiling.
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    warm_up_seconds: float = 0.0
    # Of a network: the training whose weights were tested, without its `probabilities`.
    training: Training | None = None
    host: str
    versions: dict[str, str]

    @property
    def test(self) -> PredictionSet:
        return self.predictions[TEST]

    @property
    def history(self) -> History:
        """Empty if there was no search."""
        return self.search.history if self.search else History()

    @property
    def best_params(self) -> dict[str, Any]:
        """An ensemble's are its weights."""
        if self.joined:
            return {f"weight__{name}": weight for name, weight in self.joined.weights.items()}
        return self.search.best_params if self.search else {}
