"""A job and its outcome, as plain data. Result files store both."""

from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict

from fer_bench.cache import fingerprint
from fer_bench.search.ranges import Range

# Raise it with any change that alters features, folds or predictions, so that old results are not reused.
ENGINE_REVISION = 1


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Component(Frozen):
    """A catalog name with every option spelled out."""

    name: str
    options: dict[str, Any] = {}
    ranges: dict[str, Range] = {}


class PipelineSpec(Frozen):
    name: str
    features: Component
    reducers: list[Component]
    classifier: Component


class Job(Frozen):
    dataset: str
    data_digest: str
    protocol: str
    fold: int
    fold_digest: str
    pipeline: PipelineSpec
    sampler_name: str
    sampler: Component
    budget: int | None
    seed: int
    sharing: bool = True
    engine_revision: int = ENGINE_REVISION

    @cached_property
    def id(self) -> str:
        return fingerprint(self.model_dump(mode="json"))

    @property
    def title(self) -> str:
        return f"{self.dataset} / {self.pipeline.name} / {self.sampler_name} / seed {self.seed} / fold {self.fold}"


class Trace(BaseModel):
    """Every proposal of a search, in order, by column."""

    params: dict[str, list[Any]] = {}
    # The mean over the inner folds; None where the candidate failed.
    scores: list[float | None] = []
    # The search clock, and the count of distinct candidates, when the proposal's score was known.
    seconds: list[float] = []
    evaluations: list[int] = []
    failures: dict[int, str] = {}

    def candidate(self, position: int) -> dict[str, Any]:
        return {name: values[position] for name, values in self.params.items()}

    def best_position(self) -> int | None:
        """Of equal scores, the one proposed first."""
        scored = ((-score, position) for position, score in enumerate(self.scores) if score is not None)
        return min(scored, default=(0, None))[1]


class Costs(Frozen):
    search_seconds: float
    search_cpu_seconds: float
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
    tuning_score: float | None
    on_edge: list[str]
    # Class numbers, and (test images, classes) scores in which a class unseen in training has None.
    predicted: list[int]
    class_scores: list[list[float | None]] | None
    costs: Costs
    host: str
    versions: dict[str, str]
