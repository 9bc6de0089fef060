"""Every Optuna distribution as an axis from 0 to 1, on which log ranges are even."""

import math
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from fer_bench.core.arrays import Array

# Published moves assume coordinates of about this size around the origin, and many drift towards that origin.
HALF_WIDTH = 5.0


class MaskDistribution(BaseDistribution):
    """An axis for each of a mask's `units`. Its value is one array of positions from 0 to 1.

    Thousands of named parameters would cost more than a fit. An Optuna study cannot hold it, so only samplers that are
    asked directly meet it.
    """

    def __init__(self, units: int) -> None:
        self.units = units

    def single(self) -> bool:
        return False

    def to_internal_repr(self, param_value_in_external_repr: Any) -> float:
        raise TypeError("an Optuna study cannot hold a mask")

    def _contains(self, param_value_in_internal_repr: float) -> bool:
        return False


def width(distribution: BaseDistribution) -> int:
    """How many coordinates of a point it takes."""
    return distribution.units if isinstance(distribution, MaskDistribution) else 1


def to_box(positions: Array) -> Array:
    return (2 * positions - 1) * HALF_WIDTH


def from_box(points: Array) -> Array:
    return (points / HALF_WIDTH + 1) / 2


def value_count(distribution: BaseDistribution) -> int | None:
    """How many evenly spaced values the axis has, or None if it is continuous or logarithmic."""
    if isinstance(distribution, CategoricalDistribution):
        return len(distribution.choices)
    numeric = as_numeric(distribution)
    return None if numeric.log or numeric.step is None else round((numeric.high - numeric.low) / numeric.step) + 1


def nth_value(distribution: BaseDistribution, index: int) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[index]
    numeric = as_numeric(distribution)
    return min(numeric.low + index * (numeric.step or 0), numeric.high)


def from_unit(distribution: BaseDistribution, position: Any) -> Any:
    if isinstance(distribution, MaskDistribution):
        return position
    count = value_count(distribution)
    if count is not None:
        return nth_value(distribution, min(int(position * count), count - 1))
    numeric = as_numeric(distribution)
    low, high = _ends(numeric)
    value = low + float(position) * (high - low)
    value = math.exp(value) if numeric.log else value
    return min(max(round(value) if isinstance(numeric, IntDistribution) else value, numeric.low), numeric.high)


def at_coordinate(distribution: BaseDistribution, coordinate: Any) -> Any:
    """The value at a coordinate of the box. An even range is scaled about its middle, which keeps the digits there."""
    if isinstance(distribution, FloatDistribution) and not distribution.log and distribution.step is None:
        low, high = distribution.low, distribution.high
        if abs(coordinate) == HALF_WIDTH:
            return low if coordinate < 0 else high
        return min(max((low + high) / 2 + coordinate * ((high - low) / (2 * HALF_WIDTH)), low), high)
    return from_unit(distribution, (coordinate / HALF_WIDTH + 1) / 2)


def to_unit(distribution: BaseDistribution, value: Any) -> Any:
    if isinstance(distribution, MaskDistribution):
        return value
    if isinstance(distribution, CategoricalDistribution):
        return (distribution.to_internal_repr(value) + 0.5) / len(distribution.choices)
    numeric, count = as_numeric(distribution), value_count(distribution)
    if count is not None:
        return ((value - numeric.low) / numeric.step + 0.5) / count
    low, high = _ends(numeric)
    return ((math.log(value) if numeric.log else value) - low) / (high - low)


def snapped(distribution: BaseDistribution, positions: Array) -> Array:
    """The positions of the values that `positions` stand for."""
    if (count := value_count(distribution)) is not None:
        return (np.minimum(np.floor(positions * count), count - 1) + 0.5) / count
    if isinstance(distribution, IntDistribution):
        return np.array([to_unit(distribution, from_unit(distribution, at)) for at in positions])
    return positions


def as_numeric(distribution: BaseDistribution) -> FloatDistribution | IntDistribution:
    if not isinstance(distribution, FloatDistribution | IntDistribution):
        raise TypeError(f"unsupported distribution {distribution!r}")
    return distribution


def _ends(numeric: FloatDistribution | IntDistribution) -> tuple[float, float]:
    margin = 0.5 if isinstance(numeric, IntDistribution) else 0
    low, high = numeric.low - margin, numeric.high + margin
    return (math.log(low), math.log(high)) if numeric.log else (low, high)
