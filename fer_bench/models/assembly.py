"""From what was fitted to a model that can stand alone."""

import logging
from dataclasses import replace
from typing import NamedTuple

from fer_bench.core.arrays import Array
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.finding import CropStyle
from fer_bench.faces.loading import Faces
from fer_bench.features.extractor import Extractor
from fer_bench.jobs import Feature, Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.feature_input import feature_key
from fer_bench.learners.inputs import Extractors, view_of
from fer_bench.learners.interface import Fitted, Learner
from fer_bench.learners.kinds import learner_of
from fer_bench.learners.network.trained import TrainedNetwork
from fer_bench.models.cast import cast_of, image_marks
from fer_bench.models.chains import chain_of, estimators_of
from fer_bench.models.description import Description, Expectation
from fer_bench.models.files import acquaintance_of
from fer_bench.models.identity import upgraded_parts
from fer_bench.models.model import Model
from fer_bench.search.job_run import versions_for

_HOLDS_PIXELS = (
    "It was fitted on raw pixels, so its training faces may be rebuilt from it. Share it only where you may share them."
)

logger = logging.getLogger(__name__)


class FinalFit(NamedTuple):
    fitted: Fitted
    candidate: Candidate
    temperature: float
    # The faces that it was fitted or tuned on, by their places in the set.
    members: Array


def standing_estimate(
    job: Job, faces: Faces, extractors: Extractors, estimate: Expectation | None
) -> Expectation | None:
    """None if the code has changed since the sweep."""
    if upgraded := upgraded_parts(job, extractors, faces.framing):
        logger.warning("The model gets no estimate, because %s has changed since the sweep. Run it again.", upgraded[0])
    return None if upgraded else estimate


def model_of(job: Job, faces: Faces, extractors: Extractors, final: FinalFit, estimate: Expectation | None) -> Model:
    learner = learner_of(job.pipeline)
    chosen = _chosen_features(learner, final.candidate, extractors)
    features = [feature for feature, _ in chosen]
    detectors = {view_of(feature, extractor, faces.framing).detector for feature, extractor in chosen}
    notes = [*(extractor.note for _, extractor in chosen if extractor.note), *learner.notes]
    if isinstance(final.fitted, Chain):
        fitted: Fitted = chain_of(features, **estimators_of(final.fitted))
        notes += [_HOLDS_PIXELS for feature in features if feature.name in ("pixels", "colour_pixels")]
    else:
        assert isinstance(final.fitted, TrainedNetwork), "`require_exportable` refuses other learners"
        fitted = replace(final.fitted, feature=features[0], may_use_gpu=False, threads=1)
    exports = dict.fromkeys([*learner.exports, *(path for _, extractor in chosen for path in extractor.exports)])
    forebears = [acquaintance_of(path) for path in exports]
    marks = {
        *image_marks(faces)[final.members].tolist(),
        *(at for each in forebears for at in each.about.training_images),
    }
    description = Description(
        dataset=job.dataset,
        pipeline=job.pipeline.name,
        classes=faces.classes,
        is_identity=faces.is_identity,
        framing=faces.framing,
        crop_style=CropStyle() if faces.framing.alignment else CropStyle.of(faces.photos, faces.resolution),
        is_grey=all(photo.is_grey() for photo in faces.photos),
        features=features,
        detectors={name: detector_named(name).digest for name in sorted(filter(None, detectors))},
        best_params=dict(final.candidate),
        temperature=final.temperature,
        estimate=estimate,
        notes=list(dict.fromkeys(notes)),
        training_images=sorted(marks),
        versions=versions_for(job),
    )
    casts = (cast_of(faces, final.members), *(cast for each in forebears for cast in each.casts))
    return Model(description, fitted, casts)


def _chosen_features(learner: Learner, best: Candidate, extractors: Extractors) -> list[tuple[Feature, Extractor]]:
    chosen = []
    for feature, options in zip(learner.spec.features.values(), learner.feature_options(best), strict=True):
        extractor = extractors[feature_key(feature, options)]
        pinned = {**options, **extractor.pinned_options}
        chosen.append(
            (Feature(name=feature.name, options=pinned, view=feature.view, source=extractor.digest), extractor)
        )
    return chosen
