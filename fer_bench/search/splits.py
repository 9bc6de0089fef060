"""The samples that a job trains on and tests, from the faces of its fold."""

from typing import NamedTuple

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.faces.samples import Samples
from fer_bench.jobs import Job
from fer_bench.protocols import Fold
from fer_bench.pruners import Pruner


class SampleSplit(NamedTuple):
    train: Samples
    test: Samples


def inner_splits(job: Job, fold: Fold) -> list[SampleSplit]:
    return [SampleSplit(job.pipeline.training_samples(train), Samples.of(test)) for train, test in fold.inner]


def tuning_splits(job: Job, fold: Fold, y: Array, pruner: Pruner | None = None) -> list[SampleSplit]:
    """The inner folds, then the pruner's subsamples."""
    folds = inner_splits(job, fold)
    train, test = folds[0]
    return folds + [SampleSplit(train[kept], test) for kept in (pruner or pruner_of(job)).subsamples(y[train.faces])]


def outer_split(job: Job, fold: Fold) -> SampleSplit:
    return SampleSplit(job.pipeline.training_samples(fold.train), Samples.of(fold.test))


def pruner_of(job: Job) -> Pruner:
    return catalog.pruner(job.pruner.name, job.pruner.options)
