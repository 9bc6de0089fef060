"""A trained network as a pipeline's learner."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.environment import environment_with
from fer_bench.core.threads import PATIENT_THREADS
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.evaluator import Data, Evaluator, Sides, Split
from fer_bench.learners.feature_input import FeatureInput, SampleRows
from fer_bench.learners.interface import Fitted, Rates, Workload
from fer_bench.learners.keyed import KeyedLearner
from fer_bench.learners.network import recipe
from fer_bench.learners.network.evaluator import NetworkEvaluator, Workshop
from fer_bench.learners.network.lesson import Labelled, Lesson, Validation
from fer_bench.learners.network.recipe import CONVOLUTIONAL, FROM_SCRATCH, SMALL_CNN, Recipe
from fer_bench.learners.network.shelf import Shelf
from fer_bench.learners.network.start import Start, start_of
from fer_bench.metrics.scores import metric_of
from fer_bench.networks.files import can_use_a_gpu

# Guesses, after a ResNet-18 and the small CNN on one core: the CPU seconds and the bytes that a pixel of a batch takes.
_SECONDS_A_PIXEL, _BYTES_A_PIXEL = 1e-6, 700
# torch itself; and the weights, with their gradients, their moments and a checkpoint's copies.
_TORCH_BYTES, _PRETRAINED_BYTES = 500 * 2**20, 600 * 2**20


class NetworkLearner(KeyedLearner):
    options = staticmethod(recipe.options)
    default_features = ()
    is_costly = True
    libraries = ("torch", "transformers", "timm")

    @cached_property
    def start(self) -> Start:
        """A worker, which may not have the files, is given it."""
        return start_of(self.spec.learner.options, self._module)

    @property
    def gpus(self) -> float:
        wanted = self.spec.learner.options["gpu"]
        return float(can_use_a_gpu() if wanted is None else wanted)

    @property
    def notes(self) -> list[str]:
        return [files.training_data(self.spec.learner.options["model"])] if (files := self.start.files) else []

    @property
    def exports(self) -> list[Path]:
        return [files.export.path] if (files := self.start.files) and files.export else []

    def recipe(self, candidate: Candidate, samples: int) -> Recipe:
        return Recipe.of(self.settings(candidate), self.start.habits, samples)

    def fit(self, candidate: Candidate, inputs: FeatureInput, y: Array) -> Fitted:
        """With no validation faces, so the last epoch is kept."""
        assert isinstance(inputs, SampleRows)
        data = Data(lambda train, test: Sides(inputs, None), lambda side: y)
        return self.trainings(data, [(inputs.samples, inputs.samples[:0])]).fitted(0, candidate)

    def evaluator(self, data: Data, splits: Sequence[Split], sharing: bool) -> Evaluator:
        return self.trainings(data, splits)

    def trainings(
        self,
        data: Data,
        splits: Sequence[Split],
        shares: Sequence[float] = (),
        metric: str = "accuracy",
        chooses_epoch: bool = False,
        workshop: Workshop | None = None,
    ) -> NetworkEvaluator:
        """A split's test side validates. See `NetworkEvaluator` for `shares`."""
        (feature,) = self.spec.features.values()
        digests = [fingerprint(train.faces, train.variant_numbers, test.faces) for train, test in splits]

        def lesson(split: int, candidate: Candidate) -> Lesson:
            (train, test), inputs = splits[split], data.inputs(*splits[split])
            labels, found, validation = data.labels(train), self.recipe(candidate, len(train)), None
            if len(test):
                truth = data.labels(test)
                validation = Validation(Labelled(inputs.test, truth), _scoring(metric, labels, truth), chooses_epoch)
            key = fingerprint(digests[split], found, chooses_epoch)
            return Lesson(key, found, self.start, feature, Labelled(inputs.train, labels), validation, self.seed)

        return NetworkEvaluator(data, splits, shares or [1] * len(splits), lesson, workshop or Workshop(Shelf()))

    def warm_up(self) -> None:
        with environment_with(PATIENT_THREADS):
            from fer_bench.learners.network import trainer

        trainer.warm_up()

    def assumed_rates(self, work: Workload) -> Rates:
        usual = self._guess(work, lambda values: values.at(0.5))
        seconds = _SECONDS_A_PIXEL * usual.size**2 * work.inner_samples * usual.epochs
        return Rates(0.0, seconds, seconds)

    def memory_bytes(self, work: Workload) -> int:
        most = self._guess(work, lambda values: max(values.extremes, key=lambda each: each or 0))
        pixels = min(most.batch_size, work.samples) * most.size**2
        return _TORCH_BYTES + _BYTES_A_PIXEL * pixels + (0 if self._is_from_scratch else _PRETRAINED_BYTES)

    @property
    def _module(self) -> str | None:
        return self.spec.module.name if self.spec.module else None

    @property
    def _is_from_scratch(self) -> bool:
        return self.spec.learner.options["model"] in (SMALL_CNN, self._module)

    def _guess(self, work: Workload, pick: Callable[[Any], Any]) -> Recipe:
        """Made for every job of a sweep, so it opens no file."""
        settings = self.settings({name: pick(values) for name, values in self.space.items()})
        return Recipe.of(settings, FROM_SCRATCH if self._is_from_scratch else CONVOLUTIONAL, work.inner_samples)


def _scoring(metric: str, labels: Array, truth: Array) -> Callable[[Array], float]:
    return lambda predicted: metric_of(metric, predicted[None], labels, truth)[0]
