"""From a photo and its geometry to the pixels that a feature asked for."""

from collections.abc import Iterable

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.images import MAX_SIDE, fitted, shrunk
from fer_bench.datasets.listing import Eyes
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
    return FaceBatch(np.stack([face_in_view(image, geometry, view) for image, geometry in faces]), None, positions)


def mirrored(batch: FaceBatch) -> FaceBatch:
    return FaceBatch(batch.images[:, :, ::-1], None, batch.positions)


def face_in_view(image: Array, geometry: Geometry | None, view: SettledView) -> Array:
    """If no face was found, the whole image stands in for it."""
    if not view.align:
        face = fitted(shrunk(image, max(MAX_SIDE, *view.shape)), view.shape)
    elif geometry is None or geometry.eyes is None:
        face = fitted(image, view.shape)
    else:
        face = warped(image, _narrowed(levelling(geometry.eyes, view.shape[0]), view), view.shape[::-1])
    return _normalised(face, view.intensity)


def levelling(eyes: Eyes, size: int) -> Array:
    """The (2, 3) transform to a crop of `size` pixels a side with level eyes."""
    left, right = np.reshape(eyes, (2, 2))
    across, down = (right - left) / np.sum((right - left) ** 2)
    linear = np.array([[across, down], [-down, across]]) * size / np.array([[_WIDTH], [_ABOVE + _BELOW]])
    midpoint = np.array([size / 2, size * _ABOVE / (_ABOVE + _BELOW)]) - 0.5
    return np.column_stack([linear, midpoint - linear @ (left + right) / 2])


def _narrowed(transform: Array, view: SettledView) -> Array:
    """`transform`, changed so that the view's region and its margin fill the crop."""
    if view.region == "face" and not view.margin:
        return transform
    top, bottom = band_of(view.region)
    extent = np.array([1, bottom - top])
    corner, extent = (np.array([0, top]) - view.margin * extent) * view.shape[0], extent * (1 + 2 * view.margin)
    return np.column_stack([transform[:, :2] / extent[:, None], (transform[:, 2] + 0.5 - corner) / extent - 0.5])


def _normalised(face: Array, intensity: Intensity) -> Array:
    if intensity == "standardize":
        return np.rint(128 + 40 * (face - face.mean()) / max(float(face.std()), 1.0)).clip(0, 255).astype(np.uint8)
    if intensity == "equalize":
        # One curve for all channels, so that colours keep their order.
        return cv2.equalizeHist(face.reshape(len(face), -1)).reshape(face.shape)
    return face
