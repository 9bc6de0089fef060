"""The Gabor features of particular papers."""

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Positive
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.regions import Region
from fer_bench.features._images import Size, flattened, resized, standardised
from fer_bench.features.gabor import Envelope, magnitudes, pooled_magnitudes, pooling, wave_numbers
from fer_bench.features.layouts import lgbp_layout
from fer_bench.features.lbp import code_histograms, patterns

# Scales, orientations and rows of cells.
_REGION_BANKS: dict[Region, tuple[int, int, int]] = {"brows": (3, 12, 2), "eyes": (5, 8, 2), "mouth": (5, 8, 3)}
_NARROW_WAVES = [2 * np.pi * frequency for frequency in (0.20, 0.22, 0.24, 0.26, 0.28)]


@FeatureTraits(gives="vector")
def region_gabor(images: Array, size: Size = 128, sigma: Envelope = 2 * np.pi, grid: Count = 8) -> Array:
    """Gabor magnitudes of the brows (3 x 12 filters), eyes and mouth (5 x 8), pooled in `grid` columns.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    sigma : the envelope's deviation, in radians of the wave. A larger one is more selective in frequency and angle.
    grid : the columns of cells.

    Examples
    --------
    >>> region_gabor(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 2176)
    """
    faces = standardised(resized(images, size))
    _, height, width = faces.shape
    parts = []
    for region, (scales, orientations, cells) in _REGION_BANKS.items():
        rows, columns = pooling(height, cells, region), pooling(width, grid)
        parts.append(pooled_magnitudes(faces, wave_numbers(scales), orientations, sigma, rows, columns))
    return np.hstack([flattened(part) for part in parts])


@FeatureTraits(gives="vector")
def narrow_gabor(
    images: Array, size: Size = "25x30", sigma: Envelope = np.pi, cell: Count = 3, power: Positive = 0.5
) -> Array:
    """Gabor magnitudes at 0.20 to 0.28 cycles a pixel and 4 angles, in cells of about `cell` pixels.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    sigma : the envelope's deviation, in radians of the wave. A larger one is more selective in frequency and angle.
    cell : about how many pixels a cell's side has.
    power : each value is raised to it; 0.5 evens out large and small ones.

    Examples
    --------
    >>> narrow_gabor(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 1600)
    """
    faces = standardised(resized(images, size))
    rows, columns = (pooling(length, max(1, length // cell)) for length in faces.shape[1:])
    return flattened(pooled_magnitudes(faces, _NARROW_WAVES, 4, sigma, rows, columns) ** power)


@FeatureTraits(gives="vector", layout=lgbp_layout)
def lgbp(images: Array, size: Size = 32, sigma: Envelope = 2 * np.pi, grid: Count = 4) -> Array:
    """Local Gabor binary patterns: LBP histograms of each of 40 Gabor magnitudes, in grid x grid cells.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    sigma : the envelope's deviation, in radians of the wave. A larger one is more selective in frequency and angle.
    grid : the cells along each side.

    Examples
    --------
    >>> lgbp(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 37760)
    """
    maps = magnitudes(standardised(resized(images, size)), wave_numbers(5), 8, sigma)
    return np.hstack([flattened(code_histograms(patterns(each, 1), grid)) for each in maps])
