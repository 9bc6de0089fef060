"""An image's source, which a face keeps so that any view can be made from it, here or on a worker."""

import math
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, located
from fer_bench.core.row_cache import KEY
from fer_bench.datasets.files.images import converted, decoded, shrunk
from fer_bench.datasets.listing import Box, Eyes, ListedImage

_BLOCK_IMAGES, _BLOCK_BYTES = 64, 32 * 2**20


class Photo(NamedTuple):
    name: str
    # A file, a file's bytes, or pixels.
    source: Path | bytes | Array
    content_digest: str
    eyes: Eyes | None = None
    # Whether the given eyes count only if none are detected.
    eyes_are_fallback: bool = False
    box: Box | None = None

    @classmethod
    def of(cls, image: ListedImage, eyes_are_fallback: bool = False) -> Self:
        try:
            content = image.source.read_bytes() if isinstance(image.source, Path) else image.source
        except OSError as error:
            raise InputError(f"{image.name}: {error.strerror}. Copy it again or remove it.") from None
        return cls(image.name, image.source, _digest(content), image.eyes, eyes_are_fallback, image.box)

    @property
    def key(self) -> str:
        """A hash of all that its geometry and views depend on."""
        key = fingerprint(self.content_digest, self.eyes, self.eyes_are_fallback) if self.eyes else self.content_digest
        return fingerprint(key, self.box) if self.box else key

    def packed(self) -> "Photo":
        """With its file's bytes in place of the path, which a worker may not have."""
        if not isinstance(self.source, Path):
            return self
        content = self.source.read_bytes()
        if _digest(content) != self.content_digest:
            raise InputError(f"{self.name} has changed since it was listed. Run the command again.")
        return self._replace(source=content)

    def pixels(self, colour: bool = False) -> Array:
        source = self.packed().source
        with located(self.name):
            return decoded(source, colour) if isinstance(source, bytes) else converted(np.asarray(source), colour)

    def frame(self, shape: tuple[int, ...]) -> Box:
        """The whole pixels that its box covers in an image of that shape, or the whole image if it has none."""
        box = self.box or Box(0, 0, shape[1], shape[0])
        left, right = max(math.floor(box.left), 0), min(math.ceil(box.left + box.width), shape[1])
        top, bottom = max(math.floor(box.top), 0), min(math.ceil(box.top + box.height), shape[0])
        return Box(left, top, right - left, bottom - top)

    def boxed(self, pixels: Array) -> Array:
        """The part of the photo's `pixels` that lies in its frame."""
        left, top, width, height = map(int, self.frame(pixels.shape))
        return pixels[top : top + height, left : left + width]

    def is_grey(self) -> bool:
        """By its pixels, since grey pictures are often saved as RGB."""
        image = self.pixels(colour=True)
        return bool((image == image[..., :1]).all())

    def no_finer_than(self, resolution: int, colour: bool) -> "Photo":
        """With at most that many pixels along its shorter side."""
        image = self.pixels(colour)
        scale = resolution / min(image.shape[:2])
        if scale >= 1:
            return self
        # Pixels shrink around their corners, and eyes are given from their centres.
        eyes = self.eyes and tuple((np.add(self.eyes, 0.5) * scale - 0.5).tolist())
        box = self.box and Box(*(length * scale for length in self.box))
        return self._replace(source=shrunk(image, round(max(image.shape[:2]) * scale)), eyes=eyes, box=box)


class Block(NamedTuple):
    """Some of a set's photos, packed for a worker."""

    positions: Array
    photos: list[Photo]


def keys_of(photos: Sequence[Photo]) -> Array:
    return np.array([photo.key for photo in photos], KEY)


def blocks(photos: Sequence[Photo], positions: Array) -> Iterator[Block]:
    """Their sizes do not depend on the number of workers, so that no rounding does."""
    packed: list[Photo] = []
    size = 0
    for end, position in enumerate(positions, start=1):
        packed.append(photos[position].packed())
        size += len(source) if isinstance(source := packed[-1].source, bytes) else np.asarray(source).nbytes
        if len(packed) == _BLOCK_IMAGES or size >= _BLOCK_BYTES or end == len(positions):
            yield Block(positions[end - len(packed) : end], packed)
            packed, size = [], 0


def _digest(content: bytes | Array) -> str:
    return sha256(content).hexdigest()[:24] if isinstance(content, bytes) else fingerprint(content)
