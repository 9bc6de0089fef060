"""Gabor magnitudes, by separable filters.

The wavelet is (k²/s²) exp(-k²|z|²/2s²) (exp(i k·z) - exp(-s²/2)). Its envelope is round, so both terms
separate into a filter down the columns and one along the rows, and on a small image a 1-D filter with
mirrored borders is one small matrix. Larger images are filtered directly.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, TypeAlias

import cv2
import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Positive
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.regions import Region, rows_of
from fer_bench.features._images import Size, cell_of, flattened, resized, standardised
from fer_bench.features.layouts import gabor_layout

Envelope: TypeAlias = Annotated[float, Field(ge=0.5, le=50)]

# The pixels filtered at once; a few images at a time stay in the processor's cache.
_BATCH_PIXELS = 40_000
# Up to this side, matrix products are quicker than filtering directly.
_MOST_MATRIX_SIDE = 64


@FeatureTraits(gives="vector", layout=gabor_layout)
def gabor(
    images: Array,
    size: Size = 48,
    scales: Annotated[int, Field(ge=1, le=12)] = 5,
    orientations: Annotated[int, Field(ge=1, le=64)] = 8,
    sigma: Envelope = np.pi,
    grid: Count = 6,
    power: Positive = 1.0,
    region: Region = "face",
) -> Array:
    """Mean magnitudes in grid x grid cells, to the given power; 40 filters x 36 cells by default.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    scales, orientations : the numbers of wave numbers, half an octave apart, and of angles.
    sigma : the envelope's deviation, in radians of the wave. A larger one is more selective in frequency and angle.
    grid : the cells along each side.
    power : each value is raised to it; 0.5 evens out large and small ones.
    region : the band of the face's rows to describe.

    Examples
    --------
    >>> gabor(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 1440)
    """
    faces = standardised(resized(images, size))
    rows, columns = pooling(faces.shape[1], grid, region), pooling(faces.shape[2], grid)
    return flattened(pooled_magnitudes(faces, wave_numbers(scales), orientations, sigma, rows, columns) ** power)


def wave_numbers(scales: int) -> list[float]:
    return [np.pi / 2 / 2 ** (scale / 2) for scale in range(scales)]


def pooling(length: int, cells: int, region: Region = "face") -> Array:
    """The (cells, length) matrix that averages pixels into cells."""
    band = np.eye(length)[rows_of(region, length)]
    members = (cell_of(len(band), cells) == np.arange(cells)[:, None]) @ band
    return (members / members.sum(axis=1, keepdims=True)).astype(np.float32)


def pooled_magnitudes(
    faces: Array, waves: Sequence[float], orientations: int, sigma: float, rows: Array, columns: Array
) -> Array:
    """(n, filters, len(rows), len(columns)): rows @ magnitude @ columns.T for every face and filter."""
    stride = max(1, _BATCH_PIXELS // faces[0].size)
    return np.concatenate(
        [
            np.stack([rows @ (each @ columns.T) for each in magnitudes(batch, waves, orientations, sigma)], axis=1)
            for batch in np.split(faces, range(stride, len(faces), stride))
        ]
    )


def magnitudes(faces: Array, waves: Sequence[float], orientations: int, sigma: float) -> Iterator[Array]:
    """The (n, height, width) magnitude of each filter: by wave number, then by angle from 0 to pi."""
    method = _by_matrices if max(faces.shape[1:]) <= _MOST_MATRIX_SIDE else _directly
    return method(faces, waves, orientations, sigma)


def _directly(faces: Array, waves: Sequence[float], orientations: int, sigma: float) -> Iterator[Array]:
    # Here, because it brings numba, which most commands can do without.
    from fer_bench.features._large_gabor import filter_face

    for wave in waves:
        downs, acrosses = _half_taps(wave, orientations, sigma)
        found, border = np.empty((len(faces), orientations, *faces.shape[1:]), np.float32), downs.shape[2]
        for face, out in zip(faces.astype(np.float32, copy=False), found, strict=True):
            padded = cv2.copyMakeBorder(face, border, border, border, border, cv2.BORDER_REFLECT_101)
            filter_face(padded, downs, acrosses, np.float32(np.exp(-(sigma**2) / 2)), out)
        yield from found.swapaxes(0, 1)


def _by_matrices(faces: Array, waves: Sequence[float], orientations: int, sigma: float) -> Iterator[Array]:
    count, height, width = faces.shape
    # With rows outermost, each 1-D filter is a single matrix product over the whole batch.
    stacked = np.ascontiguousarray(faces.transpose(1, 0, 2)).reshape(height, count * width)
    for wave in waves:
        spread = sigma / wave
        blur = (_filter_matrix(height, spread, 0.0)[0] @ stacked).reshape(-1, width)
        offset = np.float32(np.exp(-(sigma**2) / 2)) * (blur @ _filter_matrix(width, spread, 0.0)[0].T)
        found = {}
        for turn in range(orientations // 2 + 1):
            angle = turn * np.pi / orientations
            down = _filter_matrix(height, spread, wave * np.sin(angle)).reshape(-1, height) @ stacked
            across = _filter_matrix(width, spread, wave * np.cos(angle)).transpose(0, 2, 1)
            cosine, sine = down.reshape(2, -1, width)
            (cos_cos, cos_sin), (sin_cos, sin_sin) = cosine @ across, sine @ across
            cos_cos -= offset
            found[turn] = _length(cos_cos - sin_sin, sin_cos + cos_sin)
            # The mirrored angle differs only in signs, so it needs no products of its own.
            if 0 < 2 * turn < orientations:
                found[orientations - turn] = _length(cos_cos + sin_sin, sin_cos - cos_sin)
        for turn in range(orientations):
            yield found[turn].reshape(height, count, width).transpose(1, 0, 2)


def _length(real: Array, imaginary: Array) -> Array:
    real *= real
    imaginary *= imaginary
    real += imaginary
    return np.sqrt(real, out=real)


def _taps(spread: float, frequency: float) -> Array:
    """One complex 1-D factor, cut at three deviations."""
    reach = int(np.ceil(3 * spread - 1e-9))
    offsets = np.arange(-reach, reach + 1)
    return np.exp(-(offsets**2) / (2 * spread**2) + 1j * frequency * offsets) / spread


@lru_cache(maxsize=512)
def _half_taps(wave: float, orientations: int, sigma: float) -> Array:
    """The factors down and across, as `filter_face` takes them. The centre tap is halved, as it counts twice."""
    angles = np.arange(orientations // 2 + 1) * np.pi / orientations
    taps = np.array(
        [[_taps(sigma / wave, wave * part) for part in parts] for parts in (np.sin(angles), np.cos(angles))]
    )
    half = taps[..., taps.shape[2] // 2 :]
    half[..., 0] /= 2
    half = np.pad(half, ((0, 0), (0, 0), (0, half.shape[2] % 2)))
    return np.stack([half.real, half.imag], axis=2).astype(np.float32)


@lru_cache(maxsize=512)
def _filter_matrix(length: int, spread: float, frequency: float) -> Array:
    """(2, length, length): the cosine and sine parts of one 1-D factor."""
    taps = _taps(spread, frequency)
    reach = len(taps) // 2
    sources = np.pad(np.arange(length), reach, mode="reflect")
    matrix = np.zeros((length, length), complex)
    for position, tap in enumerate(taps):
        matrix[np.arange(length), sources[position : position + length]] += tap
    return np.stack([matrix.real, matrix.imag]).astype(np.float32)
