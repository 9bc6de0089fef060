"""A face as a detector finds it, and warping an image."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.files.images import shrunk
from fer_bench.datasets.listing import Eyes

# Where an upright face's eyes lie in its box, as fractions of the side.
EYE_INSET, EYE_LEVEL = 0.31, 0.39


class FaceBox(NamedTuple):
    """A square face box, framed as the cascade frames it."""

    left: float
    top: float
    side: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.side / 2, self.top + self.side / 2

    def scaled(self, factor: float) -> "FaceBox":
        return FaceBox(self.left * factor, self.top * factor, self.side * factor)

    def usual_eyes(self) -> Eyes:
        level = self.top + EYE_LEVEL * self.side
        return self.left + EYE_INSET * self.side, level, self.left + (1 - EYE_INSET) * self.side, level

    def holds_centre_of(self, other: "FaceBox") -> bool:
        x, y = other.centre
        return 0 < x - self.left < self.side and 0 < y - self.top < self.side

    def overlap(self, other: "FaceBox") -> float:
        """Intersection over union."""
        width = min(self.left + self.side, other.left + other.side) - max(self.left, other.left)
        height = min(self.top + self.side, other.top + other.side) - max(self.top, other.top)
        shared = max(width, 0) * max(height, 0)
        return shared / (self.side**2 + other.side**2 - shared)


class FoundFace(NamedTuple):
    """In the image's pixels. `landmarks` is (points, 3)."""

    box: FaceBox
    eyes: Eyes | None = None
    landmarks: Array | None = None
    # False if the detector only just accepts it, as it may a face that is upside down.
    is_sure: bool = True
    # True if its landmarks cannot be trusted, as when they lie on an ear.
    is_doubtful: bool = False
    # Whether its crop may be stretched and sheared without limit; see `mesh.UnboundedMesh`.
    is_unbounded: bool = False

    def moved(self, scale: float, shift: Array) -> "FoundFace":
        """In an image that is `scale` times as large, and whose top left corner is at `shift`."""
        # Images grow from their corners, and points are given from the middle of the first pixel.
        offset = shift + (scale - 1) / 2
        left, top = (np.multiply(self.box[:2], scale) + shift).tolist()
        eyes = self.eyes and tuple((np.multiply(self.eyes, scale) + np.tile(offset, 2)).tolist())
        landmarks = None if self.landmarks is None else (self.landmarks * scale + (*offset, 0)).astype(np.float32)
        return self._replace(box=FaceBox(left, top, self.box.side * scale), eyes=eyes, landmarks=landmarks)


def surroundings(image: Array, box: FaceBox, room: float) -> tuple[Array, Array]:
    """The part of the image that is within `room` sides of the box, and that part's top left corner."""
    reach = (0.5 + room) * box.side
    last = np.array(image.shape[1::-1]) - 1
    left, top = corner = np.floor(np.subtract(box.centre, reach)).astype(int).clip(0, last)
    right, bottom = np.ceil(np.add(box.centre, reach)).astype(int).clip(0, last)
    return np.ascontiguousarray(image[top : bottom + 1, left : right + 1]), corner


def warped(image: Array, transform: Array, size: tuple[int, int]) -> Array:
    """An affine warp to (width, height) that averages pixels when it shrinks, as a resize would."""
    shrink = math.hypot(*transform[0, :2])
    if shrink < 0.7:
        small = shrunk(image, max(1, round(max(image.shape[:2]) * shrink)))
        ratios = np.array(image.shape[1::-1]) / small.shape[1::-1]
        offset = transform[:, 2] + transform[:, :2] @ (ratios - 1) / 2
        image, transform = small, np.column_stack([transform[:, :2] * ratios, offset])
    return cv2.warpAffine(image, transform, size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
