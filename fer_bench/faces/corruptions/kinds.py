"""The kinds of corruption. Each takes a grey or RGB photo and a level above 0, and leaves its input as it is."""

import math
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from fer_bench.core.arrays import Array
from fer_bench.datasets.files.images import shrunk, stretched
from fer_bench.faces.corruptions.places import FacePlace
from fer_bench.faces.cropping import CROP_ABOVE, CROP_BELOW, CROP_WIDTH


class CorruptionKind(NamedTuple):
    alter: Callable[[Array, float, FacePlace, Generator], Array]
    # What a level is.
    unit: str
    # Those of a bare name, and the highest that a sweep may ask for.
    levels: tuple[float, ...]
    most: float
    needs_eyes: bool = False


def _blur(image: Array, level: float, face: FacePlace, generator: Generator) -> Array:
    sigma = level / 100 * face.width
    # A wide blur leaves no detail that a smaller copy would lose, and is many times quicker there.
    small = _smaller(image, max(1, sigma / 4))
    return stretched(cv2.GaussianBlur(small, (0, 0), sigma * len(small) / len(image)), image.shape[:2])


def _noise(image: Array, level: float, face: FacePlace, generator: Generator) -> Array:
    """In grains as large as the framed face's pixels, since finer ones would be averaged away. Channels share it."""
    height, width = image.shape[:2]
    grains = level * generator.standard_normal((math.ceil(height / face.grain), math.ceil(width / face.grain)))
    noise = cv2.resize(np.rint(grains).astype(np.int16), (width, height), interpolation=cv2.INTER_NEAREST)
    return (image + (noise if image.ndim == 2 else noise[..., None])).clip(0, 255).astype(np.uint8)


def _jpeg(image: Array, level: float, face: FacePlace, generator: Generator) -> Array:
    Image.fromarray(_smaller(image, face.grain)).save(saved := BytesIO(), "JPEG", quality=round(100 - level))
    return stretched(np.asarray(Image.open(saved)), image.shape[:2])


def _low_resolution(image: Array, level: float, face: FacePlace, generator: Generator) -> Array:
    return stretched(_smaller(image, level * face.grain), image.shape[:2]) if level > 1 else image


def _dim(image: Array, level: float, face: FacePlace, generator: Generator) -> Array:
    return cv2.convertScaleAbs(image, alpha=1 - level / 100)


def _shift(image: Array, level: float, face: FacePlace, generator: Generator) -> Array:
    angle, length = generator.uniform(0, 2 * math.pi), level / 100 * face.width
    return _moved(image, np.array([[1, 0, length * math.cos(angle)], [0, 1, length * math.sin(angle)]]))


def _turn(image: Array, level: float, face: FacePlace, generator: Generator) -> Array:
    return _moved(image, cv2.getRotationMatrix2D(face.centre.tolist(), level * generator.choice((-1, 1)), 1))


def _cover_part(part: tuple[float, float, float], image: Array, level: float, face: FacePlace, _: Generator) -> Array:
    """`part` is how far the cover's middle lies below the eyes, its width and its height, in eye distances."""
    below, width, height = part
    return _covered(image, face, np.array([0, below]), level * np.array([width, height]))


def _cover_patch(image: Array, level: float, face: FacePlace, generator: Generator) -> Array:
    """It lies within an aligned crop, and holds the smaller patches of the same face."""
    corner, whole = np.array([-CROP_WIDTH / 2, -CROP_ABOVE]), np.array([CROP_WIDTH, CROP_ABOVE + CROP_BELOW])
    extent = whole * math.sqrt(level / 100)
    return _covered(image, face, corner + extent / 2 + generator.random(2) * (whole - extent), extent)


def _smaller(image: Array, factor: float) -> Array:
    return shrunk(image, max(1, round(max(image.shape[:2]) / factor)))


def _moved(image: Array, transform: Array) -> Array:
    return cv2.warpAffine(image, transform, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _covered(image: Array, face: FacePlace, middle: Array, extent: Array) -> Array:
    """With a black rectangle that is level with the eyes, and is given as `FacePlace.from_eyes` takes it."""
    corners = face.from_eyes(middle + extent / 2 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]))
    return cv2.fillConvexPoly(image.copy(), np.rint(corners).astype(np.int32), (0, 0, 0))


_COVER_UNIT = "times the usual cover's width and height"

# A higher level is always worse.
CORRUPTIONS = {
    "blur": CorruptionKind(_blur, "Gaussian sigma, % of the face's width", (1, 2, 4), 50),
    "noise": CorruptionKind(_noise, "Gaussian sigma, grey levels of 255", (5, 10, 20), 255),
    "jpeg": CorruptionKind(_jpeg, "100 minus the quality", (70, 85, 95), 99),
    "low_resolution": CorruptionKind(_low_resolution, "times fewer pixels across", (2, 4, 8), 64),
    "dim": CorruptionKind(_dim, "% of the light lost", (50, 75, 90), 100),
    "shift": CorruptionKind(_shift, "% of the face's width", (2, 5, 10), 50),
    "turn": CorruptionKind(_turn, "degrees", (5, 10, 20), 180),
    "cover_eyes": CorruptionKind(partial(_cover_part, (0, 2.0, 0.6)), _COVER_UNIT, (1,), 3, needs_eyes=True),
    "cover_mouth": CorruptionKind(partial(_cover_part, (1.08, 1.5, 1.05)), _COVER_UNIT, (1,), 3, needs_eyes=True),
    "cover_patch": CorruptionKind(_cover_patch, "% of the face's area", (10, 20, 30), 100, needs_eyes=True),
}
