"""A search space: a range for each `step__parameter`."""

from collections.abc import Mapping
from typing import TypeAlias

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from fer_bench.core.errors import InputError
from fer_bench.core.ranges import Range
from fer_bench.core.traits import ClassifierTraits, ReducerTraits
from fer_bench.learners.chain.steps import Chain

Space: TypeAlias = Mapping[str, Range]


def in_sharing_order(space: Space, chain: Chain) -> dict[str, Range]:
    """By step, and within a step with the parameter that is cheapest to change last."""

    def place(name: str) -> tuple[bool, int, bool, str]:
        for line in (*chain.branches, chain.trunk):
            for depth, step in enumerate(line):
                if parameter := step.parameter(name):
                    made = step.estimator
                    cheap = ClassifierTraits.of(made).path_parameter, ReducerTraits.of(made).prefix_parameter
                    return line is chain.trunk, depth, parameter in cheap, name
        raise InputError(f"no step has the parameter {name}.")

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
