"""All that one training depends on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.jobs import Feature
from fer_bench.learners.feature_input import SampleRows
from fer_bench.learners.network.recipe import Recipe
from fer_bench.learners.network.start import Start
from fer_bench.networks.blueprint import Blueprint


class Labelled(NamedTuple):
    inputs: SampleRows
    y: Array


class Validation(NamedTuple):
    faces: Labelled
    # From the classes predicted for them to the job's metric.
    score: Callable[[Array], float]
    # Whether an earlier epoch may be kept in place of the last.
    chooses_epoch: bool


class Lesson(NamedTuple):
    # Tells it from the job's other trainings.
    key: str
    recipe: Recipe
    start: Start
    # The `colour_pixels` that it reads.
    feature: Feature
    train: Labelled
    validation: Validation | None
    seed: int

    @property
    def blueprint(self) -> Blueprint:
        return self.start.blueprint_for(self.recipe, np.unique(self.train.y))
