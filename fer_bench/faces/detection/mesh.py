"""Finding faces and their 468 landmarks with MediaPipe's two networks, which OpenCV runs.

BlazeFace (Bazarevsky et al., 2019) proposes faces. Face Mesh (Kartynnik et al., 2019) confirms each one and
places its landmarks. Both are Google's, under the Apache License 2.0.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.weights import WeightsFile, read_weights
from fer_bench.datasets.files.images import shrunk
from fer_bench.faces.detection import mesh_points
from fer_bench.faces.shapes import FaceBox, FoundFace, surroundings, warped

_ASSETS = "https://storage.googleapis.com/mediapipe-assets"
DETECTOR_FILE = WeightsFile(
    "face_detection_short_range.tflite",
    f"{_ASSETS}/face_detection_short_range.tflite?generation=1677044301978921",
    229_714,
    "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
)
MESH_FILE = WeightsFile(
    "face_landmark.tflite",
    f"{_ASSETS}/face_landmark.tflite?generation=1676316347980492",
    1_242_398,
    "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
)

WEIGHTS_DIGEST = fingerprint(DETECTOR_FILE.sha256, MESH_FILE.sha256)
# Raise it with any change that moves a face that the mesh places, so that no cached row or result is reused.
_REVISION = 2

# The sides of the two networks' inputs.
_DETECTOR_SIDE, _MESH_SIDE = 128, 192
# The mesh expects a square this much larger than the face.
_MESH_ROOM = 1.5
# The detector sees faces down to a sixth of its input. Tiles of these shares of the photo show it smaller ones.
_TILE_SHARES = (1 / 2, 1 / 4, 1 / 8)
_CROWD_TILE_SHARES = (*_TILE_SHARES, 1 / 16)
_TILE_OVERLAP = 1 / 3
# Larger photos are shrunk first, which still leaves the smallest tiles more pixels than the detector takes.
_LONGEST_SIDE = 2560
# Boxes that overlap by more than this show one face.
_SAME_FACE = 0.3
# The mesh gives a plain face 20 or more, and under 10 to what it makes of one that is upside down.
_SURE_LOGIT = 14
# On an ear or a pattern, the fits to an image and to its mirror image lie further apart than this share of the face.
_MOST_MIRROR_GAP = 0.045


class _Square(NamedTuple):
    """A part of an image, turned by `angle` radians about its centre."""

    centre: Array
    side: float
    angle: float = 0

    def transform(self, pixels: int) -> Array:
        """The affine map from the image to this square, drawn `pixels` wide."""
        cosine, sine = math.cos(self.angle), math.sin(self.angle)
        linear = np.array([[cosine, sine], [-sine, cosine]]) * pixels / self.side
        return np.column_stack([linear, (pixels - 1) / 2 - linear @ self.centre])

    def to_image(self, points: Array, pixels: int) -> Array:
        """From a network's coordinates, in which the first pixel spans 0 to 1, to those of the image's pixels."""
        back = cv2.invertAffineTransform(self.transform(pixels))
        return (points - 0.5) @ back[:, :2].T + back[:, 2]

    def box(self) -> FaceBox:
        left, top = (self.centre - self.side / 2).tolist()
        return FaceBox(left, top, self.side)


class MeshDetector:
    """Finds faces with their landmarks.

    Making one fetches the two files. It pickles with them, so workers need neither files nor a network.

    Examples
    --------
    >>> [face.landmarks.shape for face in MeshDetector()(photo)]  # doctest: +SKIP
    [(468, 3)]
    """

    points = mesh_points.POINTS
    colour = True
    digest = fingerprint(WEIGHTS_DIGEST, _REVISION)

    def __init__(self) -> None:
        self._detector, self._mesh = read_weights(DETECTOR_FILE), read_weights(MESH_FILE)

    def __call__(self, image: Array) -> Iterator[FoundFace]:
        """The faces in a uint8 grey or RGB image, from large to small. Small ones are sought only when asked for."""
        return self._faces(image, _TILE_SHARES)

    def everyone(self, image: Array) -> Iterator[FoundFace]:
        return (face for face in self._faces(image, _CROWD_TILE_SHARES) if not face.is_doubtful)

    def laid_over(self, image: Array) -> Array:
        """The landmarks of an image that is taken to be one face, whether or not it looks like one."""
        return self._fit(_in_colour(image), _whole(image))[0]

    def _faces(self, image: Array, tile_shares: Sequence[float]) -> Iterator[FoundFace]:
        small = _in_colour(shrunk(image, _LONGEST_SIDE))
        scale, seen = max(image.shape[:2]) / max(small.shape[:2]), list[FaceBox]()
        for proposal in self._proposals(small, tile_shares):
            if _is_among(proposal.box(), seen):
                continue
            found, _ = self._fit(small, proposal)
            # A second pass, on the square that the first one found, settles the points.
            found, logit = self._fit(small, _square_around(found))
            if logit > 0 and not _is_among(box := _square_around(found).box(), seen):
                is_sure, landmarks = logit > _SURE_LOGIT, (found + 0.5) * scale - 0.5
                # A later proposal may give a better fit to a doubtful face.
                if not (is_doubtful := not is_sure and self._is_doubtful(small, found)):
                    seen.append(box)
                box, eyes = mesh_points.face_box(landmarks), mesh_points.eye_centres(landmarks)
                yield FoundFace(box, eyes, landmarks, is_sure, is_doubtful)

    def _is_doubtful(self, image: Array, landmarks: Array) -> bool:
        """Whether the mesh fails to find the same face in the mirror image."""
        part, corner = surroundings(image, mesh_points.face_box(landmarks), room=1)
        expected = mesh_points.mirrored(landmarks - (*corner, 0), part.shape[1])
        square = _square_around(expected)
        found, logit = self._fit(np.ascontiguousarray(part[:, ::-1]), square)
        gap = float(np.linalg.norm((found - expected)[:, :2], axis=1).mean())
        return logit <= 0 or gap > _MOST_MIRROR_GAP * square.side

    def _proposals(self, image: Array, tile_shares: Sequence[float]) -> Iterator[_Square]:
        extent, whole = np.array(image.shape[1::-1]), _whole(image)
        yield from self._detect(image, [whole])
        # The detector misses some faces that fill the image, unless they have room around them.
        yield from self._detect(image, [whole._replace(side=2 * whole.side)])
        for share in tile_shares:
            if (side := share * whole.side) >= _DETECTOR_SIDE / 2:
                small = shrunk(image, round(_DETECTOR_SIDE / share))
                scale = max(image.shape[:2]) / max(small.shape[:2])
                for face in self._detect(small, _tiles(extent / scale, side / scale)):
                    yield _Square((face.centre + 0.5) * scale - 0.5, face.side * scale, face.angle)

    def _detect(self, image: Array, tiles: list[_Square]) -> list[_Square]:
        """The faces that the detector sees in these parts of the image, the largest first."""
        scored = []
        for tile in tiles:
            offsets, logits = _run(self._detector, _cut(image, tile, _DETECTOR_SIDE) / 127.5 - 1)
            for anchor in np.flatnonzero(logits > 0):
                # The centre, the width and height, and then six key points, of which the first two are the eyes.
                pairs = offsets.reshape(-1, 8, 2)[anchor]
                centre = tile.to_image(pairs[0] + _anchors()[anchor], _DETECTOR_SIDE)
                side = float(pairs[1].max()) * tile.side / _DETECTOR_SIDE
                scored.append((logits[anchor], _Square(centre, side, _slope(pairs[2], pairs[3]))))
        faces: list[_Square] = []
        for _, face in sorted(scored, key=lambda each: -each[0]):
            if face.side > 1 and not _is_among(face.box(), [each.box() for each in faces]):
                faces.append(face)
        return sorted(faces, key=lambda face: -face.side)

    def _fit(self, image: Array, face: _Square) -> tuple[Array, float]:
        """The landmarks of the face in that square, and the logit that there is one."""
        square = face._replace(side=face.side * _MESH_ROOM)
        points, logit = _run(self._mesh, _cut(image, square, _MESH_SIDE) / 255)
        points = points.reshape(-1, 3)
        depths = points[:, 2] * square.side / _MESH_SIDE
        landmarks = np.column_stack([square.to_image(points[:, :2], _MESH_SIDE), depths])
        return landmarks.astype(np.float32), float(logit[0])


class UnboundedMesh(MeshDetector):
    """The mesh as the models of format 2 were trained with it: it doubts no fit, and bounds no warp."""

    digest = WEIGHTS_DIGEST

    def _faces(self, image: Array, tile_shares: Sequence[float]) -> Iterator[FoundFace]:
        return (face._replace(is_unbounded=True) for face in super()._faces(image, tile_shares))

    def _is_doubtful(self, image: Array, landmarks: Array) -> bool:
        return False


def _in_colour(image: Array) -> Array:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def _whole(image: Array) -> _Square:
    extent = np.array(image.shape[1::-1])
    return _Square((extent - 1) / 2, float(extent.max()))


def _cut(image: Array, square: _Square, pixels: int) -> Array:
    return warped(image, square.transform(pixels), (pixels, pixels)).astype(np.float32)


def _is_among(box: FaceBox, others: list[FaceBox]) -> bool:
    return any(box.overlap(other) > _SAME_FACE for other in others)


def _slope(left: Array, right: Array) -> float:
    return math.atan2(right[1] - left[1], right[0] - left[0])


def _square_around(landmarks: Array) -> _Square:
    """The smallest square that holds the landmarks and is level with the eyes."""
    angle = _slope(*np.reshape(mesh_points.eye_centres(landmarks), (2, 2)))
    turn = _Square(np.zeros(2), 1, angle).transform(1)[:, :2]
    level = landmarks[:, :2] @ turn.T
    low, high = level.min(axis=0), level.max(axis=0)
    return _Square((low + high) / 2 @ turn, max(float((high - low).max()), 1), angle)


def _tiles(extent: Array, side: float) -> list[_Square]:
    def centres(length: float) -> Array:
        spare = max(length - side, 0)
        count = 1 + math.ceil(spare / (side * (1 - _TILE_OVERLAP)))
        return (length - 1) / 2 + np.linspace(-spare / 2, spare / 2, count)

    return [_Square(np.array(centre), side) for centre in product(*map(centres, extent))]


@cache
def _anchors() -> Array:
    """(896, 2): what the detector's offsets start from. Two lie on each of 16 x 16 cells, then six on 8 x 8."""
    grids = ((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells for cells in (16, 8))
    return _DETECTOR_SIDE * np.concatenate([each.repeat(count, 0) for each, count in zip(grids, (2, 6), strict=True)])


def _run(model: bytes, picture: Array) -> list[Array]:
    """The network's outputs, flattened, for one (height, width, 3) picture."""
    network = _network(model)
    network.setInput(np.ascontiguousarray(picture.transpose(2, 0, 1)[None]))
    return [each.ravel() for each in network.forward(network.getUnconnectedOutLayersNames())]


@cache
def _network(model: bytes) -> Any:
    return cv2.dnn.readNetFromTFLite(np.frombuffer(model, np.uint8))
