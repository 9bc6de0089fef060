"""Stopping poor candidates early, in the same way for every sampler.

A batch of candidates is scored in stages, each on some splits. After each stage but the last, the pruner says who
stops. It learns from finished scores alone, so a search that resumes from its journal prunes as it would have.
"""

import math
import operator
import reprlib
from collections.abc import Sequence
from numbers import Integral, Real
from statistics import fmean
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.parameters import Count, Fraction
from fer_bench.core.plugins import users_code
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

    def rungs(self) -> list[float]:
        """For a network, in place of the subsamples: the shares of its epochs after which it is scored first."""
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
    """Races candidates on growing subsamples, or networks by epochs; the best so far go on (after Li et al., 2020).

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
        self._is_by_epochs = False

    def subsamples(self, labels: Array) -> list[Array]:
        order = _in_proportion(labels)
        sizes = [len(labels) // self.factor**power for power in range(self.rounds, 0, -1)]
        splits = [np.sort(order[:size]) for size in sizes if size >= self.least_images]
        self._earlier = self._earlier or [[] for _ in splits]
        return splits

    def rungs(self) -> list[float]:
        self._is_by_epochs = True
        self._earlier = self._earlier or [[] for _ in range(self.rounds)]
        return [self.factor**-power for power in range(self.rounds, 0, -1)]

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
        if self._is_by_epochs:
            # A high rate or strong augmentation trails until its schedule winds down, so every round is mild.
            return self.factor**0.5
        first, last = round_number == 0, round_number == len(self._earlier) - 1
        return self.factor ** (1 + (last - first) / 2)

    def observe(self, score: CandidateScore) -> None:
        super().observe(score)
        for earlier, value in zip(self._earlier, score.splits, strict=False):
            if value is not None:
                earlier.append(value)


class OwnPruner(Pruner):
    """The user's pruner, held to the contract on which a candidate's score rests."""

    def __init__(self, name: str, made: object) -> None:
        if not isinstance(made, Pruner):
            raise InputError(f"{name} is no pruner: it must be a subclass of fer_bench.extending.Pruner.")
        if type(made).stages is Pruner.stages and type(made).review is not Pruner.review:
            raise InputError(f"{name} needs `stages` too, since `review` is called only between two stages.")
        if not isinstance(made.field_size, Integral) or made.field_size < 1:
            raise InputError(f"{name}: field_size is {made.field_size!r}, and must be a whole number above 0.")
        self._name: str = name
        self._made: Pruner = made
        self._subsamples: int = 0
        self.field_size = made.field_size

    def subsamples(self, labels: Array) -> list[Array]:
        with users_code():
            parts = [np.array(each) for each in self._made.subsamples(labels.copy())]
        for part in parts:
            if part.ndim != 1 or part.dtype.kind not in "iu" or not np.isin(part, np.arange(len(labels))).all():
                raise InputError(f"{self._name}: each subsample must be positions from 0 to {len(labels) - 1}.")
        self._subsamples = len(parts)
        return parts

    def stages(self, folds: int) -> list[list[int]]:
        with users_code():
            stages = [[operator.index(split) for split in stage] for stage in self._made.stages(folds)]
        splits = [split for stage in stages for split in stage]
        if splits[-folds:] != list(range(folds)) or not set(splits[:-folds]) <= {
            *range(folds, folds + self._subsamples)
        }:
            raise InputError(
                f"{self._name}: its stages are {stages}. After any of its {self._subsamples} subsamples, they must "
                f"have each of the folds 0 to {folds - 1} once, in order."
            )
        return [stage for stage in stages if stage]

    def review(self, running: Sequence[SoFar]) -> list[float | None]:
        with users_code():
            estimates = list(self._made.review([list(scores) for scores in running]))
        if len(estimates) != len(running) or not all(each is None or _is_score(each) for each in estimates):
            raise InputError(
                f"{self._name}: review gave {reprlib.repr(estimates)}. For each of the {len(running)} candidates it "
                "must give an estimate of its score if it stops, or else None."
            )
        return [None if each is None else float(each) for each in estimates]

    def observe(self, score: CandidateScore) -> None:
        with users_code():
            self._made.observe(score)


def _is_score(value: object) -> bool:
    """True and False are none: they would all stop."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _in_proportion(labels: Array) -> Array:
    """A shuffled order, any start of which holds the classes in their proportions."""
    generator, progress = np.random.default_rng(0), np.empty(len(labels))
    for label in np.unique(labels):
        members = generator.permutation(np.flatnonzero(labels == label))
        progress[members] = np.arange(len(members)) / len(members)
    return np.argsort(progress, kind="stable")
