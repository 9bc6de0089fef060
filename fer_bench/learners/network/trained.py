"""A network that has been trained, in a job or in a model's file."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.jobs import Feature
from fer_bench.learners.feature_input import FeatureInput
from fer_bench.learners.predicted import ClassScores, Predicted
from fer_bench.networks.blueprint import Blueprint

if TYPE_CHECKING:
    from fer_bench.networks.classifier import Classifier

# The pixels in one pass, which bounds its memory.
_BATCH_PIXELS = 32 * 112**2


@dataclass(frozen=True)
class TrainedNetwork:
    """It predicts in float32 however it was trained, so that machines agree."""

    blueprint: Blueprint
    # In safetensors' format.
    weights: bytes
    # The `colour_pixels` that it reads.
    feature: Feature
    may_use_gpu: bool = False
    threads: int = 1

    def predict(self, inputs: FeatureInput) -> Predicted:
        import torch

        from fer_bench.networks.classifier import pictures_of
        from fer_bench.networks.encoders import exactly

        network, side, found = self._network, self.blueprint.side, []
        count = max(1, _BATCH_PIXELS // side**2)
        with exactly(self.threads), torch.no_grad():
            for part in inputs.parts(count):
                pictures = pictures_of(part.rows(self.feature, self.feature.options), side, network.mean.device)
                found += [network.probabilities(each).cpu().numpy() for each in pictures.split(count)]
        if not np.isfinite(probabilities := np.concatenate(found)).all():
            raise ValueError("the network gives NaN or infinity, so its training diverged. Lower learning_rate.")
        return predicted_from(probabilities, self.blueprint)

    @cached_property
    def _network(self) -> "Classifier":
        import torch

        from fer_bench.networks.classifier import Classifier
        from fer_bench.networks.encoders import exactly, load_weights, unpacked

        with exactly(), torch.random.fork_rng([]):
            network = Classifier(self.blueprint)
            load_weights(network, unpacked(self.weights))
        return network.eval().to("cuda" if self.may_use_gpu and torch.cuda.is_available() else "cpu")


def predicted_from(probabilities: Array, blueprint: Blueprint) -> Predicted:
    classes = np.array(blueprint.classes)[probabilities.argmax(axis=1)]
    return Predicted(classes, lambda: ClassScores(probabilities.astype(float), "probability"))
