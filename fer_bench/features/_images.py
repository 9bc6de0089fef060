"""What the features share. Each takes uint8 faces (n, height, width) and returns float32 (n, features)."""

from collections.abc import Iterator
from typing import Annotated, TypeAlias

import cv2
import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError

_SIDE = r"([4-9]|[1-9]\d|[1-4]\d\d)"
# One number for a square, or width and height as in "25x30".
Size: TypeAlias = Annotated[int, Field(ge=4, le=512)] | Annotated[str, Field(pattern=f"^{_SIDE}x{_SIDE}$")]


def resized(images: Array, size: Size) -> Array:
    """float32 faces of `size`, with grey levels from 0 to 1."""
    width, height = (size, size) if isinstance(size, int) else map(int, size.split("x"))
    if images.shape[1:] != (height, width):
        method = cv2.INTER_AREA if images.shape[2] >= width else cv2.INTER_LINEAR
        images = np.stack(
            [cv2.resize(each.astype(np.float32), (width, height), interpolation=method) for each in images]
        )
    return images.astype(np.float32) / np.float32(255)


def standardised(images: Array) -> Array:
    """Each image at mean 0 and variance 1, which removes its brightness and contrast."""
    centred = images - images.mean(axis=(1, 2), keepdims=True)
    return centred / np.maximum(centred.std(axis=(1, 2), keepdims=True), np.float32(1e-3))


def cell_of(length: int, cells: int) -> Array:
    """The cell that each of `length` pixels falls in."""
    if cells > length:
        raise InputError(f"a grid of {cells} cells does not fit {length} pixels; lower grid or raise size")
    return np.arange(length) * cells // length


def cell_histograms(codes: Array, bins: int, grid: int, weights: Array | None = None) -> Array:
    """(n, grid, grid, bins) histograms of integer `codes` (n, height, width), per pixel of the cell."""
    count, height, width = codes.shape
    cells = cell_of(height, grid)[:, None] * grid + cell_of(width, grid)
    slots = (np.arange(count)[:, None, None] * grid**2 + cells) * bins + codes
    totals = np.bincount(slots.ravel(), None if weights is None else weights.ravel(), count * grid**2 * bins)
    return totals.reshape(count, grid, grid, bins) / np.bincount(cells.ravel()).reshape(grid, grid, 1)


def flattened(values: Array) -> Array:
    return values.reshape(len(values), -1).astype(np.float32)


def unit_length(blocks: Array) -> Array:
    return blocks / np.sqrt((blocks**2).sum(axis=-1, keepdims=True) + np.float32(1e-8))


def gradient_votes(faces: Array, orientations: int, signed: bool) -> Iterator[tuple[Array, Array]]:
    """Each pixel's gradient strength, shared between the two nearest orientations: (bins, weights), twice."""
    down, across = np.gradient(faces, axis=(1, 2))
    strength = np.hypot(down, across)
    position = np.arctan2(down, across) * np.float32(orientations / (2 * np.pi if signed else np.pi))
    below = np.floor(position)
    for step, share in enumerate((1 - position + below, position - below)):
        yield (below.astype(np.intp) + step) % orientations, strength * share
