"""Bringing a face upright and to one size, by its eyes or by the mesh's landmarks.

Each function gives a (2, 3) affine map from the image to the plane of the mean face, whose eyes are at (±0.5, 0).
"""

import math

import numpy as np
from scipy.linalg import orthogonal_procrustes

from fer_bench.core.arrays import Array
from fer_bench.datasets.listing import Eyes
from fer_bench.faces.detection.mesh_points import MIRROR_ORDER

# Points that expressions hardly move, where the mean London Set face has them: in eye distances, across, down and
# back from the middle between the eyes. The right half mirrors the left.
_RIGID_LEFT = {
    33: (-0.706, 0.001, 0.083),  # The eye's corners.
    133: (-0.275, 0.02, -0.002),
    127: (-1.085, 0.122, 0.867),  # The cheek's edge.
    234: (-1.072, 0.354, 0.932),
    93: (-1.057, 0.585, 0.931),
    168: (0, -0.088, -0.266),  # Down the nose.
    6: (0, 0.023, -0.338),
    197: (0, 0.128, -0.418),
    195: (0, 0.228, -0.507),
    5: (0, 0.335, -0.6),
    4: (0, 0.469, -0.64),
}
_RIGID = _RIGID_LEFT | {int(MIRROR_ORDER[point]): (-x, y, z) for point, (x, y, z) in _RIGID_LEFT.items()}
RIGID_POINTS, MEAN_HEAD = list(_RIGID), np.array(list(_RIGID.values()))
# The point of the head that stays in the middle of the crop however the head turns. It lies behind the nose.
_PIVOT = np.array([0, 0.5, -0.15])

# The flat fit counts in full up to the first of each pair, and not at all from the second: by the share by which it
# distorts the face, and by the degrees by which the head is turned from the camera.
_DISTORTION, _TURN = (0.2, 0.28), (12, 16)


def by_eyes(eyes: Eyes) -> Array:
    left, right = np.reshape(eyes, (2, 2))
    across, down = (right - left) / np.sum((right - left) ** 2)
    linear = np.array([[across, down], [-down, across]])
    return np.column_stack([linear, -linear @ (left + right) / 2])


def by_landmarks(landmarks: Array) -> Array:
    """The flat fit for a face that looks at the camera. A head that is turned is only moved, tilted and scaled."""
    flat, (solid, turn) = flat_fit(landmarks), _solid_fit(landmarks)
    distortion = np.linalg.norm(flat[:, :2] @ np.linalg.inv(solid[:, :2]) - np.eye(2), 2)
    share = min(float(np.interp(distortion, _DISTORTION, (1, 0))), float(np.interp(turn, _TURN, (1, 0))))
    return share * flat + (1 - share) * solid


def flat_fit(landmarks: Array) -> Array:
    """The map that best takes the rigid points to the mean face's.

    It evens out the proportions of frontal faces. It knows no depth, so it shears a turned head into streaks.
    """
    points = np.column_stack([landmarks[RIGID_POINTS, :2], np.ones(len(RIGID_POINTS))])
    return np.linalg.lstsq(points, MEAN_HEAD[:, :2])[0].T


def _solid_fit(landmarks: Array) -> tuple[Array, float]:
    """From the mean head's pose in space: a map that keeps every angle, and the head's turn in degrees."""
    points, centre = landmarks[RIGID_POINTS].astype(np.float64), MEAN_HEAD.mean(axis=0)
    rotation, agreement = orthogonal_procrustes(MEAN_HEAD - centre, points - points.mean(axis=0))
    eye_distance = agreement / np.sum((MEAN_HEAD - centre) ** 2)
    pivot = (_PIVOT - centre) @ rotation * eye_distance + points.mean(axis=0)
    tilt = math.atan2(rotation[0, 1] - rotation[1, 0], rotation[0, 0] + rotation[1, 1])
    linear = np.array([[math.cos(tilt), math.sin(tilt)], [-math.sin(tilt), math.cos(tilt)]]) / eye_distance
    turn = math.degrees(math.acos(np.clip(rotation[2, 2], -1, 1)))
    return np.column_stack([linear, _PIVOT[:2] - linear @ pivot[:2]]), turn
