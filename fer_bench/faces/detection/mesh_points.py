"""What the mesh's 468 points mean. Left and right are the image's. Landmarks are (468, 3), in pixels."""

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.listing import Eyes
from fer_bench.faces.shapes import FaceBox

POINTS = 468

_MIDLINE = [0, 1, 2, 4, 5, 6, *range(8, 20), 94, 151, 152, 164, 168, 175, 195, 197, 199, 200]


def _mirror_order() -> Array:
    """Off the midline, the left half is numbered first, and the right half follows in the same order."""
    order = np.arange(POINTS)
    left, right = np.split(np.delete(order, _MIDLINE), 2)
    order[left], order[right] = right, left
    return order


# For each point, its counterpart on the other side of the face.
MIRROR_ORDER = _mirror_order()

# The corners of the eye, and the middle of each lid.
_LEFT_EYE = [33, 133, 159, 145]

# The left half of each region's outline.
_REGIONS = {
    "brows": [70, 63, 105, 66, 107, 55, 65, 52, 53, 46],
    "eyes": [226, 247, 30, 29, 27, 28, 56, 190, 112, 26, 22, 23, 24, 110, 25],
    "mouth": [61, 185, 40, 39, 37, 0, 146, 91, 181, 84, 17],
}
# Room on each side of a region, in eye distances.
_REGION_ROOM = 0.12


def eye_centres(landmarks: Array) -> Eyes:
    left, right = (landmarks[eye, :2].mean(axis=0).tolist() for eye in (_LEFT_EYE, MIRROR_ORDER[_LEFT_EYE]))
    return left[0], left[1], right[0], right[1]


def face_box(landmarks: Array) -> FaceBox:
    low, high = landmarks[:, :2].min(axis=0), landmarks[:, :2].max(axis=0)
    side = float((high - low).max())
    left, top = ((low + high - side) / 2).tolist()
    return FaceBox(left, top, side)


def moved(landmarks: Array, transform: Array) -> Array:
    """After a (2, 3) affine map of the image. Depth is scaled as lengths are on average."""
    linear = transform[:, :2]
    depths = landmarks[:, 2] * np.sqrt(abs(np.linalg.det(linear)))
    return np.column_stack([landmarks[:, :2] @ linear.T + transform[:, 2], depths]).astype(np.float32)


def mirrored(landmarks: Array, width: int) -> Array:
    """Those of the mirror image of a picture `width` pixels wide. Leading axes are kept."""
    flipped = landmarks[..., MIRROR_ORDER, :]
    flipped[..., 0] = width - 1 - flipped[..., 0]
    return flipped


def region_bounds(landmarks: Array, region: str) -> tuple[Array, Array]:
    """The top left and bottom right corners of the brows, the eyes or the mouth of a levelled face."""
    points = landmarks[[*_REGIONS[region], *MIRROR_ORDER[_REGIONS[region]]], :2]
    left, right = np.reshape(eye_centres(landmarks), (2, 2))
    room = _REGION_ROOM * np.linalg.norm(right - left)
    return points.min(axis=0) - room, points.max(axis=0) + room
