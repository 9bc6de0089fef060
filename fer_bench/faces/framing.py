"""How a set's faces are framed: aligned, or as they came. A feature's view starts from that."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.row_cache import RowCache
from fer_bench.datasets.files.images import stretched
from fer_bench.faces import geometry
from fer_bench.faces.detection.cascades import find_faces
from fer_bench.faces.detection.detectors import known_detector
from fer_bench.faces.photos import Photo, keys_of
from fer_bench.faces.shapes import FaceBox
from fer_bench.faces.view import Intensity, ResolvedView, View

# The face box's share of the shorter side is about 0.6 in JAFFE's photos, and 0.8 or more in cropped sets.
MOST_UNCROPPED_SHARE = 0.76
# A face this small has plenty of background around it.
_SURELY_UNCROPPED_SHARE = 0.55
_PROBED_IMAGES = 16
# Smaller images are enlarged to this before they are judged, so that their size does not matter.
_LEAST_PROBED_SIDE = 160


class Alignment(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    detector: Annotated[str, AfterValidator(known_detector)] = "cascade"
    size: Annotated[int, Field(ge=16, le=512)] = 128
    intensity: Intensity = "equalize"
    # Whether to align even a set in which too many faces are missed; see `suitability`.
    always: bool = Field(default=False, exclude_if=lambda always: not always)


class Framing(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # None if the images are used as they came.
    alignment: Alignment | None
    # The height and width to which unaligned images are brought.
    shape: tuple[int, int]
    # The alignment that was asked for, if it would have done harm. Unset keys are not stored, and change no digest.
    declined: Alignment | None = Field(default=None, exclude_if=lambda declined: declined is None)

    @property
    def asked(self) -> Alignment | None:
        return self.alignment or self.declined

    def __str__(self) -> str:
        if self.alignment is None:
            return f"as they came, at {self.shape[1]} x {self.shape[0]}"
        size = self.alignment.size
        return f"aligned by the {self.alignment.detector} detector, at {size} x {size}"

    def resolve(self, view: View) -> ResolvedView:
        """Asking for a detector or a region asks for alignment, unless the view says otherwise."""
        align = view.align
        if align is None:
            align = bool(self.alignment or view.detector or view.region != "face")
        usual = self.asked or Alignment()
        size = view.size or (usual.size if align else None)
        return ResolvedView(
            detector=view.detector or (usual.detector if align else None),
            align=align,
            shape=(size, size) if size else self.shape,
            colour=view.colour,
            intensity=view.intensity or (usual.intensity if align and not view.colour else "none"),
            margin=view.margin if align else 0,
            region=view.region if align else "face",
        )


def faces_at_any_size(image: Array) -> list[FaceBox]:
    """The faces in a grey image, found alike in a thumbnail and in its enlargement."""
    scale = max(1, _LEAST_PROBED_SIDE / max(image.shape))
    enlarged = stretched(image, tuple(round(side * scale) for side in image.shape))
    return [box.scaled(1 / scale) for box in find_faces(enlarged)]


def is_cropped(photos: Sequence[Photo]) -> bool:
    """Whether the images show the face alone, judged from a sample.

    A mix of crops and full photos is not, since alignment brings both to one framing.
    """
    shares = _face_shares(photos)
    found = shares[~np.isnan(shares)]
    if 4 * (found < _SURELY_UNCROPPED_SHARE).sum() >= len(shares):
        return False
    return 4 * len(found) < len(shares) or float(np.median(found)) > MOST_UNCROPPED_SHARE


def usual_box(photos: Sequence[Photo]) -> FaceBox | None:
    """The median face box, with its top as a share of the image's height, and the rest as shares of its width."""
    boxes = []
    for photo in _sample(photos):
        # Without room around a crop, the cascade draws a smaller box than it would around that face in a photo.
        image = photo.boxed(photo.pixels())
        (height, width), border = image.shape, max(image.shape) // 3
        for left, top, side in faces_at_any_size(np.pad(image, border, "edge"))[:1]:
            boxes.append(((left - border) / width, (top - border) / height, side / width))
    return FaceBox(*np.median(boxes, axis=0).tolist()) if boxes else None


def _face_shares(photos: Sequence[Photo]) -> Array:
    """For a sample, the face box's share of the shorter side; NaN where no face is found."""
    sample = _sample(photos)
    cache = RowCache("face_shares", fingerprint(geometry.REVISION), keys_of(sample))
    for position in cache.missing:
        boxes = faces_at_any_size(image := sample[position].pixels())
        cache.add(np.array([position]), np.array([boxes[0].side / min(image.shape) if boxes else np.nan]), 0)
    return cache.rows()[:]


def _sample(photos: Sequence[Photo]) -> list[Photo]:
    return [photos[at] for at in np.unique(np.linspace(0, len(photos) - 1, _PROBED_IMAGES).astype(int))]
