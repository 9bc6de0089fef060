"""Fitting the features' own views to a data set."""

from collections.abc import Sequence

from fer_bench import catalog
from fer_bench.faces.loading import Faces
from fer_bench.faces.suitability import harm_of_view
from fer_bench.features.landmarks import Landmarks
from fer_bench.jobs import Feature, PipelineSpec


def framed(pipelines: Sequence[PipelineSpec], faces: Faces) -> list[PipelineSpec]:
    """The pipelines, with `align: false` in each view whose alignment would do harm. The set's notes say so.

    The decision becomes part of the feature, so the job's id, the cache and an exported model all follow it.
    """
    return [
        pipeline.model_copy(
            update={"features": {label: _framed(feature, faces) for label, feature in pipeline.features.items()}}
        )
        for pipeline in pipelines
    ]


def _framed(feature: Feature, faces: Faces) -> Feature:
    extractor = catalog.extractor(feature.name, feature.options)
    view = extractor.view.but(feature.view)
    # Landmarks are not cut out of anything, and mean most in the face's own frame.
    if isinstance(extractor, Landmarks) or not (survey := harm_of_view(view, faces.framing, faces.photos)):
        return feature
    if (note := f"{survey}, so features whose view asks for it get the images as they came.") not in faces.notes:
        faces.notes.append(note)
    return feature.model_copy(update={"view": feature.view | {"align": False}})
