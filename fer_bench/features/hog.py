"""Histograms of oriented gradients (Dalal and Triggs, 2005)."""

from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from fer_bench.arrays import Array
from fer_bench.features._images import Size, cell_histograms, flattened, resized


def hog(
    images: Array,
    size: Size = 48,
    grid: Annotated[int, Field(ge=2)] = 8,
    orientations: Annotated[int, Field(ge=2, le=64)] = 9,
    signed: bool = False,
) -> Array:
    """Gradient histograms in grid x grid cells, L2-Hys normalised in overlapping blocks of 2 x 2."""
    down, across = np.gradient(resized(images, size), axis=(1, 2))
    strength = np.hypot(down, across)
    position = np.arctan2(down, across) * (orientations / (2 * np.pi if signed else np.pi))
    below = np.floor(position)
    cells = sum(
        cell_histograms((below.astype(np.intp) + step) % orientations, orientations, grid, strength * share)
        for step, share in enumerate((1 - position + below, position - below))
    )
    blocks = sliding_window_view(cells, (2, 2), axis=(1, 2)).reshape(len(images), -1, 4 * orientations)
    return flattened(_unit_length(np.minimum(_unit_length(blocks), 0.2)))


def _unit_length(blocks: Array) -> Array:
    return blocks / np.sqrt((blocks**2).sum(axis=-1, keepdims=True) + 1e-8)
