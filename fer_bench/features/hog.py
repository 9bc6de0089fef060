"""Histograms of oriented gradients (Dalal and Triggs, 2005)."""

from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Positive
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.regions import Region, cut
from fer_bench.features._images import Size, cell_histograms, flattened, gradient_votes, resized, unit_length
from fer_bench.features.layouts import hog_layout


@FeatureTraits(gives="vector", layout=hog_layout)
def hog(
    images: Array,
    size: Size = 48,
    grid: Annotated[int, Field(ge=2)] = 8,
    orientations: Annotated[int, Field(ge=2, le=64)] = 9,
    signed: bool = False,
    power: Positive = 1.0,
    region: Region = "face",
) -> Array:
    """Histograms of oriented gradients in grid x grid cells, L2-Hys normalised in blocks of 2 x 2.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    grid : the cells along each side.
    orientations : the bins of each histogram.
    signed : whether opposite gradients count apart.
    power : each value is raised to it; 0.5 evens out large and small ones.
    region : the band of the face's rows to describe.

    Examples
    --------
    >>> hog(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 1764)
    """
    votes = gradient_votes(cut(resized(images, size), region), orientations, signed)
    cells = np.add(*(cell_histograms(bins, orientations, grid, weights) for bins, weights in votes))
    blocks = sliding_window_view(cells, (2, 2), axis=(1, 2)).reshape(len(images), -1, 4 * orientations)
    return flattened(unit_length(np.minimum(unit_length(blocks), 0.2)) ** power)
