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
from fer_bench.datasets.files.images import shrunk, stretched
from fer_bench.datasets.listing import Eyes
from fer_bench.faces.shapes import EYE_INSET, EYE_LEVEL, FaceBox, warped

# A face in full view is found in dozens of overlapping windows, and a nostril or a fold of cloth in a few.
_SURE_VOTES = 12
_CLOSE_UP_SIDE, _CLOSE_UP_VOTES = 48, 4
_FACE_SIDE = 160
_IRIS_REACH = 6
_MOST_TILT = math.radians(25)


class Detection(NamedTuple):
    box: FaceBox
    votes: int


def find_faces(image: Array) -> list[FaceBox]:
    """The faces in a grey image, the most prominent first.

    A quick pass finds most. Then comes a look for a face that overflows the image, and slower passes for small or
    faint ones. A weak detection counts only if it has eyes, because it may be a patch of a larger face.
    """
    for longest, cascade, equalise in ((256, "alt2", False), (640, "alt2", True), (400, "default", True)):
        found = _detections(image, longest, cascade, equalise)
        is_sure = bool(found) and found[0].votes >= _SURE_VOTES
        if not is_sure and not equalise and (close_up := _close_up(image)):
            return [close_up]
        if faces := [box for box, votes in found if votes >= _SURE_VOTES or find_eyes(image, box)]:
            return faces
    return []


def _detections(image: Array, longest: int, cascade: str, equalise: bool) -> list[Detection]:
    small = shrunk(image, longest)
    least = max(24, min(small.shape) // 16)
    found = scan(cv2.equalizeHist(small) if equalise else small, cascade, least)
    return [Detection(box.scaled(image.shape[1] / small.shape[1]), votes) for box, votes in found]


def _close_up(image: Array) -> FaceBox | None:
    """A face that fills the image or overflows it. The cascade needs room around a face, so the border is repeated."""
    scale, border = _CLOSE_UP_SIDE / min(image.shape), _CLOSE_UP_SIDE // 2
    if max(image.shape) > 2 * min(image.shape):
        return None
    small = cv2.equalizeHist(stretched(image, tuple(round(side * scale) for side in image.shape)))
    padded = cv2.copyMakeBorder(small, border, border, border, border, cv2.BORDER_REPLICATE)
    for box, votes in scan(padded, "alt2", round(0.75 * _CLOSE_UP_SIDE)):
        if votes >= _CLOSE_UP_VOTES:
            return FaceBox(box.left - border, box.top - border, box.side).scaled(1 / scale)
    return None


def scan(image: Array, cascade: str, least_side: int, least_votes: int = 5) -> list[Detection]:
    """What one of the frontal cascades sees in the image as it is, the most prominent first."""
    boxes, votes = _cascade(f"frontalface_{cascade}").detectMultiScale2(
        image, 1.1, least_votes - 1, minSize=(least_side, least_side)
    )
    found = [Detection(FaceBox(*box[:3].tolist()), int(count)) for box, count in zip(boxes, votes, strict=True)]
    # Threads return the boxes in any order, so ties go by position.
    return sorted(found, key=lambda each: (each.votes * each.box.side, each.box), reverse=True)


def find_eyes(image: Array, box: FaceBox) -> Eyes | None:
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
