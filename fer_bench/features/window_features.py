"""Features of GAAES-Net's 41 windows. Every window gives equally many values, in the order of the channels."""

from functools import cache
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Positive
from fer_bench.core.traits import FeatureTraits
from fer_bench.core.windows import SIDE, WINDOWS
from fer_bench.features._images import flattened, resized, standardised
from fer_bench.features.gabor import pooling, wave_numbers
from fer_bench.features.lbp import code_histograms, patterns

_SCALES, _ANGLES = 5, 8


@FeatureTraits(gives="windows")
def adaptive_gabor(
    images: Array,
    select: Literal["energy", "relative", "all"] = "energy",
    grid: Annotated[int, Field(ge=1, le=12)] = 6,
    frequency_gain: Annotated[float, Field(ge=0, le=8)] = 2.0,
    power: Positive = 0.5,
) -> Array:
    """Each window's strongest real Gabor template and its two neighbours, pooled in grid x grid cells.

    Parameters
    ----------
    images : uint8 faces (n, height, width).
    select : `energy` takes the strongest template, `relative` compares each with the others of its scale,
        and `all` keeps the whole bank.
    grid : cells along a window's side.
    frequency_gain : a template's norm is its frequency to this power. A face's energy falls steeply with
        frequency, so at 0 nearly every window picks the coarsest scale, which blurs expressions away.
    power : the exponent of the pooled responses.

    Examples
    --------
    >>> adaptive_gabor(np.zeros((2, 48, 48), np.uint8), grid=4).shape
    (2, 1968)
    """
    faces, templates = standardised(resized(images, SIDE)), _templates(frequency_gain)
    responses = np.abs([[cv2.filter2D(face, -1, template) for template in templates] for face in faces])
    parts = []
    for rows, columns in WINDOWS:
        maps = responses[:, :, rows, columns]
        if select != "all":
            maps = maps[np.arange(len(maps))[:, None], _chosen(np.square(maps).sum(axis=(2, 3)), select)]
        cells = pooling(maps.shape[-1], grid)
        parts.append(flattened(cells @ maps @ cells.T) ** power)
    return np.hstack(parts)


@FeatureTraits(gives="windows")
def window_lbp(images: Array) -> Array:
    """Each window's histograms of uniform patterns at radii 1, 2 and 3.

    Parameters
    ----------
    images : uint8 faces (n, height, width).

    Examples
    --------
    >>> window_lbp(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 7257)
    """
    codes = [patterns(resized(images, SIDE), radius) for radius in (1, 2, 3)]
    return np.hstack([flattened(code_histograms(each[:, *window], 1)) for window in WINDOWS for each in codes])


def _chosen(energy: Array, select: str) -> Array:
    """(n, 3): the best template, then those one angle before and after it at the same scale."""
    by_scale = energy.reshape(len(energy), _SCALES, _ANGLES)
    if select == "relative":
        by_scale = by_scale / (by_scale.mean(axis=2, keepdims=True) + 1e-12)
    scale, angle = np.divmod(by_scale.reshape(len(energy), -1).argmax(axis=1), _ANGLES)
    return scale[:, None] * _ANGLES + (angle[:, None] + (0, -1, 1)) % _ANGLES


@cache
def _templates(frequency_gain: float) -> list[Array]:
    """Zero-mean, with an envelope of half a wavelength. The finest have norm 1."""
    templates, waves = [], wave_numbers(_SCALES)
    for wave in waves:
        spread, norm = np.pi / wave, (wave / waves[0]) ** frequency_gain
        reach = int(np.ceil(3 * spread))
        down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        envelope = np.exp(-(down**2 + across**2) / (2 * spread**2))
        for angle in np.arange(_ANGLES) * np.pi / _ANGLES:
            template = envelope * np.cos(wave * (across * np.cos(angle) + down * np.sin(angle)))
            template -= envelope * template.sum() / envelope.sum()
            templates.append((template / np.linalg.norm(template) * norm).astype(np.float32))
    return templates
