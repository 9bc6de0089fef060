"""Where the face is in each photo. It is found once for each detector, and cached."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.mapping import Mapper, map_here
from fer_bench.core.row_cache import RowCache, Rows
from fer_bench.core.threads import as_a_job
from fer_bench.datasets.listing import Eyes
from fer_bench.faces.detectors import Detector, detector_named
from fer_bench.faces.photos import Block, Photo, blocks, keys_of
from fer_bench.faces.shapes import Box, FoundFace

NO_EYES, NO_FACE = "face box", "whole image"
# How a face was placed. Their numbers are cached, so new ones go last.
PLACEMENTS = ("given eyes", "detected eyes", NO_EYES, NO_FACE)
# Raise it with any change that moves a face.
REVISION = 1


class Geometry(NamedTuple):
    """In the photo's pixels. There are no `eyes` if no face was found."""

    placement: str
    box: Box | None = None
    eyes: Eyes | None = None
    landmarks: Array | None = None

    @classmethod
    def of(cls, face: FoundFace | None, given_eyes: Eyes | None = None) -> Self:
        """Without detected eyes the given ones place the face, without those its box, and else nothing does."""
        box, eyes, landmarks = face[:3] if face else (None, None, None)
        if eyes:
            return cls("detected eyes", box, eyes, landmarks)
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
            None if box is None else Box(*box.tolist()),
            None if eyes is None else tuple(eyes.tolist()),
            landmarks,
        )


def locate(photo: Photo, detector: Detector) -> Geometry:
    """The most prominent face. Given eyes replace detection, unless landmarks are wanted."""
    if photo.eyes and not photo.eyes_are_fallback and not detector.points:
        return Geometry.of(None, photo.eyes)
    return Geometry.of(next(iter(detector(photo.pixels(detector.colour))), None), photo.eyes)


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
            placement, *shapes = locate(photo, detector)
            rows[number] = (PLACEMENTS.index(placement), *(np.nan if each is None else each for each in shapes))
    return block.positions, rows, time.process_time() - started
