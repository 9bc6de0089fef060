"""Tuning a job's chain on all of a set's images, and refitting it as a model."""

import json
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from fer_bench.core.errors import InputError
from fer_bench.core.threads import as_a_job
from fer_bench.faces.loading import Faces
from fer_bench.jobs import NO_PRUNER, Component, Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.inputs import extractors_of, whole_tables
from fer_bench.models.assembly import FinalFit, model_of, standing_estimate
from fer_bench.models.description import Expectation
from fer_bench.models.identity import has_own_search
from fer_bench.models.model import Model
from fer_bench.models.probabilities import held_out_temperature
from fer_bench.protocols import everything
from fer_bench.search.job_run import JobRun
from fer_bench.search.scorer import Scorer, penalty_of

# A fit on two thirds of a small set is less often right than the model, whose probabilities would then be too low.
_CALIBRATION_FOLDS, _MANY_IMAGES = 10, 3000
_MOST_SETTINGS = 100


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
    estimate = standing_estimate(job, faces, extractors, estimate)
    if is_own := has_own_search(job):
        job = job.but(sampler=Component(name="default"), pruner=NO_PRUNER)
    tables = whole_tables(job.pipeline, extractors, faces)
    with as_a_job():
        run = JobRun(job, tables, y, everything(faces, split_seed))
        best = _best_of(run, settings) if is_own else _searched(run, advance)
        folds = everything(faces, split_seed, _CALIBRATION_FOLDS if len(faces) < _MANY_IMAGES else None)
        temperature = _temperature(JobRun(job, tables, y, folds), best)
        final = FinalFit(run.refit(best), best, temperature, np.arange(len(faces)))
    return model_of(job, faces, extractors, final, estimate)


def _searched(run: JobRun, advance: Callable[[int], None]) -> Candidate:
    for batch in run.search():
        advance(batch.proposals)
    return run.best_params


def _best_of(run: JobRun, settings: Sequence[Candidate]) -> Candidate:
    """By its score on the inner folds of all the images. Of equals, the one that was chosen most often."""
    counts = Counter(json.dumps(each, sort_keys=True) for each in settings)
    candidates = [json.loads(each) for each, _ in counts.most_common(_MOST_SETTINGS)]
    scores = Scorer(run.evaluator(), run.measure, run.inner_folds, penalty=penalty_of(run.learner.space))(candidates)
    fitted = [(score.value, each) for score, each in zip(scores, candidates, strict=True) if score.value is not None]
    if not fitted:
        raise InputError(f"no setting that the searches chose can be fitted on all the images. {scores[0].reason}")
    return max(fitted, key=lambda pair: pair[0])[1]


def _temperature(run: JobRun, best: Candidate) -> float:
    """From the best candidate's scores on the inner folds, which keep people and copies apart."""
    evaluator = run.evaluator()
    return held_out_temperature((evaluator.predict(at, best), *evaluator.labels(at)) for at in range(run.inner_folds))
