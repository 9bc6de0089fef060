"""A sampler's runs, and tests between samplers. A run is one seed, on every outer fold.

Runs share their folds, so their spread is the sampler's randomness. Only the test over people speaks of new data.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, TypeAlias

import numpy as np

from fer_bench.analysis.jobs import JobSummary
from fer_bench.analysis.rows import Row
from fer_bench.metrics.paired import Difference, difference, holm
from fer_bench.metrics.ranks import SignedRanks, signed_ranks

# Each run's score, by its seed.
BySeed: TypeAlias = dict[int, float]


class Spread(NamedTuple):
    mean: float
    # The sample standard deviation; None for one run.
    std: float | None
    best: float
    worst: float

    @classmethod
    def of(cls, scores: BySeed) -> "Spread":
        values = list(scores.values())
        return cls(fmean(values), float(np.std(values, ddof=1)) if len(values) > 1 else None, max(values), min(values))


@dataclass(frozen=True)
class Runs:
    # The mean over the folds of the best tuning score. Empty if a job has none.
    tuning: BySeed
    # Over the pooled outer predictions.
    accuracy: BySeed

    @classmethod
    def of(cls, row: Row) -> "Runs":
        runs = by_seed(row)
        tuning = {seed: fmean(job.tuning_score or 0 for job in jobs) for seed, jobs in runs.items()}
        accuracy = {
            seed: float(np.concatenate([job.predicted == job.tested.truth for job in jobs]).mean())
            for seed, jobs in runs.items()
        }
        return cls({} if row.tuning_score is None else tuning, accuracy)

    def __len__(self) -> int:
        return len(self.accuracy)


class AgainstFocus(NamedTuple):
    """The focus minus a rival. Each p-value is corrected for all the rivals, by Holm's method."""

    # Over runs; None if both have one run.
    tuning: SignedRanks | None
    accuracy: SignedRanks | None
    # In outer accuracy, with the uncertainty of both the test people and the runs. The interval is not corrected.
    people: Difference


def by_seed(row: Row) -> dict[int, list[JobSummary]]:
    runs = defaultdict(list)
    for job in row.jobs:
        runs[job.seed].append(job)
    return dict(sorted(runs.items()))


def against_focus(focus: Row, runs: dict[Row, Runs]) -> dict[Row, AgainstFocus]:
    """For every row of `runs` but the focus."""
    rivals = [row for row in runs if row is not focus]
    tuning = corrected_tests(runs[focus].tuning, [runs[row].tuning for row in rivals])
    accuracy = corrected_tests(runs[focus].accuracy, [runs[row].accuracy for row in rivals])
    people = [
        difference(focus.tally, row.tally, [each.accuracy.values() for each in (runs[focus], runs[row])])
        for row in rivals
    ]
    adjusted = holm(np.array([each.p_value for each in people]))
    return {
        row: AgainstFocus(tuning[at], accuracy[at], people[at]._replace(p_value=float(adjusted[at])))
        for at, row in enumerate(rivals)
    }


def corrected_tests(focus: BySeed, rivals: Sequence[BySeed]) -> list[SignedRanks | None]:
    """Wilcoxon's test against each rival, with Holm's correction. None where there are under two pairs."""
    tests = {at: signed_ranks(*np.array(pairs).T) for at, each in enumerate(rivals) if (pairs := _pairs(focus, each))}
    adjusted = dict(zip(tests, holm(np.array([test.p_value for test in tests.values()])).tolist(), strict=True))
    return [tests[at]._replace(p_value=adjusted[at]) if at in tests else None for at in range(len(rivals))]


def _pairs(first: BySeed, second: BySeed) -> list[tuple[float, float]]:
    """Runs of one seed start from the same points, so they go together. Other seeds pair up in order.

    A single run, such as a grid's, is a fixed value that each of the other's runs is set against.
    """
    if max(len(first), len(second)) < 2:
        return []
    if min(len(first), len(second)) == 1:
        return [(one, other) for one in first.values() for other in second.values()]
    shared = [(first[seed], second[seed]) for seed in first if seed in second]
    own, others = ([score for seed, score in a.items() if seed not in b] for a, b in ((first, second), (second, first)))
    return shared + list(zip(own, others, strict=False))
