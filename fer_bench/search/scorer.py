"""Scoring a batch of candidates: stage by stage as the pruner says, with the work shared out to any spare cores."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from fer_bench.core.masks import count_kept
from fer_bench.core.scores import CandidateScore, Failure
from fer_bench.learners.candidates import Candidate, Space, mask_name
from fer_bench.learners.evaluator import Evaluator, SpareCore
from fer_bench.metrics.scores import metric_of
from fer_bench.pruners import Pruner

# Series are measured together up to so many candidates, which bounds the predictions that are held at once.
_MOST_TOGETHER = 64


class Measure(Protocol):
    def __call__(self, evaluator: Evaluator, split: int, candidates: Sequence[Candidate]) -> list[float | Failure]:
        """How well each candidate does on the split; higher is better."""


@dataclass(frozen=True)
class LabelMetric:
    """A measure from predicted class numbers. `name` is one of `metrics.scores.METRICS`."""

    name: str

    def __call__(self, evaluator: Evaluator, split: int, candidates: Sequence[Candidate]) -> list[float | Failure]:
        predictions, (labels, truth) = evaluator.predictions(split, candidates), evaluator.labels(split)
        fitted = [each for each in predictions if not isinstance(each, Failure)]
        values = iter(metric_of(self.name, np.array(fitted), labels, truth) if fitted else ())
        return [each if isinstance(each, Failure) else next(values) for each in predictions]


class Assignment(NamedTuple):
    """One or more whole series, and the split to score them on. A score depends on nothing outside its series."""

    split: int
    candidates: list[Candidate]


class Measured(NamedTuple):
    # For each candidate of each assignment in turn.
    values: list[float | Failure]
    cpu_seconds: float


def measure_all(evaluator: Evaluator, measure: Measure, assignments: list[Assignment]) -> Measured:
    started = time.process_time()
    values = [value for assignment in _merged(assignments) for value in measure(evaluator, *assignment)]
    return Measured(values, time.process_time() - started)


def _merged(assignments: list[Assignment]) -> list[Assignment]:
    """A generation is mostly series of one candidate, and each call of a measure has a cost of its own."""
    merged: list[Assignment] = []
    for split, candidates in assignments:
        if merged and merged[-1].split == split and len(merged[-1].candidates) + len(candidates) <= _MOST_TOGETHER:
            merged[-1].candidates.extend(candidates)
        else:
            merged.append(Assignment(split, list(candidates)))
    return merged


def mean_score(by_fold: Sequence[float | None]) -> float:
    """Rounded, so that equal scores tie exactly, whatever folds they came from."""
    return float(f"{math.fsum(value or 0 for value in by_fold) / len(by_fold):.12g}")


# From a candidate's score on a split, what the pruner and the sampler are to maximise in its place.
Penalty: TypeAlias = Callable[[Candidate, float], float]


def penalty_of(space: Space) -> Penalty | None:
    """1 - fitness, if the space has a mask."""
    if (name := mask_name(space)) is None or (mask := space[name].mask) is None:
        return None
    return lambda candidate, score: 1 - mask.fitness(score, count_kept(candidate[name]))


class Scorer:
    """The evaluator's first `folds` splits are the inner folds; any others are the pruner's subsamples."""

    def __init__(
        self,
        evaluator: Evaluator,
        measure: Measure,
        folds: int,
        pruner: Pruner | None = None,
        spare_cores: Sequence[SpareCore] = (),
        penalty: Penalty | None = None,
    ) -> None:
        self._evaluator, self._measure, self._folds, self._spare_cores = evaluator, measure, folds, spare_cores
        self._pruner, self._penalty = pruner or Pruner(), penalty
        self._assigned_seconds = 0.0

    @property
    def spare_core_seconds(self) -> float:
        return self._assigned_seconds + self._evaluator.seconds_elsewhere

    def __call__(self, candidates: Sequence[Candidate]) -> list[CandidateScore]:
        so_far: list[list[float | None]] = [[] for _ in candidates]
        ended: dict[int, CandidateScore] = {}
        *early_stages, last_stage = self._pruner.stages(self._folds)
        for stage in (*early_stages, last_stage):
            running = [position for position in range(len(candidates)) if position not in ended]
            for position, split, value in self._measured(candidates, running, stage):
                if isinstance(value, float) and math.isnan(value):
                    value = Failure("the score is not a number")
                # A candidate may be too large for a subsample, and still fit the whole fold.
                if isinstance(value, Failure) and split < self._folds:
                    ended.setdefault(position, CandidateScore("failed", reason=value.reason))
                so_far[position].append(None if isinstance(value, Failure) else value)
            running = [position for position in running if position not in ended]
            if stage is not last_stage and running:
                judged = [self._penalised(candidates[position], so_far[position]) for position in running]
                for position, values, estimate in zip(running, judged, self._pruner.review(judged), strict=True):
                    if estimate is not None:
                        ended[position] = CandidateScore("stopped", estimate, tuple(values))
        return [ended.get(at) or self._complete(candidates[at], values) for at, values in enumerate(so_far)]

    def observe(self, score: CandidateScore) -> None:
        self._pruner.observe(score)

    def _penalised(self, candidate: Candidate, values: list[float | None]) -> list[float | None]:
        if self._penalty is None:
            return values
        return [None if value is None else self._penalty(candidate, value) for value in values]

    def _complete(self, candidate: Candidate, values: list[float | None]) -> CandidateScore:
        mean = mean_score(values[-self._folds :])
        if self._penalty is None:
            return CandidateScore("complete", mean, tuple(values))
        judged = tuple(self._penalised(candidate, values))
        return CandidateScore("complete", round(self._penalty(candidate, mean), 12), judged, without_penalty=mean)

    def _measured(
        self, candidates: Sequence[Candidate], running: list[int], splits: list[int]
    ) -> list[tuple[int, int, float | Failure]]:
        """Position, split and value, split by split."""
        series = [[running[at] for at in each] for each in self._evaluator.series([candidates[at] for at in running])]
        units = [(split, positions) for split in splits for positions in series]
        values = self._run([Assignment(split, [candidates[at] for at in positions]) for split, positions in units])
        places = ((position, split) for split, positions in units for position in positions)
        return [(*place, value) for place, value in zip(places, values, strict=True)]

    def _run(self, assignments: list[Assignment]) -> list[float | Failure]:
        cores = max(1, min(len(assignments), 1 + len(self._spare_cores)))
        own, *others = (
            assignments[len(assignments) * core // cores : len(assignments) * (core + 1) // cores]
            for core in range(cores)
        )
        waiting = [
            start(partial(measure_all, measure=self._measure, assignments=part))
            for start, part in zip(self._spare_cores, others, strict=False)
        ]
        values = measure_all(self._evaluator, self._measure, own).values
        for wait in waiting:
            helped = wait()
            values, self._assigned_seconds = values + helped.values, self._assigned_seconds + helped.cpu_seconds
        return values
