"""The nonsubsampled contourlet transform (da Cunha, Zhou and Do, 2006).

The pyramid's filters are polynomials in one separable kernel, so they are applied as repeated matrix
products. The directional filters are circular, so a band's whole tree is one multiplication per direction
in the Fourier domain.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field
from scipy.fft import irfft2, rfft2

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, unknown
from fer_bench.core.traits import FeatureTraits
from fer_bench.features._images import flattened, resized

Pyramid: TypeAlias = Literal["maxflat", "9-7"]
MAX_LEVEL = 8

_ROOT_2 = 2**0.5
# The 1-D kernel t, then the low-pass and high-pass filters as coefficients of 1, T, T², ... with T = outer(t, t).
PYRAMIDS = {
    "maxflat": (
        np.array([-1, 0, 9, 16, 9, 0, -1]) / 32,
        (0, 2 * _ROOT_2 - 1, 2 - 2 * _ROOT_2),
        (1, 3 - 2 * _ROOT_2, 10 * _ROOT_2 - 16, 12 - 8 * _ROOT_2),
    ),
    "9-7": (
        np.array([1, 2, 1]) / 4,
        (0, 0, 8.926985477511, -14.774667374679, 6.847681897167),
        (1, 0.920696419656, -4.841392839312, 2.920696419656),
    ),
}
_PKVA = (0.63, -0.193, 0.0972, -0.0526, 0.0272, -0.0144)
# Rows and columns of the eyes and of the mouth in a 130 x 130 face: 11,225 pixels, as in Jia et al.
_REGIONS = (np.s_[:, 4:54, :], np.s_[:, 82:127, 12:117])


def nsct(
    image: Array, levels: Sequence[int] = (1, 2, 1), pyramid: Pyramid = "maxflat"
) -> tuple[Array, list[list[Array]]]:
    """The nonsubsampled contourlet transform: the low band, and bands[scale][direction] from coarse to fine.

    Each band has the image's size.

    Parameters
    ----------
    image : (height, width), or a stack of such. The result is float32 for float32 input, and otherwise float64.
    levels : for each scale, a level L that splits it into 2**L directions.
    pyramid : the filters that split the scales.

    Examples
    --------
    >>> low, bands = nsct(np.ones((32, 32)))
    >>> [len(scale) for scale in bands]
    [2, 4, 2]
    """
    if pyramid not in PYRAMIDS:
        raise unknown("pyramid", pyramid, PYRAMIDS)
    low = np.asarray(image)
    low = low if low.dtype == np.float32 else low.astype(np.float64)
    if low.ndim < 2 or not all(level in range(MAX_LEVEL + 1) for level in levels):
        raise InputError(f"nsct needs a 2-D image, and levels that are whole numbers from 0 to {MAX_LEVEL}.")
    _, low_pass, high_pass = PYRAMIDS[pyramid]
    shape, bands = low.shape[-2:], []
    for depth, level in enumerate(reversed(levels)):
        down, across = (_smoothing(length, pyramid, 2**depth).astype(low.dtype) for length in shape)
        powers = [low]
        while len(powers) < max(len(low_pass), len(high_pass)):
            powers.append(down @ powers[-1] @ across.T)
        low, band = (_polynomial(each, powers) for each in (low_pass, high_pass))
        bands.append(_directions(band, int(level)))
    return low, bands[::-1]


@FeatureTraits(gives="vector")
def contourlets(
    images: Array,
    directions: Annotated[str, Field(pattern=r"^(1|2|4|8|16|32)(-(1|2|4|8|16|32)){0,5}$")] = "2-4-2",
    pyramid: Pyramid = "maxflat",
    magnitude: bool = False,
) -> Array:
    """NSCT coefficients of the eye and mouth regions at 130 x 130; directions run from coarse to fine.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    directions : how many each scale has, as in "2-4-2".
    pyramid : the filters that split the scales.
    magnitude : whether to drop the coefficients' signs.

    Examples
    --------
    >>> contourlets(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 101025)
    """
    faces, levels = resized(images, 130), [int(count).bit_length() - 1 for count in directions.split("-")]
    parts = []
    for region in _REGIONS:
        low, bands = nsct(faces[region], levels, pyramid)
        parts += [low, *(np.abs(band) if magnitude else band for scale in bands for band in scale)]
    return np.hstack([flattened(part) for part in parts])


def _polynomial(coefficients: Sequence[float], powers: list[Array]) -> Array:
    terms = [weight * power for weight, power in zip(coefficients, powers, strict=False) if weight]
    return sum(terms[1:], terms[0])


def _directions(band: Array, level: int) -> list[Array]:
    if level == 0:
        return [band]
    spectrum, shape = rfft2(band), band.shape[-2:]
    return [irfft2(spectrum * each.astype(band.dtype), shape) for each in _responses(shape, level)]


@lru_cache(maxsize=64)
def _smoothing(length: int, pyramid: Pyramid, spacing: int) -> Array:
    """The matrix of the 1-D kernel with its taps `spacing` apart, on a symmetrically padded signal."""
    taps, matrix = PYRAMIDS[pyramid][0], np.zeros((length, length))
    for offset, tap in enumerate(taps, start=-(len(taps) // 2)):
        sources = (np.arange(length) + offset * spacing) % (2 * length)
        matrix[np.arange(length), np.minimum(sources, 2 * length - 1 - sources)] += tap
    return matrix


@lru_cache(maxsize=32)
def _responses(shape: tuple[int, int], level: int) -> list[Array]:
    """Each direction's frequency response. The filters are symmetric, so it is real."""
    parents = _responses(shape, level - 1) if level > 1 else [np.ones(1)]
    responses = []
    for parent, inherited in enumerate(parents):
        for half in (0, 1):
            rows, columns, taps = directional_taps(level, parent, half)
            kernel = np.zeros(shape)
            np.add.at(kernel, (rows % shape[0], columns % shape[1]), taps)
            responses.append(inherited * rfft2(kernel).real)
    return responses


def directional_taps(stage: int, parent: int, half: int) -> tuple[Array, Array, Array]:
    """Row offsets, column offsets and values of the filter that gives one half of a parent band."""
    diamond = _diamond_filters()[half]
    places = np.nonzero(diamond)
    taps, (r, c) = diamond[places], np.array(places) - len(diamond) // 2
    if stage <= 2:
        taps = taps * (-1.0) ** c
        return (r, c, taps) if stage == 1 else (r + c, c - r, taps)
    taps, r = (taps * (-1.0) ** c, r + c) if parent % 2 else (taps * (-1.0) ** r, r - c)
    per_side, stretch = 2 ** (stage - 2), 2 ** (stage - 3)
    shear = 2 * (parent % per_side // 2) - stretch + 1
    sheared, stretched = 2 * (r - shear * c), 2 * stretch * c
    return (sheared, stretched, taps) if parent < per_side else (stretched, sheared, taps)


@cache
def _diamond_filters() -> tuple[Array, Array]:
    """The pkva ladder pair (Phoong, Kim, Vaidyanathan and Ansari, 1995)."""
    from scipy.signal import convolve2d

    ladder = np.r_[_PKVA[::-1], _PKVA]
    i, j = np.indices((len(ladder), len(ladder)))
    quincunx = np.zeros((23, 23))
    quincunx[i + j, 11 + j - i] = np.outer(ladder, ladder)
    low = (quincunx + np.pad([[1.0]], 11)) / 2
    return low, np.pad([[1.0]], 22) - convolve2d(quincunx, low)
