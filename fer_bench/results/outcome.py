"""What a job gave, as plain data."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from fer_bench.core.scores import Score
from fer_bench.jobs import Frozen


class Clock(NamedTuple):
    """A search's times so far. They run on across a resume."""

    # What a budget in seconds is held to.
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    # The part of the CPU time that was not spent on scoring.
    sampler_seconds: float = 0.0


class Batch(Frozen):
    """A line of a running job's journal."""

    start: int
    proposals: int
    digest: str
    # For each candidate not seen before.
    scores: list[Score]
    clock: Clock


class Trace(BaseModel):
    """Every proposal of a search, in order, by column."""

    # None also where a parameter had no effect; `unused` lists those by proposal.
    params: dict[str, list[Any]] = {}
    unused: dict[int, list[str]] = {}
    # The mean over the inner folds; None where the candidate failed or was stopped early.
    scores: list[float | None] = []
    # The search's CPU time, and the count of distinct candidates, when the proposal's score was known.
    seconds: list[float] = []
    evaluations: list[int] = []
    failures: dict[int, str] = {}
    stopped: list[int] = []

    def candidate(self, position: int) -> dict[str, Any]:
        unused = self.unused.get(position, ())
        return {name: values[position] for name, values in self.params.items() if name not in unused}

    def best_position(self) -> int | None:
        """Of equal scores, the one proposed first."""
        scored = ((-score, position) for position, score in enumerate(self.scores) if score is not None)
        return min(scored, default=(0, None))[1]


class Costs(Frozen):
    """Times are CPU seconds, which other programs on the machine do not change, unless their name says `wall`."""

    search_seconds: float
    search_wall_seconds: float
    sampler_seconds: float
    # What the search would take if every proposal's classifier were fitted by itself.
    alone_seconds: float
    fit_seconds: float
    predict_seconds: float
    warm_up_seconds: float
    proposals: int
    evaluations: int


class Outcome(Frozen):
    trace: Trace
    best_params: dict[str, Any]
    # The chosen candidate's mean over the inner folds. None if it cannot be fitted there, or was never tried there.
    tuning_score: float | None
    on_edge: list[str]
    # Class numbers, and (test images, classes) scores in which a class unseen in training has None.
    predicted: list[int]
    class_scores: list[list[float | None]] | None
    score_kind: Literal["probability", "decision"] | None = None
    costs: Costs
    # How many workers the search was spread over.
    workers: int
    host: str
    versions: dict[str, str]
