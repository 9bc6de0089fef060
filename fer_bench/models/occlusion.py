"""Where a model looks: how far a label's probability falls as each part of the face is covered.

The method is Zeiler and Fergus's (2014). It asks only for answers, so it suits any model.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.threads import as_a_job
from fer_bench.datasets.listing import Box
from fer_bench.faces import levelling
from fer_bench.faces.finding import FramedFace
from fer_bench.faces.geometry import locate
from fer_bench.faces.shapes import warped
from fer_bench.features.landmarks import Landmarks
from fer_bench.models.model import Answer, Model, in_batches

# A cover is centred on each cell of the face's picture in turn, and is this share of it wide.
CELLS, _COVER_SHARE = 10, 0.25
_SIDE = 160
# The picture of a face whose eyes are known, in eye distances from between them.
_LEFT, _TOP, _EXTENT = -1.3, -0.85, 2.6


class Explanation(NamedTuple):
    label: str
    probability: float
    # The face, level and in the same place for every photo.
    picture: Array
    # (CELLS, CELLS) over the picture: the probability less that with a cover there.
    drops: Array


class ClassMean:
    """Of the faces that got one label."""

    def __init__(self) -> None:
        self.faces, self._probability = 0, 0.0
        self._picture, self._drops = np.zeros((_SIDE, _SIDE)), np.zeros((CELLS, CELLS))

    def add(self, found: Explanation) -> None:
        self.faces += 1
        self._probability += found.probability
        self._picture += found.picture
        self._drops += found.drops

    def explanation(self, label: str) -> Explanation:
        return Explanation(label, self._probability / self.faces, self._picture / self.faces, self._drops / self.faces)


def explain(model: Model, face: FramedFace) -> Explanation:
    """The face stays framed as it was, so the map shows what the model sees, and not what finds the face."""
    grey = face.photo.pixels()
    to_picture = _to_picture(face, grey.shape)
    picture = warped(grey, to_picture, (_SIDE, _SIDE))
    label = model.answers([face])[0].label
    versions = ((None, _as_seen(model, face, each)) for each in _covered(face, to_picture, model.finder.colour))
    plain, *covered = (
        _sureness(answer, label) for batch in in_batches(versions) for answer in model.answers([f for _, f in batch])
    )
    return Explanation(label, plain, picture, plain - np.reshape(covered, (CELLS, CELLS)))


def _to_picture(face: FramedFace, shape: tuple[int, ...]) -> Array:
    """The affine map from its photo. A crop is its own picture."""
    if face.geometry and face.geometry.eyes:
        level = levelling.by_eyes(face.geometry.eyes)
        return np.column_stack([level[:, :2], level[:, 2] - (_LEFT, _TOP)]) * _SIDE / _EXTENT
    scale = _SIDE / np.array(shape[1::-1])
    return np.column_stack([np.diag(scale), (scale - 1) / 2])


def _covered(face: FramedFace, to_picture: Array, colour: bool) -> Iterator[Array]:
    """Its photo as it is, then with each cover. Those have soft edges, since a model may answer to a sharp one."""
    image = face.photo.pixels(colour)
    yield image
    corners = cv2.transform(np.array([[*product((0.0, _SIDE), repeat=2)]]), cv2.invertAffineTransform(to_picture))[0]
    (left, top), (right, bottom) = np.rint([corners.min(axis=0), corners.max(axis=0) + 1]).clip(0).astype(int)
    part = image[top:bottom, left:right].astype(np.float32)
    from_part = np.column_stack([to_picture[:, :2], to_picture @ (left, top, 1)])
    fill = part.mean(axis=(0, 1))
    distances = np.abs((np.arange(_SIDE) + 0.5) / _SIDE - (np.arange(CELLS)[:, None] + 0.5) / CELLS)
    profiles = np.clip(0.5 + 2 * (1 - 2 * distances / _COVER_SHARE), 0, 1).astype(np.float32)
    for down, across in product(profiles, repeat=2):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        opacity = cv2.warpAffine(np.outer(down, across), from_part, part.shape[1::-1], flags=flags)
        covered = image.copy()
        covered[top:bottom, left:right] = np.rint(part + (opacity[..., None] if colour else opacity) * (fill - part))
        yield covered


def _as_seen(model: Model, face: FramedFace, pixels: Array) -> FramedFace:
    """A model that reads the landmarks which framed the face could not see a cover, unless they are found again."""
    face, alignment = face._replace(photo=face.photo._replace(source=pixels)), model.finder.framing.alignment
    if not (alignment and face.geometry and face.geometry.landmarks is not None and (box := face.geometry.box)):
        return face
    if not any(isinstance(extractor, Landmarks) for extractor, _ in model.extractors.values()):
        return face
    with as_a_job():
        boxed = face.photo._replace(box=Box(box.left, box.top, box.side, box.side))
        found = locate(boxed, model.finder.detector(alignment.detector))
    return face if found.landmarks is None else face._replace(geometry=found)


def _sureness(answer: Answer, label: str) -> float:
    """A model of format 1 may have no scores."""
    return answer.scores.get(label, float(answer.label == label))
