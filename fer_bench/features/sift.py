"""SIFT descriptors (Lowe, 2004) on a regular grid."""

from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Positive
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.regions import Region, cut
from fer_bench.features._images import Size, flattened, gradient_votes, resized, unit_length
from fer_bench.features.layouts import sift_layout

_ORIENTATIONS, _CELLS = 8, 4


@FeatureTraits(gives="vector", layout=sift_layout)
def sift(
    images: Array,
    size: Size = 48,
    grid: Annotated[int, Field(ge=_CELLS, le=64)] = 12,
    stride: Count = 2,
    power: Positive = 0.5,
    region: Region = "face",
) -> Array:
    """Dense SIFT: a descriptor of 4 x 4 cells at every stride-th of grid x grid cells.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    grid : the cells along each side.
    stride : the cells from one descriptor to the next.
    power : each value is raised to it; 0.5 evens out large and small ones.
    region : the band of the face's rows to describe.

    Examples
    --------
    >>> sift(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 3200)
    """
    faces = cut(resized(images, size), region)
    planes = np.zeros((len(faces), _ORIENTATIONS, *faces.shape[1:]), np.float32)
    for bins, weights in gradient_votes(faces, _ORIENTATIONS, signed=True):
        np.put_along_axis(planes, bins[:, None], weights[:, None], axis=1)
    cells = _tents(faces.shape[1], grid) @ planes @ _tents(faces.shape[2], grid).T
    windows = sliding_window_view(cells, (_CELLS, _CELLS), axis=(2, 3))[:, :, ::stride, ::stride]
    descriptors = windows.transpose(0, 2, 3, 4, 5, 1).reshape(len(faces), -1, _CELLS**2 * _ORIENTATIONS)
    return flattened(unit_length(np.minimum(unit_length(descriptors), 0.2) ** power))


def _tents(length: int, cells: int) -> Array:
    """(cells, length): each pixel's share of the two nearest cells."""
    positions = (np.arange(length) + 0.5) * cells / length - 0.5
    return np.maximum(1 - np.abs(positions - np.arange(cells)[:, None]), 0).astype(np.float32)
