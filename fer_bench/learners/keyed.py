"""The base of a learner that a pipeline names by a key, as in `{name: mine, KEY: {option: [1, 2]}}`."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.jobs import KeyedSpec
from fer_bench.learners.candidates import Candidate, Space
from fer_bench.learners.evaluator import Data, Evaluator, Split
from fer_bench.learners.feature_input import FeatureInput
from fer_bench.learners.interface import Learner, Rates, Workload
from fer_bench.learners.predicted import Predicted

_SECONDS_A_VALUE = 1e-8


class KeyedLearner(Learner):
    """A subclass gives `options` and `fit`, and gets a line in `kinds.LEARNERS`. The rest suits a light learner."""

    spec: KeyedSpec
    # A static method, whose parameters are the options, with their defaults and types. Any of them can be tuned.
    options: ClassVar[Callable[..., None]]
    # What it reads where the pipeline gives no `features`, as a sweep file would write it.
    default_features: ClassVar[Sequence[Any]] = ("pixels",)
    # Raise it with any change to what the learner computes, so that its jobs run again.
    revision: ClassVar[int] = 0

    @property
    def space(self) -> Space:
        return {f"{self.spec.learner.name}__{name}": values for name, values in self.spec.learner.ranges.items()}

    def settings(self, candidate: Candidate) -> dict[str, Any]:
        """The value of every option."""
        return self.spec.learner.options | {name.partition("__")[2]: value for name, value in candidate.items()}

    def joined_rows(self, inputs: FeatureInput) -> Array:
        """(samples, columns): its features side by side."""
        return np.hstack([inputs.rows(feature, feature.options) for feature in self.spec.features.values()])

    def evaluator(self, data: Data, splits: Sequence[Split], sharing: bool) -> Evaluator:
        return _OneByOne(self, data, splits)

    def assumed_rates(self, work: Workload) -> Rates:
        single = 1e-3 + _SECONDS_A_VALUE * work.inner_samples * sum(work.widths)
        return Rates(0.0, single, single)

    def memory_bytes(self, work: Workload) -> int:
        """Room for a few float64 copies of its input."""
        return 4 * 8 * work.samples * sum(work.widths)


class _OneByOne(Evaluator):
    def __init__(self, learner: Learner, data: Data, splits: Sequence[Split]) -> None:
        super().__init__(data, splits)
        self._learner = learner

    def predict(self, split: int, candidate: Candidate) -> Predicted:
        inputs = self.data.inputs(*self.splits[split])
        return self._learner.fit(candidate, inputs.train, self.labels(split).train).predict(inputs.test)
