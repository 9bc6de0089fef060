"""Which runs a row needs, and whether its space can be replayed."""

from fer_bench.config.spec import Budget, SweepSpec
from fer_bench.core.errors import InputError
from fer_bench.core.ranges import combinations, spelled_count
from fer_bench.core.traits import SamplerTraits
from fer_bench.jobs import Component, PipelineSpec
from fer_bench.learners.kinds import learner_of
from fer_bench.planning.costs import SearchSize
from fer_bench.protocols import Protocol

MAX_REPLAYED_POINTS = 250_000
# Each point's predictions of a fold's test images are kept, a byte each.
MAX_REPLAYED_PREDICTIONS = 500_000_000
# The usual budget would train a network 200 times in every fold.
_COSTLY_BUDGET = Budget(12)


def budget_of(spec: SweepSpec, pipeline: PipelineSpec) -> Budget:
    return spec.budget if "budget" in spec.model_fields_set or not learner_of(pipeline).is_costly else _COSTLY_BUDGET


def samplers_of(pipeline: PipelineSpec, samplers: dict[str, Component]) -> dict[str, Component]:
    """A network with nothing to tune is trained once, and not once for each sampler."""
    learner = learner_of(pipeline)
    return {"default": Component(name="default")} if learner.is_costly and not learner.space else samplers


def seeds_of(spec: SweepSpec, pipeline: PipelineSpec, sampler: SamplerTraits, size: SearchSize) -> list[int]:
    """With `runs` or `replay`, a row whose runs would all be alike, such as a grid over an SVM, runs once."""
    if sampler.uses_budget and size.proposals:
        return spec.seeds
    is_alike = spec.replay or (spec.runs is not None and not learner_of(pipeline).is_random)
    return spec.seeds[:1] if is_alike else spec.seeds


def check_replayable(pipeline: PipelineSpec) -> None:
    space = learner_of(pipeline).space
    if learner_of(pipeline).is_costly:
        raise InputError("replay would train a network for every point. Set replay: false.")
    if pipeline.mask:
        raise InputError("replay scores every point ahead, and there are too many masks for that. Set replay: false.")
    for name, values in space.items():
        if values.count is None:
            raise InputError(
                f"replay scores every point ahead, but {name} ({values}) has no steps. Give it a step or a list, "
                "or set replay: false."
            )
    if (points := combinations(space.values())) > MAX_REPLAYED_POINTS:
        raise InputError(
            f"its space has {spelled_count(points)} points, above replay's limit of {MAX_REPLAYED_POINTS:,}. "
            "Raise the steps, or set replay: false."
        )


def check_surface_size(size: SearchSize, protocol: Protocol) -> None:
    if size.points * (images := max(len(fold.test) for fold in protocol.folds)) > MAX_REPLAYED_PREDICTIONS:
        raise InputError(
            f"{size.points:,.0f} points on {images:,} test images are above replay's limit of "
            f"{MAX_REPLAYED_PREDICTIONS:,} predictions a fold. Raise the steps, or take a subset."
        )
