"""A face's mirror image."""

from dataclasses import replace

from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.variants.variant import Variant
from fer_bench.faces.view import ResolvedView


class Mirrored(Variant):
    """The mirror image, whose landmarks have left and right exchanged."""

    def __call__(self, batch: FaceBatch, view: ResolvedView) -> FaceBatch:
        # Whatever reads a job imports the variants, and should not wait for OpenCV.
        from fer_bench.faces.detection import mesh_points

        landmarks = None if batch.landmarks is None else mesh_points.mirrored(batch.landmarks, view.shape[1])
        return replace(batch, images=batch.images[:, :, ::-1], landmarks=landmarks)
