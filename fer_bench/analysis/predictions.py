"""Predictions on outer test folds, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import METRICS, Estimate, Jackknife, Tally, estimates, point_scores
from fer_bench.results.schema import TestedFaces


@dataclass(frozen=True)
class PooledScores:
    accuracy: Estimate
    balanced_accuracy: Estimate
    macro_f1: Estimate
    # The accuracy of always naming the commonest class.
    chance: float
    tested_images: int
    # How many predictions are of images with a copy in training or, across two sets, of a person in training.
    seen_in_training: int
    # By metric, without those. Empty if no others are left.
    unseen: dict[str, Estimate]
    # Whether that score is the one that counts.
    leads_with_unseen: bool

    def of(self, metric: str) -> Estimate:
        """The score that counts."""
        return self.unseen[metric] if self.leads_with_unseen else getattr(self, metric)

    def name_of(self, metric: str) -> str:
        """Its name among `values`."""
        return f"{metric}_unseen" if self.leads_with_unseen else metric

    def values(self) -> dict[str, float | None]:
        counts = {name: getattr(self, name) for name in ("chance", "tested_images", "seen_in_training")}
        overall = {metric: getattr(self, metric) for metric in METRICS}
        return score_values(overall) | counts | score_values(self.unseen, "_unseen")


def score_values(scores: dict[str, Estimate], ending: str = "") -> dict[str, float | None]:
    """Every metric with its interval; None for those that `scores` lacks."""
    by_metric = (interval_values(metric + ending, scores.get(metric)) for metric in METRICS)
    return {name: value for values in by_metric for name, value in values.items()}


def interval_values(name: str, estimate: Sequence[float | None] | None) -> dict[str, float | None]:
    """A value and the ends of its interval, under `name`, `name`_low and `name`_high."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate[:3] if estimate else (None,) * 3, strict=True))


@dataclass(frozen=True, eq=False)
class PooledPredictions:
    """Those of one or more jobs, end to end. Each array has an entry per prediction."""

    folds: Sequence[TestedFaces]
    # Class numbers, for each fold.
    by_fold: Sequence[Array]
    # Whether they are of another set than the training one. Whatever the two share is then no test.
    are_of_another_set: bool = False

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

    @cached_property
    def counted(self) -> Array:
        """Which of them the leading score is of."""
        unseen = ~self.seen_in_training
        return unseen if self.are_of_another_set and unseen.any() else np.ones_like(unseen)

    def point_scores(self) -> dict[str, float]:
        return point_scores(self.truth[self.counted], self.predicted[self.counted])

    def jackknives(self) -> dict[str, Jackknife]:
        """By metric."""
        return {metric: self.jackknife(metric) for metric in METRICS}

    def jackknife(self, metric: str) -> Jackknife:
        return self._counted_tally.jackknife(metric)

    @cached_property
    def _counted_tally(self) -> Tally:
        return Tally.of(self.truth[self.counted], self.predicted[self.counted], self.groups[self.counted])

    def influences(self, metric: str) -> list[Array]:
        """For each fold, what each of its groups adds to the pooled score."""
        members = [np.unique(fold.groups, return_inverse=True)[1] for fold in self.folds]
        starts = np.cumsum([0, *(each.max() + 1 for each in members)])
        apart = np.concatenate([each + start for each, start in zip(members, starts, strict=False)])
        value, left_out, _ = Tally.of(self.truth, self.predicted, apart).jackknife(metric)
        return np.split(value - left_out, starts[1:-1])

    def scores(self, variance_factor: float = 1.0) -> PooledScores:
        unseen = ~self.seen_in_training
        overall = self._estimates(np.ones_like(unseen), variance_factor)
        without_copies = overall if unseen.all() else self._estimates(unseen, variance_factor) if unseen.any() else {}
        return PooledScores(
            **overall,
            chance=float(np.bincount(self.truth).max() / len(self.truth)),
            tested_images=len(np.unique(self.positions)),
            seen_in_training=int(self.seen_in_training.sum()),
            unseen=without_copies,
            leads_with_unseen=not self.counted.all(),
        )

    def _estimates(self, kept: Array, variance_factor: float) -> dict[str, Estimate]:
        images = len(np.unique(self.positions[kept]))
        return estimates(self.truth[kept], self.predicted[kept], self.groups[kept], images, variance_factor)
