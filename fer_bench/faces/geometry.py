"""Where the face is in each photo. It is found once for each detector, and cached."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.mapping import Mapper, map_here
from fer_bench.core.row_cache import RowCache, Rows
from fer_bench.core.threads import as_a_job
from fer_bench.datasets.listing import Eyes
from fer_bench.faces.detection.boxes import faces_in_box, square_of
from fer_bench.faces.detection.detectors import Detector, detector_named
from fer_bench.faces.photos import Block, Photo, blocks, keys_of
from fer_bench.faces.shapes import FaceBox, FoundFace

NO_EYES, NO_FACE = "face box", "whole image"
DOUBTFUL, GIVEN_BOX = "whole image (doubtful fit)", "given box"
# How a face was placed. Their numbers are cached, so new ones go last.
PLACEMENTS = ("given eyes", "detected eyes", NO_EYES, NO_FACE, DOUBTFUL, GIVEN_BOX)
# Those in which the detector found nothing to go by.
UNPLACED = (NO_FACE, DOUBTFUL, GIVEN_BOX)
# Raise it with any change that moves a face.
REVISION = 1


class Geometry(NamedTuple):
    """In the photo's pixels. There are no `eyes` if no face was found."""

    placement: str
    box: FaceBox | None = None
    eyes: Eyes | None = None
    landmarks: Array | None = None
    # See `FoundFace`. Only stored models need it, so it is not cached.
    is_unbounded: bool = False
    # If the photo was altered after the face was framed: its landmarks now, which are NaN if the face was lost.
    found_again: Array | None = None

    @property
    def visible_landmarks(self) -> Array | None:
        """Those that features get. `landmarks` frame the face."""
        return self.landmarks if self.found_again is None else self.found_again

    @classmethod
    def of(cls, face: FoundFace | None, given_eyes: Eyes | None = None) -> Self:
        """Without detected eyes the given ones place the face, without those its box, and else nothing does."""
        box, eyes, landmarks = face[:3] if face else (None, None, None)
        if face and eyes:
            return cls("detected eyes", box, eyes, landmarks, face.is_unbounded)
        if given_eyes:
            return cls("given eyes", box, given_eyes, landmarks)
        return cls(NO_EYES, box, box.usual_eyes(), landmarks) if box else cls(NO_FACE)

    @classmethod
    def from_row(cls, row: np.void) -> Self:
        box, eyes, landmarks = (
            row[name] if row[name].size and not np.isnan(row[name]).any() else None
            for name in ("box", "eyes", "landmarks")
        )
        return cls(
            PLACEMENTS[row["placement"]],
            None if box is None else FaceBox(*box.tolist()),
            None if eyes is None else tuple(eyes.tolist()),
            landmarks,
        )


def locate(photo: Photo, detector: Detector) -> Geometry:
    """The face in the photo's box, or else the most prominent.

    Given eyes replace detection, unless landmarks are wanted.
    """
    if photo.eyes and not photo.eyes_are_fallback and not detector.points:
        return Geometry.of(None, photo.eyes)
    image, placement = photo.pixels(detector.colour), NO_FACE
    faces: Iterable[FoundFace] = (
        faces_in_box(image, photo.frame(image.shape), detector) if photo.box else detector(image)
    )
    for face in faces:
        if not face.is_doubtful:
            return Geometry.of(face, photo.eyes)
        placement = DOUBTFUL
    if photo.eyes:
        return Geometry.of(None, photo.eyes)
    if photo.box:
        square = square_of(photo.box)
        return Geometry(GIVEN_BOX, square, square.usual_eyes())
    return Geometry(placement)


def geometry_recipe(detector: str) -> str:
    return fingerprint(REVISION, detector, detector_named(detector).digest)


def locate_all(
    photos: Sequence[Photo],
    detector: str,
    mapper: Mapper = map_here,
    advance: Callable[[int], None] = lambda photos: None,
) -> Rows:
    """A row for each photo, for `Geometry.from_row`. `advance` is told how many more are done."""
    cache = RowCache("geometry", geometry_recipe(detector), keys_of(photos))
    advance(len(photos) - len(cache.missing))
    try:
        for positions, rows, seconds in mapper(_locate_block, detector_named(detector), blocks(photos, cache.missing)):
            cache.add(positions, rows, seconds)
            advance(len(rows))
    finally:
        cache.save()
    return cache.rows()


def placements_of(geometry: Rows) -> Array:
    return np.array(PLACEMENTS)[geometry[:]["placement"]]


def _locate_block(detector: Detector, block: Block) -> tuple[Array, Array, float]:
    columns = [("placement", "u1"), ("box", "f8", 3), ("eyes", "f8", 4), ("landmarks", "f4", (detector.points, 3))]
    started, rows = time.process_time(), np.empty(len(block.photos), columns)
    with as_a_job():
        for number, photo in enumerate(block.photos):
            found = locate(photo, detector)
            shapes = (np.nan if each is None else each for each in (found.box, found.eyes, found.landmarks))
            rows[number] = (PLACEMENTS.index(found.placement), *shapes)
    return block.positions, rows, time.process_time() - started
