"""The mesh's points as a feature."""

from functools import cached_property
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.detection import mesh_points
from fer_bench.faces.detection.mesh import WEIGHTS_DIGEST, MeshDetector
from fer_bench.faces.view import View
from fer_bench.features.extractor import Extractor


@FeatureTraits(gives="vector")
class Landmarks(Extractor):
    """The places of the mesh's 468 points in the aligned face, as shares of its width.

    Where no face was found, the mesh is laid over the image that stands in for it.

    Parameters
    ----------
    depth : whether each point's estimated depth follows its two coordinates.

    Examples
    --------
    >>> Landmarks()(batch).shape  # doctest: +SKIP
    (64, 1404)
    """

    view = View(detector="mesh", size=128, intensity="equalize")
    reads_landmarks = True
    digest = WEIGHTS_DIGEST
    note = "The face mesh was trained on Google's own photos, which are not public."

    def __init__(self, depth: bool = True) -> None:
        self.depth = depth

    @cached_property
    def _mesh(self) -> MeshDetector:
        return MeshDetector()

    def __getstate__(self) -> dict[str, Any]:
        """The mesh's files travel with it."""
        return vars(self) | {"_mesh": self._mesh}

    def known_width(self) -> int:
        return mesh_points.POINTS * (2 + self.depth)

    def __call__(self, batch: FaceBatch) -> Array:
        points = np.full((len(batch), mesh_points.POINTS, 3), np.nan, np.float32)
        if batch.landmarks is not None:
            points[:] = batch.landmarks
        for unplaced in np.flatnonzero(np.isnan(points[:, 0, 0])):
            points[unplaced] = self._mesh.laid_over(np.ascontiguousarray(batch.images[unplaced]))
        return points[..., : 2 + self.depth].reshape(len(batch), -1) / np.float32(batch.images.shape[2])
