"""The frames of a video or an animation, one at a time."""

import math
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageSequence

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.datasets.files.images import MAX_PIXELS, converted

# A video is known by its first bytes, so that FFmpeg never follows a playlist. HEIC and AVIF photos start as MP4 does.
_KNOWS_ITS_LENGTH = re.compile(
    rb"....(ftyp(?!he[iv].|m[is]f1|avi[fs]|M4[AB] |crx )|moov|mdat|wide)|RIFF....AVI |\x1aE\xdf\xa3", re.DOTALL
)
_STREAMS = re.compile(rb"OggS.{25}theora|FLV\x01|0&\xb2u|\0\0\x01[\xb3\xba]|(....)?(G.{187}(....)?){4}G", re.DOTALL)
_ANIMATIONS = ["GIF", "PNG", "WEBP", "AVIF"]
# As browsers show a frame that states no time.
_USUAL_MILLISECONDS = 100
# The stated length can be that of the sound, which may run on.
_LEAST_SHARE_READ = 0.8

# A frame's time, and what gives its pixels until the next is read.
_Timed: TypeAlias = tuple[float, Callable[[], Array]]


class Frame(NamedTuple):
    # Both count from 0.
    number: int
    seconds: float
    pixels: Array


def is_video(path: Path) -> bool:
    head = _head(path)
    return bool(_KNOWS_ITS_LENGTH.match(head) or _STREAMS.match(head))


def has_frames(path: Path) -> bool:
    """Whether it is a video or an animation. The further pictures of a JPEG or a TIFF file are no frames."""
    if not path.is_file():
        return False
    with (
        suppress(OSError, ValueError, EOFError, Image.DecompressionBombError),
        warnings.catch_warnings(action="ignore"),
        Image.open(path, formats=_ANIMATIONS) as image,
    ):
        return bool(getattr(image, "is_animated", False))
    return is_video(path)


def read_frames(path: Path, colour: bool, rate: float | None = None) -> Iterator[Frame]:
    """Upright, in uint8 grey or RGB. With a `rate`, the first frame in each 1 / `rate` seconds."""
    last_slot = -1
    for number, (seconds, pixels) in enumerate(_of_video(path) if is_video(path) else _of_animation(path)):
        # Containers round their times to milliseconds.
        slot = math.floor((seconds + 1e-3) * rate) if rate else number
        if slot > last_slot:
            last_slot = slot
            yield Frame(number, round(seconds, 3), converted(pixels(), colour))


def _of_video(path: Path) -> Iterator[_Timed]:
    # FFmpeg would print a line for each flaw of a file.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)

    def pixels() -> Array:
        is_read, image = video.retrieve()
        if not is_read:
            raise _unreadable()
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)

    try:
        _require_size(video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        step, seconds = 1 / max(video.get(cv2.CAP_PROP_FPS), 1e-3), None
        length = video.get(cv2.CAP_PROP_FRAME_COUNT) * step
        while video.grab():
            # Some frames state no time.
            stated = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            seconds = max(stated, 0.0) if seconds is None or stated > seconds else seconds + step
            yield seconds, pixels
        if seconds is None:
            raise _unreadable()
        if _KNOWS_ITS_LENGTH.match(_head(path)) and seconds + 2 * step < _LEAST_SHARE_READ * length:
            raise InputError(f"the video is cut short, at {seconds + step:.1f} of {length:.1f} seconds. Copy it again.")
    finally:
        video.release()
        cv2.utils.logging.setLogLevel(level)


def _of_animation(path: Path) -> Iterator[_Timed]:
    milliseconds = 0.0
    try:
        with Image.open(path, formats=_ANIMATIONS) as animation:
            for image in ImageSequence.Iterator(animation):
                _require_size(*image.size)
                # A frame's time is known once it is decoded.
                image.load()
                yield milliseconds / 1000, lambda: np.asarray(animation.convert("RGB"))
                milliseconds += image.info.get("duration") or _USUAL_MILLISECONDS
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError, IndexError, Image.DecompressionBombError) as error:
        raise InputError(f"the animation is damaged or cut short ({error}). Copy it again.") from None


def _require_size(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"its frames are above the limit of {MAX_PIXELS:,} pixels. Scale them down.")


def _unreadable() -> InputError:
    return InputError("the video is damaged, or its codec cannot be read. Copy it again, or save it as H.264 in MP4.")


def _head(path: Path) -> bytes:
    """Nothing of a pipe, whose bytes can be read only once."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(1024)
    return b""
