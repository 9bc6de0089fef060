"""A job and its outcome, as plain data. Result files store both."""

import json
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from fer_bench.core.cache import fingerprint
from fer_bench.core.ranges import Range

# Raise it with any change that alters features, folds or predictions, so that old results are not reused.
ENGINE_REVISION = 1


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Component(Frozen):
    """A catalog name with every option spelled out, or an import path with the options written."""

    name: str
    options: dict[str, Any] = {}
    ranges: dict[str, Range] = {}
    # A hash of the user's code or precomputed features, or the version of an installed plug-in.
    source: str = ""

    def settings(self) -> list[dict[str, Any]]:
        """The options as they stand, and with every combination of the ranges' values."""
        axes = [map(each.value, range(each.count or 0)) for each in self.ranges.values()]
        tuned = [self.options | dict(zip(self.ranges, values, strict=True)) for values in product(*axes)]
        return list({variant_key(options): options for options in (self.options, *tuned)}.values())


def variant_key(options: dict[str, Any]) -> str:
    return json.dumps(options, sort_keys=True)


class PipelineSpec(Frozen):
    name: str
    # By label. Several are fused, and then `weights` has an option for each.
    features: dict[str, Component]
    fusion: Component | None = None
    weights: Component | None = None
    reducers: list[Component]
    classifier: Component
    mirror: bool = False

    @property
    def parts(self) -> dict[str, Component]:
        """Every feature and step by a label of its own, in the order in which a face meets them."""
        steps = [each for each in (self.fusion, self.weights, *self.reducers, self.classifier) if each]
        return self.features | {each.name: each for each in steps}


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
    budget_seconds: float | None = None
    seed: int
    sharing: bool = True
    # What tuning maximises, and what stops poor candidates early.
    metric: str = "accuracy"
    pruner: Component = Component(name="none")
    engine_revision: int = ENGINE_REVISION

    @cached_property
    def id(self) -> str:
        return fingerprint(self.model_dump(mode="json"))

    @property
    def title(self) -> str:
        return f"{self.dataset} / {self.pipeline.name} / {self.sampler_name} / seed {self.seed} / fold {self.fold}"


class Clock(NamedTuple):
    """A search's times so far. They run on across a resume."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    sampler_seconds: float = 0.0


class Batch(Frozen):
    """A line of a running job's journal."""

    start: int
    proposals: int
    digest: str
    # For each candidate not seen before: its fold scores, its estimate if stopped early, or why it failed.
    results: list[list[float] | float | str]
    clock: Clock


class Trace(BaseModel):
    """Every proposal of a search, in order, by column."""

    params: dict[str, list[Any]] = {}
    # The mean over the inner folds; None where the candidate failed or was stopped early.
    scores: list[float | None] = []
    # The search clock, and the count of distinct candidates, when the proposal's score was known.
    seconds: list[float] = []
    evaluations: list[int] = []
    failures: dict[int, str] = {}
    stopped: list[int] = []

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
    score_kind: Literal["probability", "decision"] | None = None
    costs: Costs
    # How many workers the search was spread over.
    workers: int
    host: str
    versions: dict[str, str]
