"""Where a population's positions lie, and the coordinates that they stand for."""

from typing import NamedTuple

from fer_bench.core.arrays import Array
from fer_bench.samplers._axes import HALF_WIDTH


class Box(NamedTuple):
    """Positions run from `lowest` to `lowest` + 1. Moves that depend on the origin or the scale use coordinates.

    The defaults are a study's, whose parameters have no common scale. A test function brings its own.
    """

    lowest: Array | float = 0.0
    # The position whose coordinate is 0, and the length of the range in coordinates.
    origin: Array | float = 0.5
    width: Array | float = 2 * HALF_WIDTH

    def coordinates(self, positions: Array) -> Array:
        return (positions - self.origin) * self.width

    def positions(self, coordinates: Array) -> Array:
        return coordinates / self.width + self.origin

    def clipped(self, positions: Array) -> Array:
        return positions.clip(self.lowest, self.lowest + 1)
