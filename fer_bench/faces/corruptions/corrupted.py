"""A corruption at one level, as a variant, and the views of the faces that it has altered."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.corruptions.kinds import CORRUPTIONS, CorruptionKind
from fer_bench.faces.corruptions.places import Placer
from fer_bench.faces.cropping import view_batch, view_source
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.geometry import Geometry, locate
from fer_bench.faces.photos import Photo
from fer_bench.faces.variants import Variant
from fer_bench.faces.view import ResolvedView


class Corruption(Variant):
    """It alters photos before a view is cut from them, and so has nothing left to do to a batch."""

    name: str
    # 0 leaves the photo as it is.
    level: float

    @property
    def kind(self) -> CorruptionKind:
        return CORRUPTIONS[self.name]

    def __call__(self, batch: FaceBatch, view: ResolvedView) -> FaceBatch:
        return batch

    def __str__(self) -> str:
        return f"{self.name} {self.level:g}"


class PlacedCorruption(NamedTuple):
    """A corruption of one set's faces."""

    variant: Corruption
    placer: Placer

    def altered(self, photo: Photo, colour: bool, geometry: Geometry | None) -> Photo:
        """`geometry` is by the placer's detector. A photo has the same luck at every level and in every run."""
        image, (variant, placer) = photo.pixels(colour), self
        if variant.level:
            generator = np.random.default_rng(crc32(f"{variant.name} {photo.key}".encode()))
            image = variant.kind.alter(image, variant.level, placer.place(photo, image.shape, geometry), generator)
        return photo._replace(source=image)

    def in_view(
        self, faces: Iterable[tuple[Photo, Geometry | None, Geometry | None]], view: ResolvedView, with_landmarks: bool
    ) -> FaceBatch:
        """Each face is a photo, its geometry by the placer's detector, and that by the view's.

        The plain photo's geometry frames the face. Its landmarks would tell what is hidden, so they are found again.
        """
        detector = detector_named(view.detector) if view.detector else None

        def sources() -> Iterator[tuple[Array, Geometry | None]]:
            for photo, placed, geometry in faces:
                if with_landmarks and detector and detector.points and geometry:
                    found = locate(self.altered(photo, detector.colour, placed), detector)
                    geometry = geometry._replace(found_again=_landmarks_of(geometry, found, detector.points))
                yield view_source(self.altered(photo, view.colour, placed), geometry, view)

        batch = view_batch(sources(), view)
        return batch if with_landmarks else replace(batch, landmarks=None)


def _landmarks_of(framed: Geometry, found: Geometry, points: int) -> Array:
    """NaN if the detector has lost the face, or has turned to another one in the photo."""
    is_another = framed.box and found.box and not framed.box.overlap(found.box)
    return np.full((points, 3), np.nan, np.float32) if found.landmarks is None or is_another else found.landmarks
