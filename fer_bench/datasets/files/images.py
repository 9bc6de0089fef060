"""Decoding any common image to upright 8-bit grey or RGB."""

import re
import warnings
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError

MAX_PIXELS = 128_000_000
# Features work at far less than this, so larger faces would only cost memory.
MAX_SIDE = 256

_FORMATS = ["JPEG", "PNG", "PPM", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "JPEG2000"]
# It is an extra, because its wheels hold a library under the GPL.
if find_spec("pillow_heif"):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    _FORMATS.append("HEIF")

# HEIC photos count as images without it too, so that they are not passed over in silence.
_SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in _FORMATS}
_SUFFIXES |= {".heic", ".heics", ".heif", ".heifs", ".hif"}
_HEIC_START = re.compile(b"....ftyp(he[iv][cxms]|m[is]f1)", re.DOTALL)
_NEEDS_HEIC = "HEIC photos need the extra `heic`. Run pip install pillow-heif, or save them as JPEG."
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


def read_image(path: Path, colour: bool = False) -> Array:
    return decoded(path.read_bytes(), colour)


def decoded(content: bytes, colour: bool = False) -> Array:
    """uint8 (height, width), or (height, width, 3) with `colour`."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(BytesIO(content), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if _was_copied_as_text(image, content):
                raise ValueError("its line ends were changed, as when a file is copied or checked out as text")
            # Pillow keeps only the high byte of 16-bit colour, which leaves 16 levels of a 12-bit image.
            if image.mode.startswith("RGB") and any(";16" in str(tile.args) for tile in image.tile):
                image.load()
                flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_GRAYSCALE)
                return _to_8_bits(np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), flags)))
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith(("I", "F")):
                return converted(_to_8_bits(np.asarray(image)), colour)
            return np.asarray(image.convert("RGB" if colour else "L"))
    except Image.DecompressionBombError:
        raise InputError(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        if "HEIF" not in _FORMATS and _HEIC_START.match(content):
            raise InputError(_NEEDS_HEIC) from None
        reason = "not an image" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"the image is damaged or cut short ({reason}). Copy it again or remove it.") from None


def converted(image: Array, colour: bool) -> Array:
    """A grey or RGB image as the one or the other, with the grey levels that decoding would give."""
    return (
        image if (image.ndim == 3) == colour else np.asarray(Image.fromarray(image).convert("RGB" if colour else "L"))
    )


def _was_copied_as_text(image: Image.Image, content: bytes) -> bool:
    """Formats with raw pixels still decode after each LF has become CRLF, but with the pixels out of place."""
    if content[:2] in (b"P5", b"P6"):
        header_end = getattr(image, "tile", [])[0].offset
        return content[header_end - 1 : header_end + 1] == b"\r\n"
    return image.format in ("BMP", "TIFF") and not re.search(b"(?<!\r)\n", content) and content.count(b"\n") >= 8


def _to_8_bits(values: Array) -> Array:
    """Cameras store 10, 12 or 14 bits in 16, so the depth is the least that holds the brightest pixel."""
    levels = np.nan_to_num(values).clip(0)
    brightest = float(levels.max())
    depths = (1, 8, 10, 12, 14, 16) if values.dtype.kind == "f" else (8, 10, 12, 14, 16)
    white = next((2**bits - 1 for bits in depths if brightest <= 2**bits - 1), brightest)
    return np.rint(levels * np.float32(255 / white)).astype(np.uint8)


def shrunk(image: Array, longest: int = MAX_SIDE) -> Array:
    height, width = shrunk_shape(image.shape, longest)
    if (height, width) == image.shape[:2]:
        return image
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def shrunk_shape(shape: tuple[int, ...], longest: int = MAX_SIDE) -> tuple[int, int]:
    scale = min(1, longest / max(shape[:2]))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def stretched(image: Array, shape: tuple[int, ...]) -> Array:
    """To that height and width, whatever its proportions."""
    if image.shape[:2] == shape:
        return image
    method = cv2.INTER_AREA if image.shape[0] > shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)
