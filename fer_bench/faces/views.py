"""From a photo and its geometry to the pixels that a feature asked for."""

from collections.abc import Iterable

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.images import MAX_SIDE, fitted, shrunk
from fer_bench.datasets.listing import Eyes
from fer_bench.faces import mesh_points
from fer_bench.faces.framing import SettledView
from fer_bench.faces.geometry import Geometry
from fer_bench.faces.shapes import warped
from fer_bench.features.extractor import FaceBatch, Intensity
from fer_bench.features.regions import band_of

# The crop, in eye distances.
_WIDTH, _ABOVE, _BELOW = 1.8, 0.6, 1.6


def view_batch(
    faces: Iterable[tuple[Array, Geometry | None]], view: SettledView, positions: Array | None = None
) -> FaceBatch:
    """Each face is an image, in colour if the view is, with its geometry if the view has a detector."""
    images, meshes = zip(*(_viewed(image, geometry, view) for image, geometry in faces), strict=True)
    if all(mesh is None for mesh in meshes):
        return FaceBatch(np.stack(images), None, positions)
    unknown = np.full((mesh_points.POINTS, 3), np.nan, np.float32)
    return FaceBatch(np.stack(images), np.stack([unknown if mesh is None else mesh for mesh in meshes]), positions)


def mirrored(batch: FaceBatch) -> FaceBatch:
    landmarks = None if batch.landmarks is None else mesh_points.mirrored(batch.landmarks, batch.images.shape[2])
    return FaceBatch(batch.images[:, :, ::-1], landmarks, batch.positions)


def face_in_view(image: Array, geometry: Geometry | None, view: SettledView) -> Array:
    """If no face was found, the whole image stands in for it."""
    return _viewed(image, geometry, view)[0]


def _viewed(image: Array, geometry: Geometry | None, view: SettledView) -> tuple[Array, Array | None]:
    """The face's pixels, and its landmarks among them."""
    landmarks = None if geometry is None else geometry.landmarks
    if view.align and geometry is not None and geometry.eyes is not None:
        level = _eye_levelling(geometry.eyes) if landmarks is None else mesh_points.levelling(landmarks)
        corner, extent = _bounds(view.region, None if landmarks is None else mesh_points.moved(landmarks, level))
        transform = _filling(level, corner - view.margin * extent, extent * (1 + 2 * view.margin), view.shape)
        face = warped(image, transform, view.shape[::-1])
    else:
        transform = _filling(np.eye(2, 3), np.full(2, -0.5), np.array(image.shape[1::-1]), view.shape)
        face = fitted(image if view.align else shrunk(image, max(MAX_SIDE, *view.shape)), view.shape)
    return _normalised(face, view.intensity), None if landmarks is None else mesh_points.moved(landmarks, transform)


def _eye_levelling(eyes: Eyes) -> Array:
    """The (2, 3) transform that turns and scales the eyes to (±0.5, 0)."""
    left, right = np.reshape(eyes, (2, 2))
    across, down = (right - left) / np.sum((right - left) ** 2)
    linear = np.array([[across, down], [-down, across]])
    return np.column_stack([linear, -linear @ (left + right) / 2])


def _bounds(region: str, landmarks: Array | None) -> tuple[Array, Array]:
    """The top left corner and the extent of a levelled face's region: around its landmarks, or else a fixed band."""
    if landmarks is not None and region != "face":
        low, high = mesh_points.region_bounds(landmarks, region)
        return low, high - low
    top, bottom = np.multiply(band_of(region), _ABOVE + _BELOW) - _ABOVE
    return np.array([-_WIDTH / 2, top]), np.array([_WIDTH, bottom - top])


def _filling(transform: Array, corner: Array, extent: Array, shape: tuple[int, int]) -> Array:
    """`transform`, followed by the map that makes this rectangle fill an image of `shape`."""
    scale = shape[::-1] / extent
    return np.column_stack([transform[:, :2] * scale[:, None], (transform[:, 2] - corner) * scale - 0.5])


def _normalised(face: Array, intensity: Intensity) -> Array:
    if intensity == "standardize":
        return np.rint(128 + 40 * (face - face.mean()) / max(float(face.std()), 1.0)).clip(0, 255).astype(np.uint8)
    if intensity == "equalize":
        # One curve for all channels, so that colours keep their order.
        return cv2.equalizeHist(face.reshape(len(face), -1)).reshape(face.shape)
    return face
