"""A search space as Optuna's samplers see it."""

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from fer_bench.core.ranges import Range
from fer_bench.learners.candidates import Space


def distributions(space: Space) -> dict[str, BaseDistribution]:
    """Step numbers for a stepped range, because Optuna has no stepped log range of its own."""
    return {name: _distribution(each) for name, each in space.items()}


def _distribution(values: Range) -> BaseDistribution:
    if values.count is None:
        return FloatDistribution(values.low, values.high, log=values.kind == "log")
    return (
        CategoricalDistribution(range(values.count))
        if values.kind == "choice"
        else IntDistribution(0, values.count - 1)
    )
