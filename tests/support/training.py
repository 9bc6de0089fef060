"""Sweeps that train a tiny network of the user's on rendered faces."""

from fer_bench.results.store import Store
from support.sweeps import records, saved

MODULE = """
import os
import time

from torch import nn


class Pause(nn.Module):
    def forward(self, values):
        # A variable read through os.environ is an input, whose change would make a resumed sweep start again.
        time.sleep(float(os.environb.get(b"BATCH_SECONDS", 0)) * self.training)
        return values


def build(classes):
    body = nn.Sequential(nn.Conv2d(3, 8, 3, stride=2), nn.BatchNorm2d(8), nn.ReLU())
    return nn.Sequential(body, Pause(), nn.Flatten(), nn.Dropout(0.1), nn.Linear(8 * 11 * 11, classes))
"""
TINY = {"model": "tiny:build", "size": 24, "epochs": 8, "augmentation": 0.3}
FACES = {"synthetic": {"people": 16, "takes": 1}, "protocol": {"subject_kfold": {"folds": 2}}}
ONE_SPLIT = {"holdout": {"repeats": 1}}


def network_sweep(folder, network=(), faces=FACES, **changes):
    folder.mkdir(exist_ok=True)
    (folder / "tiny.py").write_text(MODULE)
    pipeline = {"name": "tiny", "network": TINY | dict(network)}
    return saved(folder, {"datasets": {"faces": faces}, "pipelines": [pipeline], "samplers": "grid"} | changes)


def trained_answers(folder):
    """Every probability, and every epoch but for its time."""
    return [
        (each.outcome.predictions, each.outcome.history.scores, [epoch[:3] for epoch in each.outcome.training.epochs])
        for each in records(folder)
    ]


def saved_trainings(folder):
    store = Store(folder)
    ids = store.sweep().job_ids if store.has_sweep() else ()
    return [checkpoint.training for job_id in ids for checkpoint in store.checkpoints(job_id).read()]
