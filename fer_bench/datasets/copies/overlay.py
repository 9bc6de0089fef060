"""Laying one thumbnail on another as well as it will go, and measuring what still differs."""

from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.copies.thumbnails import BATCH, CENTRE, SIDE, blurred, sampled

# Pictures are compared at every other pixel of a central disc, since a turned copy has lost its corners.
_GRID = SIDE // 2
_Y, _X = 2 * np.indices((_GRID, _GRID), np.float32).reshape(2, -1) + np.float32(0.5 - CENTRE)
_POINTS = np.stack([_X, _Y, np.ones_like(_X)])
_RADIUS = 21
_DISC = _X**2 + _Y**2 < _RADIUS**2
_LEAST_OVERLAP = 0.5 * _DISC.sum()
_MOST_ZOOM = 1.5
# Before each step of the fit, pairs that correlate less than this are given up.
_LEAST_CORRELATIONS = (0.6, 0.8, 0.88, 0.9)
_PATCH_WEIGHT = 0.35
# In steps of the grid.
_GRAIN = 0.5
# Grey levels are divided by this, to keep their powers near 1.
_UNIT = 64


class Overlay(NamedTuple):
    """For each pair, the (2, 3) affine map from the first picture to the second, and their mismatch under it.

    The mismatch is the size of what a change of tone and sharpness cannot explain, over the size of the picture's
    fine detail. It is 0 for a mirror image, about 0.1 for a JPEG copy, and infinite if the fit was given up.
    """

    maps: Array
    mismatch: Array


def overlay(thumbnails: Array, first: Array, second: Array, maps: Array, give_up: bool = True) -> Overlay:
    """Refine the rough `maps` from the thumbnails at `first` to those at `second`."""
    found = Overlay(maps.copy(), np.full(len(maps), np.inf))
    for start in range(0, len(maps), BATCH):
        batch = slice(start, start + BATCH)
        found.mismatch[batch] = _fit(thumbnails[first[batch]], thumbnails[second[batch]], found.maps[batch], give_up)
    return found


def _fit(first: Array, second: Array, maps: Array, give_up: bool) -> Array:
    """Lucas-Kanade alignment, which improves `maps` in place. Returns the mismatches."""
    mismatch = np.full(len(maps), np.inf)
    left: Array = np.arange(len(maps))
    fixed, moving = blurred(first, 0.95, step=2).reshape(len(first), -1) / _UNIT, blurred(second, 0.8)
    for least in _LEAST_CORRELATIONS:
        moved, shared = _moved(moving, maps[left])
        if give_up:
            hopeful = _correlation(fixed, moved, shared) >= least
            if not hopeful.any():
                return mismatch
            left, fixed, moving = left[hopeful], fixed[hopeful], moving[hopeful]
            moved, shared = moved[hopeful], shared[hopeful]
        maps[left] -= maps[left, :, :2] @ _displacement(fixed, moved, shared)
    moved, shared = _moved(moving, maps[left])
    zooms = np.linalg.svd(maps[left, :, :2], compute_uv=False)
    sound = (shared.sum(axis=1) >= _LEAST_OVERLAP) & (zooms[:, 0] < _MOST_ZOOM) & (zooms[:, 1] > 1 / _MOST_ZOOM)
    # Clipped highlights can be explained from the original, but not the other way round.
    mismatch[left[sound]] = np.minimum(_unexplained(fixed, moved, shared), _unexplained(moved, fixed, shared))[sound]
    return mismatch


def _moved(pictures: Array, maps: Array) -> tuple[Array, Array]:
    """The pictures at the mapped grid, and a weight of 1 where that lies in both discs."""
    x, y = (maps @ _POINTS).transpose(1, 0, 2)
    return sampled(pictures, x, y) / _UNIT, (_DISC & (x * x + y * y < _RADIUS**2)).astype(np.float32)


def _correlation(first: Array, second: Array, weights: Array) -> Array:
    count = weights.sum(axis=1) + 1e-6
    first, second = ((each - (np.vecdot(each, weights) / count)[:, None]) * weights for each in (first, second))
    return np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second) + 1e-9)


def _displacement(fixed: Array, moved: Array, weights: Array) -> Array:
    """The small affine motion that, with a change of tone, best turns `fixed` into `moved`."""
    down, across = (each.reshape(fixed.shape) for each in np.gradient(_square(fixed), 2, axis=(1, 2)))
    tone = fixed - fixed.mean(axis=1, keepdims=True)
    motions = [across * _X, across * _Y, across, down * _X, down * _Y, down]
    amounts = _least_squares(np.stack([*motions, tone, tone * tone, np.ones_like(tone)], axis=1), moved, weights)
    contrast = np.maximum(amounts[:, 6:7], 0.2)
    return (amounts[:, :6] / contrast).reshape(-1, 2, 3)


def _unexplained(source: Array, target: Array, weights: Array) -> Array:
    tone = source - source.mean(axis=1, keepdims=True)
    terms = np.stack([np.ones_like(tone), tone, tone * tone, tone * tone * tone, _detail(source, weights)], axis=1)
    residue = (target - (_least_squares(terms, target, weights)[:, None] @ terms)[:, 0]) * weights
    # Noise, JPEG blocks and jagged edges are finer than the differences between faces.
    residue = blurred(_square(residue), _GRAIN).reshape(residue.shape)
    # With this added to both, pictures with no detail do not match.
    noise = weights * (0.1 / _UNIT) ** 2 + 1e-12
    errors, details = _square(residue**2 + noise), _square(_detail(target, weights) ** 2 + noise)
    overall = errors.sum(axis=(1, 2)) / details.sum(axis=(1, 2))
    # A room that two people share may have most of the detail, so the worst patch counts too.
    usual = details.mean(axis=(1, 2), keepdims=True)
    patches = blurred(errors, 1.5, step=2) / (blurred(details, 1.5, step=2) + 0.5 * usual)
    return np.sqrt(np.maximum(overall, _PATCH_WEIGHT * patches.max(axis=(1, 2))))


def _detail(values: Array, weights: Array) -> Array:
    """The picture less its blur, because all faces share their coarse shading."""
    blur = blurred(_square(values * weights), 1.0) / (blurred(_square(weights), 1.0) + 1e-6)
    return (values - blur.reshape(values.shape)) * weights


def _least_squares(terms: Array, target: Array, weights: Array) -> Array:
    weighted = terms * weights[:, None]
    gram = (weighted @ terms.transpose(0, 2, 1)).astype(np.float64) + 1e-4 * np.eye(terms.shape[1])
    return np.linalg.solve(gram, weighted @ target[:, :, None])[:, :, 0].astype(np.float32)


def _square(values: Array) -> Array:
    return values.reshape(-1, _GRID, _GRID)
