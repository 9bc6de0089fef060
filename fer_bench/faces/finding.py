"""The faces in a new photo, each framed as a model's training images were."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from fer_bench.core.arrays import Array
from fer_bench.datasets.copies.duplicates import is_blank
from fer_bench.datasets.files.images import stretched
from fer_bench.datasets.listing import Eyes
from fer_bench.faces.detection.boxes import faces_in_box
from fer_bench.faces.detection.cascades import find_eyes
from fer_bench.faces.detection.crowds import all_faces
from fer_bench.faces.detection.detectors import Detector, detector_named, stored_detector
from fer_bench.faces.framing import MOST_UNCROPPED_SHARE, Framing, faces_at_any_size, usual_box
from fer_bench.faces.geometry import GIVEN_BOX, NO_EYES, NO_FACE, Geometry, locate
from fer_bench.faces.photos import Photo
from fer_bench.faces.shapes import FaceBox, surroundings, warped

ALREADY_CROPPED = "already cropped"
# No detector sees a face, but the image is shaped and shaded like the training crops.
ASSUMED_CROPPED = "not detected, taken as a crop"

_OUTLINE_SHAPE, _OUTLINE_IMAGES = (16, 16), 300
# An image of the training size, up to this, has no room for more than the face.
_MOST_THUMBNAIL_SIDE = 128
_MOST_STRETCH = 1.4
# A face much smaller than those of the training images is cut out.
_LEAST_OF_USUAL_SIDE = 0.7
# Random patterns stay below this correlation with a mean face, and crops from another source above it.
_MOST_LIKENESS_ASKED = 0.25
# A crop that gains this much by a turn was not upright.
_CLEAR_LIKENESS = 0.3
# Further faces that are smaller than this share of the photo take only their surroundings with them.
_SMALL_SHARE = 0.1


class CropStyle(BaseModel):
    """What the images of a set that is not aligned look like."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # See `usual_box`.
    box: FaceBox | None = None
    # Their mean outline, and how alike an image must be to pass for one of them when no detector finds its face.
    outline: list[float] = []
    least_likeness: float = -1
    # See `Faces.resolution`.
    resolution: int | None = None

    @classmethod
    def of(cls, photos: Sequence[Photo], resolution: int) -> Self:
        sample = photos[:: 1 + len(photos) // _OUTLINE_IMAGES]
        outlines = np.array([_outline(photo.boxed(photo.pixels())) for photo in sample])
        mean = _unit(outlines.mean(axis=0))
        least = min(float(np.quantile(outlines @ mean, 0.02)), _MOST_LIKENESS_ASKED)
        return cls(box=usual_box(photos), outline=mean.round(4).tolist(), least_likeness=least, resolution=resolution)

    def resembles(self, image: Array) -> bool:
        return not self.outline or self.likeness(image) >= self.least_likeness

    def likeness(self, image: Array) -> float:
        return float(_outline(image) @ self.outline)


class FramedFace(NamedTuple):
    """`photo` stands where a training image would: the upright photo, a part of it, or a cut-out like a crop."""

    photo: Photo
    placement: str
    # Left, top, width and height in the photo as it was given.
    box: tuple[int, int, int, int]
    # Degrees by which the photo was turned anticlockwise to bring the face upright.
    turned: int = 0
    # In `photo`, by the set's own detector.
    geometry: Geometry | None = None


class _Sighting(NamedTuple):
    """A face in a photo that has been turned some way. One that shows level eyes is sure."""

    photo: Photo
    placement: str
    box: FaceBox
    is_sure: bool
    geometry: Geometry | None = None

    def framed(self, shape: tuple[int, ...], turns: int) -> FramedFace:
        return FramedFace(self.photo, self.placement, _turned_back(self.box, shape, turns), 90 * turns, self.geometry)


class FaceFinder(NamedTuple):
    """`enlargement` keeps detail in cut-outs, for views that are larger than the training images."""

    framing: Framing
    style: CropStyle
    colour: bool = False
    enlargement: float = 1
    # By detector, the digest that the model was trained with.
    digests: Mapping[str, str] = MappingProxyType({})

    def faces(self, photo: Photo) -> list[FramedFace]:
        """The most prominent first. If the photo has a box, only the face in that."""
        return self._faces(photo, wants_all=True)

    def main_face(self, photo: Photo) -> FramedFace:
        """The first of `faces`, found sooner. Without one, the photo as a sweep would use it."""
        return (self._faces(photo, wants_all=False) or [self.whole(photo)])[0]

    def whole(self, photo: Photo) -> FramedFace:
        """As a training image in which no face was found would be used."""
        image = photo.pixels(self.colour)
        left, top, width, height = map(int, photo.frame(image.shape))
        return FramedFace(photo._replace(source=image), NO_FACE, (left, top, width, height), 0, Geometry(NO_FACE))

    def detector(self, name: str) -> Detector:
        return stored_detector(name, self.digests.get(name))

    def geometry(self, face: FramedFace, name: str) -> Geometry:
        """By a view's detector, which must take the same face as the set's."""
        if face.geometry and self.framing.alignment and self.framing.alignment.detector == name:
            return face.geometry
        detector = self.detector(name)
        if face.photo.box or face.geometry is None or (box := face.geometry.box) is None:
            return locate(face.photo, detector)
        found = detector(face.photo.pixels(detector.colour))
        return Geometry.of(next((each for each in found if not each.is_doubtful and each.box.overlap(box) > 0.2), None))

    def _faces(self, photo: Photo, wants_all: bool) -> list[FramedFace]:
        """A photo with no upright face is tried on its sides and upside down."""
        image, grey = photo.pixels(self.colour), photo.pixels()
        whole, alignment = self.whole(photo._replace(source=image)), self.framing.alignment
        if is_blank(grey[None])[0]:
            return []
        if alignment and (photo.eyes or photo.box):
            geometry = locate(whole.photo, self.detector(alignment.detector))
            return [whole._replace(placement=geometry.placement, geometry=geometry)]
        if photo.box:
            return [self._crop_in_box(whole, grey)]
        first = self._turns_of_a_crop(grey)
        is_like_a_crop = not alignment and self._is_like_a_crop(grey)
        is_thumbnail = grey.shape == self.framing.shape and max(grey.shape) <= _MOST_THUMBNAIL_SIDE
        if is_thumbnail and is_like_a_crop and not first:
            return [whole._replace(placement=ALREADY_CROPPED)]
        doubtful: list[FramedFace] = []
        for turns in dict.fromkeys((first, 0, 1, 3, 2)):
            upright = photo._replace(source=np.ascontiguousarray(np.rot90(image, turns)), eyes=None)
            seen = _apart(
                self._aligned(upright, self.detector(alignment.detector))
                if alignment
                else self._crops(upright, is_like_a_crop and turns not in (0, first)),
                wants_all,
            )
            # Turning gives a detector three more chances to err, so a turned face must be sure.
            found = [each.framed(grey.shape, turns) for each in seen if each.is_sure or not turns]
            if any(each.is_sure for each in seen):
                return found
            doubtful += found
        return doubtful or ([whole._replace(placement=ASSUMED_CROPPED)] if is_like_a_crop else [])

    def _turns_of_a_crop(self, grey: Array) -> int:
        """A crop leaves a detector no room to tell which way is up, so its outline does. 0 unless that is clear."""
        if not self.style.outline:
            return 0
        turned = [np.rot90(grey, turns) for turns in range(4)]
        likeness = [self.style.likeness(each) if self._has_training_shape(each) else 0 for each in turned]
        return int(np.argmax(likeness)) if max(likeness) > max(likeness[0], 0) + _CLEAR_LIKENESS else 0

    def _aligned(self, photo: Photo, detector: Detector) -> Iterator[_Sighting]:
        image = photo.pixels(self.colour)
        for number, face in enumerate(detector.everyone(photo.pixels(detector.colour))):
            part, corner = image, np.zeros(2)
            # Otherwise every view of every face in a crowd would work through the whole photo.
            if number and face.box.side < _SMALL_SHARE * max(image.shape[:2]):
                part, corner = surroundings(image, face.box, room=1)
            geometry, is_sure = Geometry.of(face.moved(1, -corner)), face.is_sure and _are_level(face.eyes)
            yield _Sighting(photo._replace(source=part), geometry.placement, face.box, is_sure, geometry)

    def _crops(self, photo: Photo, looked_right_unturned: bool) -> Iterator[_Sighting]:
        grey, (height, width) = photo.pixels(), self.framing.shape
        least_share = min(MOST_UNCROPPED_SHARE, _LEAST_OF_USUAL_SIDE * self._usual.side * width / min(height, width))
        for number, box in enumerate(all_faces(grey, faces_at_any_size(grey))):
            if not number and box.side > least_share * min(grey.shape) and self._has_training_shape(grey):
                yield _Sighting(photo, ALREADY_CROPPED, box, not looked_right_unturned)
                return
            yield _Sighting(self._cut_out(photo, box), NO_EYES, box, bool(find_eyes(grey, box)))

    def _crop_in_box(self, whole: FramedFace, grey: Array) -> FramedFace:
        """The box itself is the crop, if no face is found in it."""
        photo = whole.photo
        if found := faces_in_box(grey, photo.frame(grey.shape), detector_named("cascade")):
            return FramedFace(self._cut_out(photo, found[0].box), NO_EYES, whole.box)
        crop = photo._replace(source=photo.boxed(photo.pixels(self.colour)), eyes=None, box=None)
        return FramedFace(crop, GIVEN_BOX, whole.box)

    def _cut_out(self, photo: Photo, box: FaceBox) -> Photo:
        """With the face where the training crops have theirs."""
        usual, (height, width) = self._usual, (round(side * self.enlargement) for side in self.framing.shape)
        scale = usual.side * width / box.side
        shift = (usual.left * width - box.left * scale, usual.top * height - box.top * scale)
        cut_out = warped(photo.pixels(self.colour), np.column_stack([scale * np.eye(2), shift]), (width, height))
        return photo._replace(source=cut_out, eyes=None, box=None)

    @property
    def _usual(self) -> FaceBox:
        height, width = self.framing.shape
        return self.style.box or FaceBox(0, (1 - width / height) / 2, 1)

    def _is_like_a_crop(self, grey: Array) -> bool:
        return self._has_training_shape(grey) and self.style.resembles(grey)

    def _has_training_shape(self, grey: Array) -> bool:
        (height, width), (usual_height, usual_width) = grey.shape, self.framing.shape
        return abs(math.log(height / width * usual_width / usual_height)) < math.log(_MOST_STRETCH)


def _apart(sightings: Iterable[_Sighting], wants_all: bool) -> list[_Sighting]:
    """A face inside a more prominent one is a part of it. Unless all are wanted, a sure one ends the search."""
    kept: list[_Sighting] = []
    for each in sightings:
        if not any(other.box.holds_centre_of(each.box) for other in kept):
            kept.append(each)
            if each.is_sure and not wants_all:
                break
    return kept


def _are_level(eyes: Eyes | None) -> bool:
    """Within an eighth of a turn."""
    return eyes is not None and abs(eyes[3] - eyes[1]) < eyes[2] - eyes[0]


def _turned_back(box: FaceBox, shape: tuple[int, ...], turns: int) -> tuple[int, int, int, int]:
    """A box in an image that was given `turns` quarter turns, in the image of `shape` as it was; cut to its edges."""
    height, width = shape
    left, top = {
        0: (box.left, box.top),
        1: (width - box.top - box.side, box.left),
        2: (width - box.left - box.side, height - box.top - box.side),
        3: (box.top, height - box.left - box.side),
    }[turns]
    left, top, right, bottom = (
        np.rint([left, top, left + box.side, top + box.side]).clip(0, [width, height] * 2).tolist()
    )
    return int(left), int(top), int(right - left), int(bottom - top)


def _outline(grey: Array) -> Array:
    """The image's coarse pattern, without its lighting."""
    small = stretched(np.ascontiguousarray(grey), _OUTLINE_SHAPE).astype(np.float64)
    return _unit((small - cv2.GaussianBlur(small, (0, 0), 1.5)).ravel())


def _unit(values: Array) -> Array:
    centred = values - values.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-9)
