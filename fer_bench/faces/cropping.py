"""From a photo and its geometry to the pixels that a feature asked for."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.files.images import MAX_SIDE, shrunk, stretched
from fer_bench.faces import levelling
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.detection import mesh_points
from fer_bench.faces.geometry import Geometry
from fer_bench.faces.photos import Photo
from fer_bench.faces.regions import BANDS
from fer_bench.faces.shapes import warped
from fer_bench.faces.view import Intensity, ResolvedView

# The crop, in eye distances.
CROP_WIDTH, CROP_ABOVE, CROP_BELOW = 1.8, 0.6, 1.6


def photos_in_view(photos: Sequence[Photo], geometries: Sequence[Geometry | None], view: ResolvedView) -> FaceBatch:
    """The photos are decoded one at a time. Each has its geometry if the view has a detector."""
    faces = (view_source(photo, geometry, view) for photo, geometry in zip(photos, geometries, strict=True))
    return view_batch(faces, view)


def view_batch(faces: Iterable[tuple[Array, Geometry | None]], view: ResolvedView) -> FaceBatch:
    """Each face is an image, in colour if the view is, with its geometry if the view has a detector."""
    images, meshes = zip(*(_viewed(image, geometry, view) for image, geometry in faces), strict=True)
    if all(mesh is None for mesh in meshes):
        return FaceBatch(np.stack(images))
    unknown = np.full((mesh_points.POINTS, 3), np.nan, np.float32)
    return FaceBatch(np.stack(images), np.stack([unknown if mesh is None else mesh for mesh in meshes]))


def view_source(photo: Photo, geometry: Geometry | None, view: ResolvedView) -> tuple[Array, Geometry | None]:
    """What a view is made from. Unless it is aligned, a photo's box stands for the whole photo."""
    image = photo.pixels(view.colour)
    if view.align or photo.box is None:
        return image, geometry
    if geometry is not None and geometry.visible_landmarks is not None:
        frame = photo.frame(image.shape)
        geometry = Geometry(geometry.placement, landmarks=geometry.visible_landmarks - (frame.left, frame.top, 0))
    return photo.boxed(image), geometry


def _viewed(image: Array, geometry: Geometry | None, view: ResolvedView) -> tuple[Array, Array | None]:
    """The face's pixels, and its landmarks among them. If no face was found, the whole image stands in for it."""
    landmarks = None if geometry is None else geometry.landmarks
    if view.align and geometry is not None and geometry.eyes is not None:
        fit = levelling.flat_fit if geometry.is_unbounded else levelling.by_landmarks
        level = levelling.by_eyes(geometry.eyes) if landmarks is None else fit(landmarks)
        corner, extent = _bounds(view.region, None if landmarks is None else mesh_points.moved(landmarks, level))
        transform = _filling(level, corner - view.margin * extent, extent * (1 + 2 * view.margin), view.shape)
        face = warped(image, transform, view.shape[::-1])
    else:
        transform = _filling(np.eye(2, 3), np.full(2, -0.5), np.array(image.shape[1::-1]), view.shape)
        face = stretched(image if view.align else shrunk(image, max(MAX_SIDE, *view.shape)), view.shape)
    visible = None if geometry is None else geometry.visible_landmarks
    return _normalised(face, view.intensity), None if visible is None else mesh_points.moved(visible, transform)


def _bounds(region: str, landmarks: Array | None) -> tuple[Array, Array]:
    """The top left corner and the extent of a levelled face's region: around its landmarks, or else a fixed band."""
    if landmarks is not None and region != "face":
        low, high = mesh_points.region_bounds(landmarks, region)
        return low, high - low
    top, bottom = np.multiply(BANDS[region], CROP_ABOVE + CROP_BELOW) - CROP_ABOVE
    return np.array([-CROP_WIDTH / 2, top]), np.array([CROP_WIDTH, bottom - top])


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
