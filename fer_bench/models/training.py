"""Tuning a job's pipeline on all of a set's images, and refitting it as a model."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from fer_bench.core.errors import InputError
from fer_bench.core.threads import as_a_job
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.finding import CropStyle
from fer_bench.faces.loading import Faces
from fer_bench.features.extractor import Extractor
from fer_bench.jobs import NO_PRUNER, Component, Feature, Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.feature_input import feature_key
from fer_bench.learners.inputs import Extractors, extractors_of, view_of, whole_tables
from fer_bench.learners.interface import Learner
from fer_bench.models.cast import cast_of, image_marks
from fer_bench.models.description import Description, Expectation
from fer_bench.models.identity import has_own_search, upgraded_parts
from fer_bench.models.model import Model
from fer_bench.models.probabilities import evidence, fit_temperature
from fer_bench.protocols import everything
from fer_bench.search.job_run import JobRun, versions_for
from fer_bench.search.scorer import Scorer

# A fit on two thirds of a small set is less often right than the model, whose probabilities would then be too low.
_CALIBRATION_FOLDS, _MANY_IMAGES = 10, 3000
_MOST_SETTINGS = 100
_HOLDS_PIXELS = (
    "It was fitted on raw pixels, so its training faces may be rebuilt from it. Share it only where you may share them."
)

logger = logging.getLogger(__name__)


def train_model(
    job: Job,
    faces: Faces,
    split_seed: int,
    estimate: Expectation | None,
    settings: Sequence[Candidate],
    advance: Callable[[int], None],
) -> Model:
    """`settings` are those that the row's searches chose. `advance` is told of the search's proposals."""
    extractors, y = extractors_of(job.pipeline.features.values()), faces.class_numbers
    if upgraded := upgraded_parts(job, extractors, faces.framing):
        estimate, message = None, "The model gets no estimate, because %s has changed since the sweep. Run it again."
        logger.warning(message, upgraded[0])
    if is_own := has_own_search(job):
        job = job.but(sampler=Component(name="default"), pruner=NO_PRUNER)
    tables = whole_tables(job.pipeline, extractors, faces)
    with as_a_job():
        run = JobRun(job, tables, y, everything(faces, split_seed))
        best = _best_of(run, settings) if is_own else _searched(run, advance)
        folds = everything(faces, split_seed, _CALIBRATION_FOLDS if len(faces) < _MANY_IMAGES else None)
        temperature = _temperature(JobRun(job, tables, y, folds), best)
        fitted = run.refit(best)
    chosen = _chosen_features(run.learner, best, extractors)
    detectors = {view_of(feature, extractor, faces.framing).detector for feature, extractor in chosen}
    notes = [extractor.note for _, extractor in chosen if extractor.note]
    notes += [_HOLDS_PIXELS for feature, _ in chosen if feature.name == "pixels"]
    description = Description(
        dataset=job.dataset,
        pipeline=job.pipeline.name,
        classes=faces.classes,
        is_identity=faces.is_identity,
        framing=faces.framing,
        crop_style=CropStyle() if faces.framing.alignment else CropStyle.of(faces.photos, faces.resolution),
        is_grey=all(photo.is_grey() for photo in faces.photos),
        features=[feature for feature, _ in chosen],
        detectors={name: detector_named(name).digest for name in sorted(filter(None, detectors))},
        best_params=dict(best),
        temperature=temperature,
        estimate=estimate,
        notes=list(dict.fromkeys(notes)),
        training_images=sorted(set(image_marks(faces))),
        versions=versions_for(job),
    )
    return Model.of(description, fitted, cast_of(faces))


def _searched(run: JobRun, advance: Callable[[int], None]) -> Candidate:
    for batch in run.search():
        advance(batch.proposals)
    return run.best_params


def _best_of(run: JobRun, settings: Sequence[Candidate]) -> Candidate:
    """By its score on the inner folds of all the images. Of equals, the one that was chosen most often."""
    counts = Counter(json.dumps(each, sort_keys=True) for each in settings)
    candidates = [json.loads(each) for each, _ in counts.most_common(_MOST_SETTINGS)]
    scores = Scorer(run.evaluator(), run.measure, run.inner_folds)(candidates)
    fitted = [(score.value, each) for score, each in zip(scores, candidates, strict=True) if score.value is not None]
    if not fitted:
        raise InputError(f"no setting that the searches chose can be fitted on all the images. {scores[0].reason}")
    return max(fitted, key=lambda pair: pair[0])[1]


def _temperature(run: JobRun, best: Candidate) -> float:
    """From the best candidate's scores on the inner folds, which keep people and copies apart."""
    evaluator, folds = run.evaluator(), []
    for split in range(run.inner_folds):
        labels, truth = evaluator.labels(split)
        classes, is_known = np.unique(labels), np.isin(truth, labels)
        if is_known.any():
            values = evidence(evaluator.predict(split, best), classes)
            folds.append((values[is_known], np.searchsorted(classes, truth[is_known])))
    return fit_temperature(folds)


def _chosen_features(learner: Learner, best: Candidate, extractors: Extractors) -> list[tuple[Feature, Extractor]]:
    chosen = []
    for feature, options in zip(learner.spec.features.values(), learner.feature_options(best), strict=True):
        extractor = extractors[feature_key(feature, options)]
        pinned = {**options, **extractor.pinned_options}
        chosen.append(
            (Feature(name=feature.name, options=pinned, view=feature.view, source=extractor.digest), extractor)
        )
    return chosen
