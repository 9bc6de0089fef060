"""Whether aligning a set does more good than harm.

A face that the detector cannot place is used whole. Among faces that are cut out it teaches a classifier nothing,
and is classified by chance. What aligning gains on the other faces depends on how small they are and how much they
move about in the frame. So a posed set in which many faces are missed, such as one of profiles, is left whole.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.faces.framing import MOST_UNCROPPED_SHARE, Framing
from fer_bench.faces.geometry import NO_EYES, UNPLACED, Geometry, locate_all
from fer_bench.faces.photos import Photo
from fer_bench.faces.view import View

LEFT_WHOLE = "so no face is aligned. To align them anyway, add `always: true` to the set's `align`."

# Most sets are settled by the first sample, in which no face is missed.
_SAMPLES = (32, 160)
# Fewer misses than this say nothing of a set.
_LEAST_MISSES = 4
# The share of misses that is tolerated, by how far faces stray from their usual place and size, in sides of a face.
_TOLERATED_BY_STRAYING = ((0.15, 0.6), (0.1, 0.5))
# The same by the face's share of the image's shorter side: a small face gains more from being cut out.
_TOLERATED_BY_FILL = ((0.35, 0.5), (0.3, 0.1))
# A crop that is left whole still looks much like those that are cut out.
_TOLERATED_IN_CROPS = 0.2


class Survey(NamedTuple):
    """What a detector makes of a sample of a set."""

    detector: str
    looked_at: int
    missed: int
    tolerated_share: float

    @classmethod
    def of(cls, photos: Sequence[Photo], detector: str) -> Self:
        # In the order of their hashes, so that neither their names nor a cycle of poses decides the sample.
        shuffled = sorted(photos, key=lambda photo: photo.key)
        for size in _SAMPLES:
            sample = shuffled[:size]
            found = [Geometry.from_row(row) for row in locate_all(sample, detector)[:]]
            if not (missed := sum(each.placement in UNPLACED for each in found)):
                return cls(detector, len(sample), 0, 0)
        if not (positions := _Positions.of(sample, found)):
            # If no face is found, none is cut out, and all are framed alike.
            return cls(detector, len(sample), missed, 1)
        if positions.is_of_crops:
            # A box without eyes places a face no better than its crop did.
            missed += sum(each.placement == NO_EYES for each in found)
        return cls(detector, len(sample), missed, positions.tolerated_share)

    @property
    def does_harm(self) -> bool:
        return self.missed >= _LEAST_MISSES and self.missed > self.tolerated_share * self.looked_at

    def __str__(self) -> str:
        return (
            f"The {self.detector} detector could not place {self.missed} of {self.looked_at} faces that it tried, "
            "as happens with turned heads. Cutting out only the others would do more harm than good"
        )


def suited_framing(framing: Framing, photos: Sequence[Photo]) -> tuple[Framing, list[str]]:
    """The framing, without its alignment if that would do harm; and a note if so."""
    alignment = framing.alignment
    if alignment and not alignment.always and (survey := Survey.of(photos, alignment.detector)).does_harm:
        return Framing(alignment=None, shape=framing.shape, declined=alignment), [f"{survey}, {LEFT_WHOLE}"]
    return framing, []


def harm_of_view(view: View, framing: Framing, photos: Sequence[Photo]) -> Survey | None:
    """The survey, if it shows that a view's own alignment would do harm.

    A region is always aligned, since no part of an unaligned image could stand in for it.
    """
    resolved = framing.resolve(view)
    if (
        not (resolved.align and resolved.detector)
        or resolved.region != "face"
        or (framing.asked and framing.asked.always)
    ):
        return None
    if framing.alignment and framing.alignment.detector == resolved.detector:
        return None
    survey = Survey.of(photos, resolved.detector)
    return survey if survey.does_harm else None


class _Positions(NamedTuple):
    """How the faces that were found lie in their images. Each array has an item for each face."""

    # The box's middle and its side, as shares of the image's height. A face moves sideways as the head turns, so
    # that direction tells nothing.
    levels: Array
    sizes: Array
    # The box's side as a share of the image's shorter side.
    fills: Array

    @classmethod
    def of(cls, photos: Sequence[Photo], found: Sequence[Geometry]) -> Self | None:
        faces = []
        for photo, geometry in zip(photos, found, strict=True):
            if (box := geometry.box) and geometry.placement not in UNPLACED:
                _, top, width, height = photo.frame(photo.pixels().shape)
                faces.append(((box.centre[1] - top) / height, box.side / height, box.side / min(width, height)))
        return cls(*np.transpose(faces)) if faces else None

    @property
    def is_of_crops(self) -> bool:
        return bool(np.quantile(self.fills, 0.25) > MOST_UNCROPPED_SHARE)

    @property
    def tolerated_share(self) -> float:
        usual_size = np.median(self.sizes)
        strays = np.hypot((self.levels - np.median(self.levels)) / usual_size, np.log(self.sizes / usual_size))
        by_fill = _TOLERATED_IN_CROPS if self.is_of_crops else np.interp(np.median(self.fills), *_TOLERATED_BY_FILL)
        return float(max(by_fill, np.interp(np.quantile(strays, 0.75), *_TOLERATED_BY_STRAYING)))
