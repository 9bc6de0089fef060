"""Training one network, an epoch at a time. This imports torch.

Each epoch's chance comes from the seed and its own number, so a checkpoint needs no generator's state.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fer_bench.core.arrays import Array
from fer_bench.learners.feature_input import SampleRows
from fer_bench.learners.network.augmentation import augmented
from fer_bench.learners.network.hardware import Hardware, naming_what_to_lower
from fer_bench.learners.network.lesson import Lesson, Validation
from fer_bench.learners.network.recipe import batches, learning_rate_share
from fer_bench.networks.classifier import Classifier, pictures_of
from fer_bench.networks.encoders import Weights, exactly, load_weights, packed, unpacked
from fer_bench.results.predictions import PackedArray
from fer_bench.results.training import Checkpoint, Epoch, Training

# In a checkpoint, what is not one of the current weights has one of these before its name.
_KEPT, _OPTIMISER = "kept/", "optimiser/"
_LEAST_PROBABILITY = 1e-7


class Trainer:
    def __init__(self, lesson: Lesson, threads: int, earlier: Checkpoint | None = None) -> None:
        self._lesson, self._recipe, self._hardware = lesson, lesson.recipe, Hardware.for_recipe(lesson.recipe)
        self.training = Training(
            key=lesson.key,
            planned_epochs=lesson.recipe.epochs,
            validation_faces=len(lesson.validation.faces.y) if lesson.validation else 0,
            device=str(self._hardware),
            threads=threads,
        )
        self._classes, self._targets, sizes = np.unique(lesson.train.y, return_inverse=True, return_counts=True)
        weights = sizes ** -float(lesson.recipe.class_balance)
        self._class_weights = torch.tensor(weights / np.average(weights, weights=sizes)).float()
        self._batches = batches(len(self._targets), lesson.recipe.batch_size)
        # The weights of the kept epoch, once a later one is under way.
        self._kept: Weights = {}
        with self._working(epoch=0):
            self._network = Classifier(lesson.blueprint, lesson.start.files).to(self._hardware.device)
            self._network.freeze(lesson.recipe.frozen)
            self._hardware.require_room(self._network, len(self._targets) // self._batches)
            self._optimiser = self._new_optimiser()
            if earlier:
                self._restore(earlier)

    @property
    def state_bytes(self) -> int:
        """About how large a checkpoint is: the optimiser holds two numbers for each weight that is trained."""
        return sum(each.nbytes * (3 if each.requires_grad else 1) for each in self._network.parameters())

    def run_epoch(self) -> None:
        training, started = self.training, time.process_time()
        number, validation = len(training.epochs) + 1, self._lesson.validation
        with self._working(number):
            if validation and validation.chooses_epoch and training.epochs and not self._kept:
                self._kept = {name: each.clone() for name, each in self._network.state_dict().items()}
            loss = self._pass_over_faces(number)
            probabilities = self._probabilities(validation.faces.inputs) if validation and math.isfinite(loss) else None
        if not math.isfinite(loss) or (probabilities is not None and not np.isfinite(probabilities).all()):
            reason = f"it diverged in epoch {number}. Lower learning_rate, now {self._recipe.learning_rate:.3g}."
            self.training = training.model_copy(update={"failure": reason})
            return
        epoch = Epoch(loss, None, None, time.process_time() - started)
        if validation and probabilities is not None:
            score = validation.score(self._classes[probabilities.argmax(axis=1)])
            epoch = epoch._replace(validation_loss=self._loss_of(probabilities, validation), validation_score=score)
        self.training = training = training.model_copy(update={"epochs": [*training.epochs, epoch]})
        if not (validation and validation.chooses_epoch) or _is_among_the_best(training):
            stored = None if probabilities is None else PackedArray.of(probabilities)
            self.training, self._kept = training.model_copy(update={"kept_epoch": number, "probabilities": stored}), {}

    def checkpoint(self) -> Checkpoint:
        weights = self._network.state_dict()
        if self.training.failure:
            return Checkpoint(self.training, b"")
        if self.training.is_finished:
            return Checkpoint(self.training, packed(self._kept or weights))
        weights |= {_KEPT + name: each for name, each in self._kept.items()}
        for name, parameter in self._network.named_parameters():
            moments = self._optimiser.state.get(parameter, {})
            weights |= {f"{_OPTIMISER}{name}/{key}": each for key, each in moments.items()}
        return Checkpoint(self.training, packed(weights))

    def _restore(self, earlier: Checkpoint) -> None:
        tensors, parameters = unpacked(earlier.state), dict(self._network.named_parameters())
        load_weights(self._network, {name: each for name, each in tensors.items() if "/" not in name})
        for name, tensor in tensors.items():
            if name.startswith(_KEPT):
                self._kept[name.removeprefix(_KEPT)] = tensor
            elif name.startswith(_OPTIMISER):
                _, owner, key = name.split("/")
                # The fused optimiser assumes that a weight and its moments are laid out alike in memory.
                like = parameters[owner]
                moment = tensor.to(like.device) if key == "step" else torch.empty_like(like).copy_(tensor)
                self._optimiser.state[like][key] = moment
        devices = dict.fromkeys([*earlier.training.device.split("; "), self.training.device])
        self.training = earlier.training.model_copy(
            update={"device": "; ".join(devices), "threads": self.training.threads}
        )

    def _new_optimiser(self) -> torch.optim.AdamW:
        """Biases and the scales of normalisation do not decay."""
        trained = [each for each in self._network.parameters() if each.requires_grad]
        groups = [
            {"params": [each for each in trained if each.ndim > 1], "weight_decay": self._recipe.weight_decay},
            {"params": [each for each in trained if each.ndim <= 1], "weight_decay": 0},
        ]
        return torch.optim.AdamW(groups, fused=True)

    def _pass_over_faces(self, epoch: int) -> float:
        """The mean loss."""
        recipe, device, scaler = self._recipe, self._hardware.device, self._hardware.scaler()
        order, total = torch.randperm(len(self._targets)).numpy(), torch.zeros((), device=device)
        self._network.train()
        for step, chosen in enumerate(np.array_split(order, self._batches), start=(epoch - 1) * self._batches):
            for group in self._optimiser.param_groups:
                group["lr"] = recipe.learning_rate * learning_rate_share(step, recipe.epochs * self._batches)
            pictures = augmented(self._pictures(self._lesson.train.inputs.part(chosen)), recipe.augmentation)
            targets = torch.from_numpy(self._targets[chosen])
            with self._hardware.mixed():
                scores = self._network(pictures)
            losses = functional.cross_entropy(
                scores, targets.to(device), reduction="none", label_smoothing=recipe.label_smoothing
            )
            loss = (losses * self._class_weights[targets].to(device)).mean()
            scaler.scale(loss).backward()
            scaler.step(self._optimiser)
            scaler.update()
            self._optimiser.zero_grad()
            total += loss.detach()
        return total.item() / self._batches

    def _probabilities(self, inputs: SampleRows) -> Array:
        self._network.eval()
        with torch.no_grad(), self._hardware.mixed():
            parts = inputs.parts(self._recipe.batch_size)
            return torch.cat([self._network.probabilities(self._pictures(each)) for each in parts]).cpu().numpy()

    def _pictures(self, inputs: SampleRows) -> Tensor:
        feature = self._lesson.feature
        return pictures_of(inputs.rows(feature, feature.options), self._recipe.size, self._hardware.device)

    def _loss_of(self, probabilities: Array, validation: Validation) -> float:
        of_truth = (probabilities * (validation.faces.y[:, None] == self._classes)).sum(axis=1)
        return float(-np.log(of_truth.clip(_LEAST_PROBABILITY)).mean())

    @contextmanager
    def _working(self, epoch: int) -> Iterator[None]:
        """With the epoch's own chance. A caller's generator is left as it was."""
        on_gpu = [torch.cuda.current_device()] if self._hardware.device.type == "cuda" else []
        with naming_what_to_lower(self._recipe), exactly(self.training.threads), torch.random.fork_rng(on_gpu):
            torch.manual_seed(int(np.random.SeedSequence([self._lesson.seed, epoch]).generate_state(1)[0]))
            yield


def warm_up() -> None:
    """torch imports much more for its first optimiser."""
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)]).step()


def _is_among_the_best(training: Training) -> bool:
    """Whether the last epoch is within a standard error of the best one.

    Later epochs have settled more, so a lead that may be chance is no reason to go back.
    """
    scores = [each.validation_score or 0 for each in training.epochs]
    best, validated = max(scores), training.validation_faces
    # One imagined mistake and one success keep the error above 0 for a perfect score.
    share = (best * validated + 1) / (validated + 2)
    return scores[-1] >= best - math.sqrt(share * (1 - share) / validated)
