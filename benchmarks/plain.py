"""The filter banks by direct convolution: the peers of the fast versions, and their oracles in the tests."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.signal import convolve2d

from fer_bench.core.arrays import Array
from fer_bench.features._images import resized, standardised
from fer_bench.features.contourlets import PYRAMIDS, directional_taps
from fer_bench.features.gabor import pooling


def plain_gabor(images: Array, scales: int = 5, orientations: int = 8, sigma: float = np.pi, grid: int = 6) -> Array:
    kernels = []
    for wave in np.pi / 2 / np.sqrt(2) ** np.arange(scales):
        reach = int(np.ceil(3 * sigma / wave - 1e-9))
        down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        envelope = (wave / sigma) ** 2 * np.exp(-((wave / sigma) ** 2) * (down**2 + across**2) / 2)
        for angle in np.arange(orientations) * np.pi / orientations:
            carrier = np.exp(1j * wave * (across * np.cos(angle) + down * np.sin(angle)))
            kernel = envelope * (carrier - np.exp(-(sigma**2) / 2))
            kernels.append((kernel.real.astype(np.float32), kernel.imag.astype(np.float32)))
    cells = pooling(images.shape[1], grid)
    return np.array(
        [
            [
                cells @ cv2.magnitude(cv2.filter2D(face, -1, real), cv2.filter2D(face, -1, imaginary)) @ cells.T
                for real, imaginary in kernels
            ]
            for face in standardised(resized(images, images.shape[1]))
        ]
    ).reshape(len(images), -1)


def plain_nsct(image: Array, levels: Sequence[int], pyramid: str) -> tuple[Array, list[list[Array]]]:
    """Each filter is applied tap by tap, and taps that are 0 cost nothing."""
    taps, low_pass, high_pass = PYRAMIDS[pyramid]
    filters = [_polynomial(each, np.outer(taps, taps)) for each in (low_pass, high_pass)]
    low, bands = image, []
    for depth, level in enumerate(reversed(levels)):
        places = [(np.indices(each.shape).reshape(2, -1) - len(each) // 2) * 2**depth for each in filters]
        low, band = [_convolved(low, *at, each.ravel(), "symmetric") for at, each in zip(places, filters, strict=True)]
        split = [band]
        for stage in range(1, level + 1):
            split = [
                _convolved(each, *directional_taps(stage, at, half), "wrap")
                for at, each in enumerate(split)
                for half in (0, 1)
            ]
        bands.append(split)
    return low, bands[::-1]


def _polynomial(coefficients: Sequence[float], kernel: Array) -> Array:
    total = np.full((1, 1), float(coefficients[-1]))
    for coefficient in coefficients[-2::-1]:
        total = convolve2d(total, kernel)
        total[len(total) // 2, len(total) // 2] += coefficient
    return total


def _convolved(image: Array, rows: Array, columns: Array, taps: Array, mode: str) -> Array:
    reach, (height, width) = int(np.abs([rows, columns]).max()), image.shape
    padded, total = np.pad(image, reach, mode), np.zeros(image.shape)  # type: ignore[call-overload]
    for row, column, tap in zip(rows, columns, taps, strict=True):
        if tap:
            total += tap * padded[reach - row : reach - row + height, reach - column : reach - column + width]
    return total
