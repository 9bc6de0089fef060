"""A network's job as a model. Nothing is searched again."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from joblib import cpu_count

from fer_bench.core import plugins
from fer_bench.core.errors import InputError
from fer_bench.core.plugins.user_code import CodeFinder
from fer_bench.core.threads import as_a_job
from fer_bench.faces.loading import Faces
from fer_bench.jobs import NO_PRUNER, Component, Job, KeyedSpec
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.inputs import extractors_of, whole_tables
from fer_bench.learners.network.evaluator import Workshop
from fer_bench.learners.network.learner import NetworkLearner
from fer_bench.learners.network.shelf import Shelf
from fer_bench.learners.network.trained import TrainedNetwork, predicted_from
from fer_bench.models.assembly import FinalFit, model_of, standing_estimate
from fer_bench.models.description import Expectation
from fer_bench.models.model import Model
from fer_bench.models.probabilities import held_out_temperature
from fer_bench.protocols import everything_validated
from fer_bench.results.predictions import TUNING
from fer_bench.results.schema import Record
from fer_bench.results.store import Store
from fer_bench.results.training import Training
from fer_bench.search.training_run import TrainingRun

_WORTH_THREADS_SECONDS = 20


def kept_weights(store: Store, record: Record) -> bytes | None:
    """Those that the job tested. A folder keeps them for a protocol with one split."""
    key = record.outcome.training and record.outcome.training.key
    found = (each for each in store.checkpoints(record.id).read() if each.training.key == key)
    return next((state for training, state in found if training.is_finished and state), None)


def tested_model(record: Record, weights: bytes, faces: Faces, estimate: Expectation | None) -> Model:
    """The very network that the job tested, with the temperature of its validation faces."""
    job, outcome, y = record.job, record.outcome, faces.class_numbers
    learner, tuning = _learner(job), outcome.predictions[TUNING]
    assert tuning.scores and outcome.test.scores
    classes = np.flatnonzero(~np.isnan(outcome.test.scores.unpacked()[0]))
    blueprint = learner.start.blueprint_for(learner.recipe(outcome.best_params, len(faces)), classes)
    validated = predicted_from(np.nan_to_num(tuning.scores.unpacked()[:, classes]), blueprint)
    temperature = held_out_temperature([(validated, classes, y[tuning.faces.unpacked()])])
    (feature,), members = job.pipeline.features.values(), np.setdiff1d(np.arange(len(faces)), record.tested.positions)
    final = FinalFit(TrainedNetwork(blueprint, weights, feature), outcome.best_params, temperature, members)
    extractors = extractors_of([feature])
    return model_of(job, faces, extractors, final, standing_estimate(job, faces, extractors, estimate))


def trained_model(
    record: Record,
    faces: Faces,
    split_seed: int,
    estimate: Expectation | None,
    candidate: Candidate,
    module: str | None,
    watch: Callable[[Training], None],
) -> Model:
    """The candidate, trained once on all the faces but those that validate it.

    The user's own network is built only if `module` names it.
    """
    job = record.job
    learner, extractors = _learner(job), extractors_of(job.pipeline.features.values())
    if learner.spec.module:
        _import_own(learner.spec.module, module)
    estimate = standing_estimate(job, faces, extractors, estimate)
    tables, fold = whole_tables(job.pipeline, extractors, faces), everything_validated(faces, split_seed)
    untuned = job.but(sampler=Component(name="default"), pruner=NO_PRUNER)
    with as_a_job(), closing(Shelf(keep=lambda checkpoint: watch(checkpoint.training))) as shelf:
        workshop = Workshop(shelf, cpu_count() if record.outcome.fit_seconds > _WORTH_THREADS_SECONDS else 1)
        run = TrainingRun(untuned, tables, faces.class_numbers, fold, learner.start, workshop)
        try:
            fitted, evaluator = run.refit(candidate), run.evaluator()
        except MemoryError as error:
            raise InputError(str(error)) from None
        temperature = held_out_temperature([(evaluator.predict(0, candidate), *evaluator.labels(0))])
    return model_of(job, faces, extractors, FinalFit(fitted, candidate, temperature, fold.train), estimate)


def _learner(job: Job) -> NetworkLearner:
    assert isinstance(job.pipeline, KeyedSpec)
    learner = NetworkLearner(job.pipeline, 0)
    if not job.pipeline.learner.source.endswith(learner.start.digest):
        model = job.pipeline.learner.options["model"]
        raise InputError(f"the weights of {model} have changed since the sweep. Run the sweep again, then export.")
    return learner


def _import_own(used: Component, allowed: str | None) -> None:
    """Results never decide which code runs."""
    if allowed != used.name:
        raise InputError(
            f"the network must be trained on all the images, which runs the code at {used.name}. "
            f"Add --module {used.name}, in the folder that holds it."
        )
    code = CodeFinder(Path.cwd()).code(plugins.module_of(used.name))
    plugins.activate(code)
    plugins.resolve(used.name)
    if code.source != used.source:
        raise InputError(f"the code at {used.name} has changed since the sweep. Run the sweep again, then export.")
