"""A test function with its range and its known minimum."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fer_bench.core.arrays import Array

# A twin's optimum lies this far from the middle of each range, as a share of the way to an end.
_SHIFT = (0.2, 0.8)
# The share of a range, or of a value, that rounding can move.
_ROUNDING_OF_POINTS, _ROUNDING_OF_VALUES = 1e-15, 1e-13


@dataclass(frozen=True, eq=False)
class Problem:
    # As papers number it, such as F9, and as they call it.
    function: str
    name: str
    # From (points, dimensions) to (points,).
    formula: Callable[[Array], Array]
    lower: Array
    upper: Array
    # A place of its minimum, before any shift.
    place: Array
    minimum: float
    # Whether a draw from 0 to 1 is added to each value.
    is_noisy: bool = False
    # False if it falls below its minimum outside the range, or if its optimum is at a random place already.
    can_shift: bool = True
    # Where that minimum lies now, if it is a shifted function.
    shifted_to: Array | None = None

    def values(self, points: Array) -> Array:
        """Of (points, dimensions), without noise. Where the formula has no value, it is infinite."""
        if self.shifted_to is not None and self.can_shift:
            points = points - self.shifted_to + self.place
        with np.errstate(all="ignore"):
            return np.fmin(self.formula(points), np.inf)

    @property
    def optimum(self) -> Array:
        return self.place if self.shifted_to is None else self.shifted_to

    @property
    def is_shifted(self) -> bool:
        return self.shifted_to is not None

    @property
    def title(self) -> str:
        return f"{self.function} {self.name}"

    def twin(self) -> "Problem":
        """The same landscape with its optimum away from the middle and the diagonal. The place never changes."""
        generator, count = np.random.default_rng(zlib.crc32(self.function.encode())), len(self.lower)
        sizes, sides = generator.random((count, 2)).T
        offsets = np.interp(sizes, (0, 1), _SHIFT) * np.where(sides < 0.5, -1, 1)
        return replace(self, shifted_to=self.lower + (1 + offsets) * (self.upper - self.lower) / 2)

    @property
    def rounding_error(self) -> float:
        """The error up to which rounding alone may set two searches apart."""
        beside = self.optimum + _ROUNDING_OF_POINTS * (self.upper - self.lower)
        return max(float(self.values(beside[None])[0]) - self.minimum, _ROUNDING_OF_VALUES * abs(self.minimum))
