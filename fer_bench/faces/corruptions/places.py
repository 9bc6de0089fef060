"""Where the face lies in a photo, and how large it is there: what a corruption is measured by."""

import math
from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.faces.cropping import CROP_ABOVE, CROP_BELOW, CROP_WIDTH
from fer_bench.faces.framing import Alignment, Framing, usual_box
from fer_bench.faces.geometry import Geometry, geometry_recipe
from fer_bench.faces.loading import Faces
from fer_bench.faces.photos import Photo
from fer_bench.faces.shapes import FaceBox

# As `usual_box` gives it, for a set in which no face is found.
_WHOLE_IMAGE = FaceBox(0, 0, 1)


class FacePlace(NamedTuple):
    """In the photo's pixels."""

    # Of the face as the set frames it.
    centre: Array
    width: float
    # The side of one pixel of the framed face; 1 if the photo has no more detail than that.
    grain: float
    # (2, 2): x and y of the left eye, then of the right.
    eyes: Array

    def from_eyes(self, points: Array) -> Array:
        """(n, 2) points that are given in eye distances, across and down from the middle between the eyes."""
        across, down = self.eyes[1] - self.eyes[0]
        return self.eyes.mean(axis=0) + points @ np.array([[across, down], [-down, across]])


class Placer(NamedTuple):
    """How one set's faces are placed. It owes nothing to any pipeline."""

    framing: Framing
    # None if the faces need not be found: the set is not aligned, and nothing is covered.
    detector: str | None
    # Of a set that is not aligned, for the faces that the detector misses.
    usual: FaceBox = _WHOLE_IMAGE

    @classmethod
    def of(cls, faces: Faces, needs_eyes: bool) -> Self:
        framing = faces.framing
        if framing.alignment or not needs_eyes:
            return cls(framing, framing.alignment.detector if framing.alignment else None)
        return cls(framing, cls.eye_detector(framing), usual_box(faces.photos) or _WHOLE_IMAGE)

    @staticmethod
    def eye_detector(framing: Framing) -> str:
        return (framing.asked or Alignment()).detector

    @property
    def recipe(self) -> str:
        return fingerprint(self.framing.model_dump(), self.detector and geometry_recipe(self.detector), self.usual)

    def place(self, photo: Photo, shape: tuple[int, ...], geometry: Geometry | None) -> FacePlace:
        """`shape` is that of the photo's pixels, and `geometry` is by `detector`."""
        left, top, width, height = photo.frame(shape)
        usual = FaceBox(left + self.usual.left * width, top + self.usual.top * height, self.usual.side * width)
        found = geometry.eyes if geometry else None
        eyes, alignment = np.reshape(found or usual.usual_eyes(), (2, 2)), self.framing.alignment
        place = FacePlace(np.array([left + (width - 1) / 2, top + (height - 1) / 2]), width, 1.0, eyes)
        if alignment and found:
            (centre,) = place.from_eyes(np.array([[0, (CROP_BELOW - CROP_ABOVE) / 2]]))
            place = place._replace(centre=centre, width=CROP_WIDTH * math.dist(*eyes))
        return place._replace(grain=max(1.0, place.width / (alignment.size if alignment else self.framing.shape[1])))
