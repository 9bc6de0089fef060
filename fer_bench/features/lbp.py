"""Local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Positive
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.regions import Region, cut
from fer_bench.features._images import Size, cell_histograms, flattened, resized
from fer_bench.features.layouts import lbp_layout

UNIFORM_BINS = 59


@FeatureTraits(gives="vector", layout=lbp_layout)
def lbp(
    images: Array,
    size: Size = 48,
    grid: Count = 6,
    radius: Annotated[int, Field(ge=1, le=32)] = 2,
    power: Positive = 0.5,
    region: Region = "face",
) -> Array:
    """Local binary patterns: histograms of uniform 8-neighbour patterns in grid x grid cells.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    grid : the cells along each side.
    radius : the pixels from a centre to its neighbours.
    power : each value is raised to it; 0.5 evens out large and small ones.
    region : the band of the face's rows to describe.

    Examples
    --------
    >>> lbp(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 2124)
    """
    return flattened(code_histograms(cut(patterns(resized(images, size), radius), region), grid, power))


def code_histograms(codes: Array, grid: int, power: float = 0.5) -> Array:
    return cell_histograms(_uniform_bins()[codes], UNIFORM_BINS, grid) ** power


def patterns(maps: Array, radius: int) -> Array:
    """Each pixel's 8-bit code: which points on the circle around it are at least as bright."""
    _, height, width = maps.shape
    reach = radius + 1
    padded = np.pad(maps, ((0, 0), (reach, reach), (reach, reach)), mode="edge")

    def difference(row: int, column: int) -> Array:
        return padded[:, reach + row :, reach + column :][:, :height, :width] - maps

    codes = np.zeros(maps.shape, np.uint8)
    for bit in range(8):
        angle = bit * np.pi / 4
        top, down = divmod(round(-radius * float(np.sin(angle)), 5), 1)
        left, right = divmod(round(radius * float(np.cos(angle)), 5), 1)
        # Interpolating differences keeps flat areas at exactly 0.
        contrast = sum(
            row_weight * column_weight * difference(int(top) + row, int(left) + column)
            for row, row_weight in enumerate((1 - down, down))
            for column, column_weight in enumerate((1 - right, right))
            if row_weight * column_weight
        )
        codes |= np.uint8(1 << bit) * (contrast >= 0)
    return codes


@cache
def _uniform_bins() -> Array:
    """A bin for each code with at most two changes around the circle, and one for all the rest."""
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes >> 1 | codes << 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, UNIFORM_BINS - 1)
