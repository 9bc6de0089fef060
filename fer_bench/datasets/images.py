"""Decoding any common image to upright 8-bit grey."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError

MAX_PIXELS = 128_000_000
# Features work at far less than this, so larger faces would only cost memory.
MAX_SIDE = 256

_FORMATS = ("JPEG", "PNG", "PPM", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "JPEG2000")
_SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in _FORMATS}
_TOO_LARGE = f"the image is above the limit of {MAX_PIXELS:,} pixels. Scale it down."


def is_image(path: Path) -> bool:
    """By its suffix or, for names such as `subject01.happy`, by its first bytes."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    try:
        with Image.open(path, formats=_FORMATS):
            return True
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def read_grey(path: Path) -> Array:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            # Pillow keeps only the high byte of 16-bit colour, which leaves 16 levels of a 12-bit image.
            if image.mode.startswith("RGB") and any(";16" in str(tile.args) for tile in image.tile):
                image.load()
                return _to_8_bits(np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)))
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith(("I", "F")):
                return _to_8_bits(np.asarray(image))
            return np.asarray(image.convert("L"))
    except Image.DecompressionBombError:
        raise InputError(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        reason = "not an image" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"the image is damaged or cut short ({reason}). Copy it again or remove it.") from None


def _to_8_bits(values: Array) -> Array:
    """Cameras store 10, 12 or 14 bits in 16, so the depth is the least that holds the brightest pixel."""
    levels = np.nan_to_num(values).clip(0)
    brightest = float(levels.max())
    depths = (1, 8, 10, 12, 14, 16) if values.dtype.kind == "f" else (8, 10, 12, 14, 16)
    white = next((2**bits - 1 for bits in depths if brightest <= 2**bits - 1), brightest)
    return np.rint(levels * np.float32(255 / white)).astype(np.uint8)


def shrunk(image: Array, longest: int = MAX_SIDE) -> Array:
    scale = longest / max(image.shape)
    if scale >= 1:
        return image
    height, width = (max(1, round(side * scale)) for side in image.shape)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def stacked(images: Sequence[Array]) -> Array:
    """(n, height, width), with any odd ones resized to the commonest size."""
    counts = Counter(image.shape for image in images)
    shape = max(counts, key=lambda each: (counts[each], each))
    return np.stack([fitted(image, shape) for image in images])


def fitted(image: Array, shape: tuple[int, ...]) -> Array:
    if image.shape == shape:
        return image
    method = cv2.INTER_AREA if image.shape[0] > shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)
