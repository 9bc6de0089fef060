"""Tuning a job's pipeline on all of a set's images, and refitting it as a model."""

from collections.abc import Callable

import numpy as np

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.faces import Faces
from fer_bench.faces.detectors import detector_named
from fer_bench.faces.finding import CropStyle
from fer_bench.features.extractor import Extractor
from fer_bench.models.description import Description, Expectation
from fer_bench.models.model import Model, image_marks
from fer_bench.models.probabilities import evidence, fit_temperature
from fer_bench.protocols import everything
from fer_bench.results.job import Component, Feature, Job
from fer_bench.search.chain import Candidate, Chain
from fer_bench.search.extraction import Extractors, extract, extractors_of, tables_of, view_of
from fer_bench.search.feature_step import table_key
from fer_bench.search.job_run import JobRun, versions_for

# A fit on two thirds of a small set is less often right than the model, whose probabilities would then be too low.
_CALIBRATION_FOLDS, _MANY_IMAGES = 10, 3000


def _parts(job: Job) -> list[tuple[catalog.Kind, Component]]:
    pipeline = job.pipeline
    parts: list[tuple[catalog.Kind, Component]] = [("feature", each) for each in pipeline.features.values()]
    parts += [("reducer", each) for each in pipeline.all_reducers]
    return [*parts, ("classifier", pipeline.classifier), ("sampler", job.sampler)]


def require_exportable(job: Job) -> None:
    for kind, part in _parts(job):
        if not catalog.is_exportable(kind, part.name):
            raise InputError(f"a model holds built-in parts only, and {part.name} is not one. Choose another row.")


def changed_parts(job: Job) -> list[str]:
    """The built-in parts that compute something else now than when the job ran, so that its scores no longer hold."""
    return [
        part.name
        for kind, part in _parts(job)
        if part.name in catalog.CATALOG[kind]
        and (part.source == "" or part.source.startswith("revision "))
        and part.source != catalog.lookup(kind, part.name).version
    ]


def train_model(
    job: Job, faces: Faces, split_seed: int, estimate: Expectation | None, advance: Callable[[int], None]
) -> Model:
    """`advance` is told of the search's proposals."""
    extractors, y = extractors_of(job.pipeline.features.values()), faces.class_numbers
    if isinstance(tables := tables_of(job.pipeline, extract(faces, [job.pipeline], extractors)), Failure):
        raise InputError(tables.reason)
    with as_a_job():
        run = JobRun(job, tables, y, everything(faces, split_seed))
        for batch in run.search():
            advance(batch.proposals)
        folds = everything(faces, split_seed, _CALIBRATION_FOLDS if len(faces) < _MANY_IMAGES else None)
        temperature = _temperature(JobRun(job, tables, y, folds), run.best_params)
        chain = run.refit()
    chosen = _chosen_features(chain, extractors)
    detectors = {view_of(feature, extractor, faces.framing).detector for feature, extractor in chosen}
    description = Description(
        dataset=job.dataset,
        pipeline=job.pipeline.name,
        classes=faces.classes,
        framing=faces.framing,
        crop_style=CropStyle() if faces.framing.alignment else CropStyle.of(faces.photos, faces.resolution),
        is_grey=all(photo.is_grey() for photo in faces.photos),
        features=[feature for feature, _ in chosen],
        detectors={name: detector_named(name).digest for name in sorted(filter(None, detectors))},
        best_params=run.best_params,
        temperature=temperature,
        estimate=estimate,
        notes=list(dict.fromkeys(extractor.note for _, extractor in chosen if extractor.note)),
        training_images=sorted(set(image_marks(faces))),
        versions=versions_for(job),
    )
    branches = [[step.estimator for step in branch[1:]] for branch in chain.branches]
    return Model(description, branches, [step.estimator for step in chain.trunk])


def _temperature(run: JobRun, best: Candidate) -> float:
    """From the best candidate's scores on the inner folds, which keep people and copies apart."""
    evaluator, folds = run.evaluator(), []
    for split in range(run.inner_folds):
        (classifier, rows), (labels, truth) = evaluator.fitted(split, best), evaluator.labels(split)
        classes, is_known = np.unique(labels), np.isin(truth, labels)
        if is_known.any():
            values = evidence(classifier, rows.test, classifier.predict(rows.test), classes)
            folds.append((values[is_known], np.searchsorted(classes, truth[is_known])))
    return fit_temperature(folds)


def _chosen_features(chain: Chain, extractors: Extractors) -> list[tuple[Feature, Extractor]]:
    chosen = []
    for step in (branch[0].estimator for branch in chain.branches):
        extractor = extractors[table_key(step.feature, step.options)]
        stored = Feature(name=step.feature.name, options=step.options, view=step.feature.view, source=extractor.digest)
        chosen.append((stored, extractor))
    return chosen
