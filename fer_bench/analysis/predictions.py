"""Predictions on outer test folds, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import METRICS, Estimate, Jackknife, Tally, estimates
from fer_bench.results.schema import Tested


@dataclass(frozen=True)
class Scores:
    accuracy: Estimate
    balanced_accuracy: Estimate
    macro_f1: Estimate
    # The accuracy of always naming the commonest class.
    chance: float
    tested_images: int
    # How many predictions are of images with a copy in training, and the accuracy of the others if there are any.
    seen_in_training: int
    accuracy_unseen: Estimate | None

    def of(self, metric: str) -> Estimate:
        return getattr(self, metric)

    def values(self) -> dict[str, float | None]:
        return {
            **interval_values("accuracy", self.accuracy),
            **interval_values("balanced_accuracy", self.balanced_accuracy),
            **interval_values("macro_f1", self.macro_f1),
            "chance": self.chance,
            "tested_images": self.tested_images,
            "seen_in_training": self.seen_in_training,
            **interval_values("accuracy_unseen", self.accuracy_unseen),
        }


def interval_values(name: str, estimate: Sequence[float | None] | None) -> dict[str, float | None]:
    """A value and the ends of its interval, under `name`, `name`_low and `name`_high."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate[:3] if estimate else (None,) * 3, strict=True))


@dataclass(frozen=True, eq=False)
class Predictions:
    """Those of one or more jobs, end to end. Each array has an entry per prediction."""

    folds: Sequence[Tested]
    # Class numbers, for each fold.
    by_fold: Sequence[Array]

    @property
    def classes(self) -> list[str]:
        return self.folds[0].classes

    @cached_property
    def predicted(self) -> Array:
        return np.concatenate(self.by_fold).astype(int)

    @cached_property
    def truth(self) -> Array:
        return np.concatenate([fold.truth for fold in self.folds])

    @cached_property
    def groups(self) -> Array:
        return np.concatenate([fold.groups for fold in self.folds])

    @cached_property
    def positions(self) -> Array:
        return np.concatenate([fold.positions for fold in self.folds])

    @cached_property
    def seen_in_training(self) -> Array:
        return np.concatenate([np.isin(np.arange(len(fold.truth)), fold.seen_in_training) for fold in self.folds])

    def jackknives(self) -> dict[str, Jackknife]:
        """By metric."""
        tally = Tally.of(self.truth, self.predicted, self.groups)
        return {metric: tally.jackknife(metric) for metric in METRICS}

    def influences(self, metric: str) -> list[Array]:
        """For each fold, what each of its groups adds to the pooled score."""
        members = [np.unique(fold.groups, return_inverse=True)[1] for fold in self.folds]
        starts = np.cumsum([0, *(each.max() + 1 for each in members)])
        apart = np.concatenate([each + start for each, start in zip(members, starts, strict=False)])
        value, left_out, _ = Tally.of(self.truth, self.predicted, apart).jackknife(metric)
        return np.split(value - left_out, starts[1:-1])

    def scores(self, variance_factor: float = 1.0) -> Scores:
        unseen = ~self.seen_in_training
        overall = self._estimates(np.ones_like(unseen), variance_factor)
        without_copies = overall if unseen.all() else self._estimates(unseen, variance_factor) if unseen.any() else {}
        return Scores(
            **overall,
            chance=float(np.bincount(self.truth).max() / len(self.truth)),
            tested_images=len(np.unique(self.positions)),
            seen_in_training=int(self.seen_in_training.sum()),
            accuracy_unseen=without_copies.get("accuracy"),
        )

    def _estimates(self, kept: Array, variance_factor: float) -> dict[str, Estimate]:
        images = len(np.unique(self.positions[kept]))
        return estimates(self.truth[kept], self.predicted[kept], self.groups[kept], images, variance_factor)
