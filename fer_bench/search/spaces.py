"""A search space: a range for each `step__parameter`."""

from collections.abc import Mapping
from typing import TypeAlias

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from sklearn.pipeline import Pipeline

from fer_bench.core.ranges import Range

Space: TypeAlias = Mapping[str, Range]


def path_name(pipeline: Pipeline) -> str | None:
    """The parameter along which the final step predicts for many values at once."""
    name, final = pipeline.steps[-1]
    return f"{name}__{final.path_parameter}" if hasattr(final, "predict_path") else None


def in_sharing_order(space: Space, pipeline: Pipeline) -> dict[str, Range]:
    """By step, and within a step with the parameter that is cheapest to change last."""
    steps = {name: (position, step) for position, (name, step) in enumerate(pipeline.steps)}

    def place(name: str) -> tuple[int, bool, str]:
        step_name, _, parameter = name.partition("__")
        position, step = steps[step_name]
        return (
            position,
            parameter in (getattr(step, "path_parameter", ""), getattr(step, "prefix_parameter", "")),
            name,
        )

    return {name: space[name] for name in sorted(space, key=place)}


def largest_values(space: Space) -> dict[str, int]:
    """The top of each range of whole numbers."""
    return {name: max(each.extremes) for name, each in space.items() if all(type(end) is int for end in each.extremes)}


def distributions(space: Space) -> dict[str, BaseDistribution]:
    """Optuna's view: step numbers for a stepped range, because it has no stepped log range of its own."""
    return {name: _distribution(each) for name, each in space.items()}


def _distribution(values: Range) -> BaseDistribution:
    if values.count is None:
        return FloatDistribution(values.low, values.high, log=values.kind == "log")
    return (
        CategoricalDistribution(range(values.count))
        if values.kind == "choice"
        else IntDistribution(0, values.count - 1)
    )
