"""The detectors that `align` can name, behind one interface."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pkgutil import resolve_name
from typing import Protocol

from fer_bench.core.arrays import Array
from fer_bench.core.errors import unknown
from fer_bench.faces.detection.cascades import find_eyes, find_faces
from fer_bench.faces.detection.crowds import all_faces
from fer_bench.faces.detection.mesh import MeshDetector, UnboundedMesh
from fer_bench.faces.shapes import FaceBox, FoundFace


class Detector(Protocol):
    """It is made on the driver and pickled for the workers."""

    @property
    def digest(self) -> str:
        """A hash of its weights and its revision, if it has any."""

    @property
    def points(self) -> int:
        """How many landmarks it gives."""

    @property
    def colour(self) -> bool:
        """Whether it wants RGB images."""

    def __call__(self, image: Array) -> Iterable[FoundFace]:
        """The faces that a quick search finds, the most prominent first. It may mark some as doubtful."""

    def everyone(self, image: Array) -> Iterable[FoundFace]:
        """Every face that is not doubtful, small ones too. Those that follow the first are sought only if asked for."""


@dataclass(frozen=True)
class BoxDetector:
    """Finds boxes in a grey image, then the eyes in each with the cascades."""

    find_boxes: Callable[[Array], list[FaceBox]]
    digest: str = ""
    points: int = 0
    colour: bool = False

    def __call__(self, image: Array) -> Iterator[FoundFace]:
        return (FoundFace(box, find_eyes(image, box)) for box in self.find_boxes(image))

    def everyone(self, image: Array) -> Iterator[FoundFace]:
        return (FoundFace(box, find_eyes(image, box)) for box in all_faces(image, self.find_boxes(image)))


def _trained_on_features(name: str, image: Array) -> list[FaceBox]:
    """These detectors classify features, so they lie in that layer, and are imported when they are first used."""
    detector = resolve_name(f"fer_bench.features.window_detectors:{name}")()
    return [box] if (box := detector(image)) else []


DETECTORS: dict[str, Callable[[], Detector]] = {
    "cascade": partial(BoxDetector, find_faces),
    "mesh": MeshDetector,
    "hog": partial(BoxDetector, partial(_trained_on_features, "hog_detector")),
    "gabor_bp": partial(BoxDetector, partial(_trained_on_features, "gabor_bp_detector")),
}


def known_detector(name: str) -> str:
    if name not in DETECTORS:
        raise unknown("detector", name, DETECTORS)
    return name


@cache
def detector_named(name: str) -> Detector:
    return DETECTORS[known_detector(name)]()


@cache
def stored_detector(name: str, digest: str | None) -> Detector:
    """The detector as it was when a model stored this digest of it."""
    return UnboundedMesh() if digest == UnboundedMesh.digest else detector_named(name)
