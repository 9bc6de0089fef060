"""Training a network: an epoch against a plain PyTorch loop, and a race by epochs against none."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness import Data, Race, closeness, require
from fer_bench.config.spec import load_spec
from fer_bench.core.progress import untracked
from fer_bench.learners.inputs import whole_tables
from fer_bench.planning.plan import make_plan
from fer_bench.search.training_run import TrainingRun

_EPOCH_IMAGES, _RACE_IMAGES, _TINY_IMAGES = 700, 5000, 84
_CANDIDATES = {"learning_rate": [1e-4, 1e-3, 3e-3, 3e-2], "augmentation": [0.5, 2], "epochs": 16, "size": 32}
_TINY_CANDIDATES = {"learning_rate": [1e-4, 1e-3, 3e-3], "epochs": 3, "size": 32}


def network_epoch(data: Data) -> Iterator[Race]:
    """The second epoch of each, with its validation. Both start from faces that are decoded already."""
    images, smaller = data.size((_EPOCH_IMAGES, {}), tiny=(_TINY_IMAGES, {"size": 32}))
    for is_mixed in data.size([True, False], tiny=[True]):
        run = _run(data, images, {"resnet18": {"epochs": 2, "mixed_precision": is_mixed, **smaller}})
        training = run.evaluator().training(0, {})
        if is_mixed:
            peer_seconds, peer_loss = _plain_epoch(run)
        ours = training.epochs[-1]
        most = data.size(1.1, tiny=1.5) * peer_loss
        require(ours.loss < most, f"the loss is {ours.loss:.2f}, and the plain loop's {peer_loss:.2f}")
        work = f"An epoch of `resnet18` on {len(run.evaluator().splits[0][0])} faces ({training.device})"
        check = f"loss {ours.loss:.2f} against {peer_loss:.2f}"
        yield Race(work, "a plain loop with a `DataLoader`", ours.cpu_seconds, peer_seconds, 1.3, check)


def network_halving(data: Data) -> Iterator[Race]:
    """Only the searches run, so the test images are never predicted."""
    found = []
    images, candidates = data.size((_RACE_IMAGES, _CANDIDATES), tiny=(_TINY_IMAGES, _TINY_CANDIDATES))
    for pruner in ("halving", "none"):
        run = _run(data, images, {"small_cnn": candidates}, pruner=pruner)
        *_, last = run.search()
        found.append((last.clock.cpu_seconds, max(filter(None, run.history.scores))))
    (seconds, score), (peer_seconds, peer_score) = found
    most = data.size(0.01, tiny=0.3)
    check = closeness(np.array(score), np.array(peer_score), most, f"validation scores ({peer_score:.1%})")
    work = f"8 settings of `small_cnn` on {len(run.evaluator().splits[0][0]):,} faces, with `pruner: halving`"
    yield Race(work, "no pruner", seconds, peer_seconds, 2.5, check)


def _run(data: Data, images: int, pipeline: dict[str, Any], **keys: Any) -> TrainingRun:
    protocol = data.one_split("rafdb")
    sweep = {"datasets": {"faces": data.keys(images, "rafdb")}, "protocol": protocol, "pipelines": [pipeline]}
    plan = make_plan(load_spec(sweep | {"samplers": "grid"} | keys, {})[0], untracked)
    (job,), (faces,) = plan.jobs, plan.faces.values()
    tables = whole_tables(job.pipeline, plan.extractors[job.dataset], faces)
    return TrainingRun(job, tables, faces.class_numbers, plan.fold(job))


def _plain_epoch(run: TrainingRun) -> tuple[float, float]:
    """Its time and its loss: the same network, frozen stage and augmentation, as a tutorial would train them."""
    import torch
    from torch.utils.data import DataLoader, Dataset

    from fer_bench.learners.network.augmentation import augmented
    from fer_bench.networks.classifier import Classifier, pictures_of
    from fer_bench.networks.encoders import exactly

    learner, (feature,) = run.learner, run.job.pipeline.features.values()
    train, validation = run.evaluator().splits[0]
    recipe = learner.recipe({}, len(train))

    class Faces(Dataset):
        def __init__(self, samples: Any, strength: float) -> None:
            self.rows, self.y = run.inputs(samples).rows(feature, feature.options), run.data.labels(samples)
            self.strength = strength

        def __len__(self) -> int:
            return len(self.y)

        def __getitem__(self, at: int) -> Any:
            picture = pictures_of(self.rows[at : at + 1], recipe.size, torch.device("cpu"))
            return augmented(picture, self.strength)[0].contiguous(), self.y[at]

    torch.manual_seed(0)
    network = Classifier(learner.start.blueprint_for(recipe, np.unique(run.data.labels(train))), learner.start.files)
    network.freeze(recipe.frozen)
    network.lay_out(torch.contiguous_format)
    optimiser = torch.optim.AdamW([each for each in network.parameters() if each.requires_grad], weight_decay=0.05)
    batches = DataLoader(Faces(train, recipe.augmentation), recipe.batch_size, shuffle=True)
    held_out = DataLoader(Faces(validation, 0), recipe.batch_size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, 2 * len(batches))
    with exactly():
        for _ in range(2):
            started, losses = time.process_time(), []
            network.train()
            for pictures, y in batches:
                loss = torch.nn.functional.cross_entropy(network(pictures), y, label_smoothing=recipe.label_smoothing)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                losses.append(loss.item())
            network.eval()
            with torch.no_grad():
                for pictures, _ in held_out:
                    network.probabilities(pictures)
    return time.process_time() - started, float(np.mean(losses))
