"""Stopping poor candidates early, in the same way for every sampler.

A batch of candidates is scored in stages, each on some splits. After each stage but the last, the pruner says who
stops. It learns from finished scores alone, so a search that resumes from its journal prunes as it would have.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction
from fer_bench.core.scores import CandidateScore
from fer_bench.core.traits import PrunerTraits

# A candidate's scores on the splits of the stages so far.
SoFar: TypeAlias = Sequence[float | None]


class Pruner:
    """Every candidate is scored on every fold."""

    # The best complete candidate so far.
    leader: CandidateScore | None = None
    # How many candidates it likes to judge together, where the sampler leaves a choice.
    field_size = 1

    def subsamples(self, labels: Array) -> list[Array]:
        """Parts of the first fold's training `labels` to score on first. Their splits are numbered after the folds."""
        return []

    def stages(self, folds: int) -> list[list[int]]:
        """The split numbers of each stage of the next batch."""
        return [list(range(folds))]

    def review(self, running: Sequence[SoFar]) -> list[float | None]:
        """For each candidate that stops here, an estimate of its final score; None for one that goes on."""
        return [None] * len(running)

    def observe(self, score: CandidateScore) -> None:
        if score.state == "complete" and (self.leader is None or (score.value or 0) > (self.leader.value or 0)):
            self.leader = score


@PrunerTraits(work_share=0.8)
class FoldPruner(Pruner):
    """Stops a candidate that trails the best by `margin` after one fold, or by less after more."""

    def __init__(self, margin: Fraction = 0.04) -> None:
        self.margin = margin

    def stages(self, folds: int) -> list[list[int]]:
        return [[fold] for fold in range(folds)] if self.leader else super().stages(folds)

    def review(self, running: Sequence[SoFar]) -> list[float | None]:
        return [self._estimate(np.array(scores, float)) for scores in running]

    def _estimate(self, scores: Array) -> float | None:
        best = np.array(self.leader.splits if self.leader else scores, float)
        deficit = fmean(best[: len(scores)]) - fmean(scores)
        return fmean(best) - deficit if deficit > self.margin / len(scores) ** 0.5 else None


@PrunerTraits(work_share=0.3)
class HalvingPruner(Pruner):
    """Races candidates on growing subsamples; the best of all so far go on (after Li et al., 2020).

    Each subsample has `factor` times the images of the one before, and none has fewer than `least_images`.
    On average 1 in `factor` goes on. The first round is cheap and misjudges most, so more pass it, and fewer the last.
    """

    # In a small field the first to come have no rivals, and go all the way.
    field_size = 256

    def __init__(
        self,
        factor: Annotated[int, Field(ge=2, le=16)] = 4,
        rounds: Annotated[int, Field(ge=1, le=8)] = 2,
        least_images: Count = 50,
    ) -> None:
        self.factor, self.rounds, self.least_images = factor, rounds, least_images
        # For each subsample, the scores of the candidates of earlier batches.
        self._earlier: list[list[float]] = []

    def subsamples(self, labels: Array) -> list[Array]:
        order = _in_proportion(labels)
        sizes = [len(labels) // self.factor**power for power in range(self.rounds, 0, -1)]
        splits = [np.sort(order[:size]) for size in sizes if size >= self.least_images]
        self._earlier = self._earlier or [[] for _ in splits]
        return splits

    def stages(self, folds: int) -> list[list[int]]:
        return [*([folds + number] for number in range(len(self._earlier))), list(range(folds))]

    def review(self, running: Sequence[SoFar]) -> list[float | None]:
        latest, earlier = [scores[-1] for scores in running], self._earlier[len(running[0]) - 1]
        field = sorted((*earlier, *(score for score in latest if score is not None)), reverse=True)
        places, estimates = math.ceil(len(field) / self._cut(len(running[0]) - 1)), list[float | None]()
        for position, score in enumerate(latest):
            # Of equal scores the first proposed goes on, or a flat surface would stop nobody.
            if (
                score is None
                or sum(each > score for each in field) + [*earlier, *latest[:position]].count(score) < places
            ):
                estimates.append(None)
            else:
                estimates.append(score + (self.leader.value or 0) - field[0] if self.leader else score)
        return estimates

    def _cut(self, round_number: int) -> float:
        first, last = round_number == 0, round_number == len(self._earlier) - 1
        return self.factor ** (1 + (last - first) / 2)

    def observe(self, score: CandidateScore) -> None:
        super().observe(score)
        for earlier, value in zip(self._earlier, score.splits, strict=False):
            if value is not None:
                earlier.append(value)


def _in_proportion(labels: Array) -> Array:
    """A shuffled order, any start of which holds the classes in their proportions."""
    generator, progress = np.random.default_rng(0), np.empty(len(labels))
    for label in np.unique(labels):
        members = generator.permutation(np.flatnonzero(labels == label))
        progress[members] = np.arange(len(members)) / len(members)
    return np.argsort(progress, kind="stable")
