"""What a network's training will take, from a few real batches."""

from collections.abc import Callable, Iterable
from statistics import fmean

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.features.tables import Tables
from fer_bench.jobs import Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.interface import Rates
from fer_bench.learners.network.learner import NetworkLearner
from fer_bench.protocols import Fold, Split
from fer_bench.search.training_run import TrainingRun

_BATCHES = 3


def rehearsed_rates(
    job: Job,
    learner: NetworkLearner,
    split: Split,
    y: Array,
    tables: Callable[[Array], Tables],
    tried: Iterable[Candidate],
) -> Rates:
    """The mean of the candidates that are `tried`. `tables` gives the rows of the images at some positions."""
    generator, seconds = np.random.default_rng(0), []
    train, test = generator.permutation(split.train), generator.permutation(split.test)
    for candidate in tried:
        recipe = learner.recipe(candidate, len(job.pipeline.training_samples(train)))
        few = train[: _BATCHES * recipe.batch_size]
        sample = Split(few, test[: max(1, len(test) * len(few) // len(train))])
        run = TrainingRun(job, tables(np.union1d(*sample)), y, Fold(*sample, [sample]), learner.start)
        # The first epoch also pays for setting up.
        short = {**candidate, "network__epochs": 2, "network__batch_size": recipe.batch_size}
        epoch = run.evaluator().training(0, short).epochs[-1]
        seconds.append(epoch.cpu_seconds * len(train) / len(few) * recipe.epochs)
    return Rates(0.0, fmean(seconds), fmean(seconds))
