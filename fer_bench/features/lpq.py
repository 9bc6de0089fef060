"""Local phase quantisation (Ojansivu and Heikkilä, 2008), without the decorrelation step."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.ndimage import convolve1d

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Positive
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.regions import Region, cut
from fer_bench.features._images import Size, cell_histograms, flattened, resized
from fer_bench.features.layouts import lpq_layout

# Flat areas give rounding noise, whose sign must not count.
_NOISE = 1e-5


@FeatureTraits(gives="vector", layout=lpq_layout)
def lpq(
    images: Array,
    size: Size = 48,
    grid: Count = 4,
    radius: Annotated[int, Field(ge=1, le=32)] = 3,
    power: Positive = 0.5,
    region: Region = "face",
) -> Array:
    """Local phase quantisation: histograms of the signs of four low local frequencies, in grid x grid cells.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    grid : the cells along each side.
    radius : the pixels from the centre of the local window to its edge.
    power : each value is raised to it; 0.5 evens out large and small ones.
    region : the band of the face's rows to describe.

    Examples
    --------
    >>> lpq(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 4096)
    """
    faces = cut(resized(images, size), region).astype(np.float64)
    wave = np.exp(-2j * np.pi * np.arange(-radius, radius + 1) / (2 * radius + 1))
    flat = np.ones(len(wave))
    codes = np.zeros(faces.shape, np.intp)
    for down, across in ((flat, wave), (wave, flat), (wave, wave), (wave.conj(), wave)):
        response = convolve1d(convolve1d(faces, down, axis=1), across, axis=2)
        codes = 4 * codes + 2 * (response.real > _NOISE) + (response.imag > _NOISE)
    return flattened(cell_histograms(codes, 256, grid) ** power)
