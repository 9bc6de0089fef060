"""Finding a face and its eyes with OpenCV's Haar cascades (Viola and Jones, 2001)."""

import math
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.ndimage import center_of_mass

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.datasets.images import shrunk
from fer_bench.datasets.listing import Eyes

# Where an upright face's eyes lie in its box, as fractions of the side.
EYE_INSET, EYE_LEVEL = 0.31, 0.39

_FACE_SIDE = 160
_IRIS_REACH = 6
_MOST_TILT = math.radians(25)


class Box(NamedTuple):
    """A square face box, framed as the cascade frames it."""

    left: float
    top: float
    side: float

    def scaled(self, factor: float) -> "Box":
        return Box(self.left * factor, self.top * factor, self.side * factor)

    def usual_eyes(self) -> Eyes:
        level = self.top + EYE_LEVEL * self.side
        return self.left + EYE_INSET * self.side, level, self.left + (1 - EYE_INSET) * self.side, level

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        width = min(self.left + self.side, other.left + other.side) - max(self.left, other.left)
        height = min(self.top + self.side, other.top + other.side) - max(self.top, other.top)
        shared = max(width, 0) * max(height, 0)
        return shared / (self.side**2 + other.side**2 - shared)


def find_face(image: Array) -> Box | None:
    """The most prominent face. A quick pass finds most; slower ones follow for small or faint faces."""
    for longest, name, equalise in ((256, "alt2", False), (640, "alt2", True), (400, "default", True)):
        small = shrunk(image, longest)
        least = max(24, min(small.shape) // 16)
        boxes, votes = _cascade(f"frontalface_{name}").detectMultiScale2(
            cv2.equalizeHist(small) if equalise else small, 1.1, 4, minSize=(least, least)
        )
        if len(boxes):
            # Threads return the boxes in any order, so ties go by position.
            _, left, top, side = max(
                (int(count * box[2]), *box[:3].tolist()) for box, count in zip(boxes, votes, strict=True)
            )
            return Box(left, top, side).scaled(image.shape[1] / small.shape[1])
    return None


def find_eyes(image: Array, box: Box) -> Eyes | None:
    scale = _FACE_SIDE / box.side
    face = warped(
        image, np.array([[scale, 0, -box.left * scale], [0, scale, -box.top * scale]]), (_FACE_SIDE, _FACE_SIDE)
    )
    left, right = _find_eye(face, 0), _find_eye(face, _FACE_SIDE // 2)
    if left is None or right is None:
        return None
    across, down = right - left
    if not 0.28 < math.hypot(across, down) / _FACE_SIDE < 0.52 or abs(math.atan2(down, across)) > _MOST_TILT:
        return None
    left_x, left_y, right_x, right_y = (np.array([left, right]) / scale + (box.left, box.top)).ravel().tolist()
    return left_x, left_y, right_x, right_y


def warped(image: Array, transform: Array, size: tuple[int, int]) -> Array:
    """An affine warp to (width, height) that averages pixels when it shrinks, as a resize would."""
    shrink = math.hypot(*transform[0, :2])
    if shrink < 0.7:
        small = shrunk(image, max(1, round(max(image.shape) * shrink)))
        ratios = np.array(image.shape[::-1]) / small.shape[::-1]
        offset = transform[:, 2] + transform[:, :2] @ (ratios - 1) / 2
        image, transform = small, np.column_stack([transform[:, :2] * ratios, offset])
    return cv2.warpAffine(image, transform, size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _find_eye(face: Array, left: int) -> Array | None:
    """The eye in one half of the face. The cascade often takes a brow too, so closeness to the usual place counts."""
    top, bottom = round(0.16 * _FACE_SIDE), round(0.62 * _FACE_SIDE)
    half = np.ascontiguousarray(face[top:bottom, left : left + _FACE_SIDE // 2])
    usual = np.array([1 - EYE_INSET if left else EYE_INSET, EYE_LEVEL]) * _FACE_SIDE
    # The split cascades know closed eyes too. Their boxes take in the brow, so the eye is below the middle.
    for name, level in (("eye", 0.5), ("lefteye_2splits" if left else "righteye_2splits", 0.62)):
        boxes, votes = _cascade(name).detectMultiScale2(half, 1.06, 2, minSize=(20, 20), maxSize=(64, 64))
        if len(boxes):
            centres = boxes[:, :2] + boxes[:, 2:] * (0.5, level) + (left - 0.5, top - 0.5)
            distances = np.hypot(*(centres - usual).T) / _FACE_SIDE
            if distances.min() < 0.12:
                return _darkest_near(face, centres[np.argmax(votes * np.exp(-((distances / 0.07) ** 2)))])
    return None


def _darkest_near(face: Array, point: Array) -> Array:
    """The iris, which the middle of a cascade's box misses by a few pixels."""
    left, top = np.rint(point).astype(int) - _IRIS_REACH
    patch = cv2.GaussianBlur(face.astype(np.float32), (0, 0), _IRIS_REACH / 2)[top:, left:]
    patch = patch[: 2 * _IRIS_REACH + 1, : 2 * _IRIS_REACH + 1]
    return np.add(center_of_mass((patch.max() - patch) ** 4 + 1e-9)[::-1], (left, top))


@cache
def _cascade(name: str) -> Any:
    path = files("cv2") / "data" / f"haarcascade_{name}.xml"
    if not (hasattr(cv2, "CascadeClassifier") and path.is_file()):
        raise InputError(
            "this OpenCV has no face cascades, so another OpenCV wheel has overwritten the one needed. "
            "Uninstall every opencv-* package, then install opencv-contrib-python-headless."
        )
    return cv2.CascadeClassifier(str(path))
