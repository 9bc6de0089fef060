"""What a results folder holds of test functions: a file for each sampler on each function."""

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.jobs import Component, Frozen
from fer_bench.results.schema import FORMAT, PartReads

_MARKS = 100


def marks(budget: int) -> Array:
    """The numbers of evaluations at which a run's error is kept. The last is the budget."""
    return np.unique(np.ceil(np.arange(1, _MARKS + 1) * budget / _MARKS).astype(int))


class Course(Frozen):
    """One run."""

    # At each of the `marks`: the least value so far, minus the function's minimum.
    errors: list[float]
    evaluations: int
    cpu_seconds: float
    # A hash of every point, by which identical runs are known.
    digest: str
    # False if the sampler cannot come nearer to the origin than 1e-16 of the range.
    keeps_digits: bool


class Series(Frozen):
    """A sampler's runs on one function."""

    format: int = FORMAT
    id: str
    function: str
    shifted: bool
    dimensions: int
    budget: int
    sampler: Component
    # What the user's sampler read in them.
    reads: PartReads = PartReads()
    by_seed: dict[int, Course] = {}
