"""The small pictures in which copies are sought, and operations on many of them at once."""

from functools import cache

import cv2
import numpy as np

from fer_bench.core.arrays import Array

SIDE = 48
CENTRE = (SIDE - 1) / 2
# As many as stay in the processor's cache together.
BATCH = 128


def blurred(pictures: Array, sigma: float, step: int = 1) -> Array:
    """Each square picture under a Gaussian, at every `step`th pixel, as float32."""
    weights = _gaussian(pictures.shape[1], sigma, step)
    return weights @ (pictures.astype(np.float32, copy=False) @ np.ascontiguousarray(weights.T))


def sampled(pictures: Array, x: Array, y: Array) -> Array:
    """Each thumbnail's values at its own row of places, which are measured from its centre."""
    tops = SIDE * np.arange(len(pictures), dtype=np.float32)[:, None]
    x, y = (each.clip(-CENTRE, CENTRE) + np.float32(CENTRE) for each in (x, y))
    return cv2.remap(pictures.reshape(-1, SIDE), x, y + tops, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@cache
def _gaussian(side: int, sigma: float, step: int) -> Array:
    distances = (np.arange(0, side, step)[:, None] + (step - 1) / 2 - np.arange(side)) / sigma
    # Cut off, because the tail's tiny numbers are slow to multiply.
    weights = np.exp(-(distances**2) / 2) * (np.abs(distances) < 4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
