"""A sampler's runs, and tests between samplers. A run is one seed, on every outer fold.

Runs share their folds, so their spread is the sampler's randomness. Only the test over people speaks of new data.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import NamedTuple, TypeAlias

import numpy as np

from fer_bench.analysis.jobs import JobSummary, pooled
from fer_bench.analysis.rows import Row
from fer_bench.metrics.paired import Difference, Noise, difference, holm
from fer_bench.metrics.ranks import SignedRanks, signed_ranks

# The measure of how well a run searched: the mean over the folds of its best tuning score.
# The other measures are metrics, over its pooled outer predictions.
TUNING = "tuning"
# With a mask, the mean of its best fitness takes that part. It alone is better when it is lower.
FITNESS = "fitness"

# Each run's score, by its seed.
BySeed: TypeAlias = dict[int, float]


class Spread(NamedTuple):
    mean: float
    # The sample standard deviation; None for one run.
    std: float | None
    best: float
    worst: float

    @classmethod
    def of(cls, scores: BySeed, low_is_good: bool = False) -> "Spread":
        values = sorted(map(float, scores.values()), reverse=not low_is_good)
        # NumPy's standard deviation of errors near 1e-200 is 0, because their squares are.
        return cls(fmean(values), stdev(values) if len(values) > 1 else None, values[0], values[-1])


@dataclass(frozen=True, eq=False)
class Runs:
    """The runs of a complete row. Seeds that gave the very same search count as one run, under the first of them."""

    row: Row

    @cached_property
    def jobs(self) -> dict[int, list[JobSummary]]:
        by_seed = defaultdict(list)
        for job in sorted(self.row.jobs, key=lambda job: (job.seed, job.fold)):
            by_seed[job.seed].append(job)
        alike: dict[tuple[object, ...], list[JobSummary]] = defaultdict(list)
        for jobs in by_seed.values():
            # Where the sampler has no choice, runs can still differ by the seed of their models.
            course = tuple(self.row.searches[job.id] if self.is_random else job.predicted.tobytes() for job in jobs)
            alike[course] += jobs
        return {jobs[0].seed: jobs for jobs in alike.values()}

    @cached_property
    def scores(self) -> dict[str, BySeed]:
        """By measure. There are no tuning scores if a job has none."""
        found: dict[str, BySeed] = {
            measure: {} for measure in dict.fromkeys((self.searched_by, TUNING, self.row.metric, "accuracy"))
        }
        for seed, jobs in self.jobs.items():
            outer = pooled(jobs, self.row.plan).point_scores()
            for metric in found.keys() & outer:
                found[metric][seed] = outer[metric]
            if self.row.tuning_score is not None:
                found[TUNING][seed] = fmean(job.tuning_score or 0 for job in jobs)
                if FITNESS in found:
                    found[FITNESS][seed] = fmean(job.mask.fitness or 0 for job in jobs if job.mask)
        return found

    def merits(self, measure: str) -> BySeed:
        """The scores, with their sign turned if lower ones are better."""
        return {seed: -score if measure == FITNESS else score for seed, score in self.scores[measure].items()}

    @property
    def searched_by(self) -> str:
        """The measure of how well a run searched."""
        return FITNESS if self.row.jobs[0].mask else TUNING

    @property
    def is_random(self) -> bool:
        """Whether a run is one draw of many that the sampler could give. A grid's is the only one."""
        return bool(self.row.spent.proposals) and not self.row.plan.is_exhaustive

    @property
    def seeds(self) -> int:
        return len({job.seed for job in self.row.jobs})

    def __len__(self) -> int:
        return len(self.jobs)


class AgainstFocus(NamedTuple):
    """The focus minus a rival. Each p-value is corrected for all the rivals, by Holm's method."""

    # By measure; None where the runs are too few to test.
    over_runs: dict[str, SignedRanks | None]
    # In the sweep's metric, with the uncertainty of both the test people and the runs. The interval is not corrected.
    people: Difference


def against_focus(focus: Runs, rivals: list[Runs]) -> list[AgainstFocus]:
    tests = {measure: corrected_tests([_pairs(focus, rival, measure) for rival in rivals]) for measure in focus.scores}
    people = [lead_on_new_people(focus, rival) for rival in rivals]
    adjusted = holm(np.array([each.p_value for each in people])).tolist()
    return [
        AgainstFocus({measure: found[at] for measure, found in tests.items()}, lead._replace(p_value=adjusted[at]))
        for at, lead in enumerate(people)
    ]


def lead_on_new_people(first: Runs, second: Runs) -> Difference:
    """In the sweep's metric. The spread of the runs counts too, so that one unlucky run is not taken for a lead."""
    metric, noises = first.row.metric, []
    for own, other in ((first, second), (second, first)):
        if len(own) > 1:
            noises.append(noise := Noise.of_mean(list(own.scores[metric].values())))
            if len(other) == 1 and other.is_random:
                # One draw says nothing of its own spread, which is taken to be its rival's.
                noises.append(Noise(noise.variance * len(own), noise.freedom))
    return difference(first.row.jackknives[metric], second.row.jackknives[metric], noises)


def corrected_tests(
    by_rival: Sequence[Sequence[tuple[float, float]]], is_exact: bool = False
) -> list[SignedRanks | None]:
    """Wilcoxon's test of each rival's pairs of scores, with Holm's correction. None for under two pairs."""
    paired = {at: np.array(pairs) for at, pairs in enumerate(by_rival) if len(pairs) > 1}
    tests = {at: signed_ranks(pairs[:, 0], pairs[:, 1], is_exact) for at, pairs in paired.items()}
    adjusted = dict(zip(tests, holm(np.array([test.p_value for test in tests.values()])).tolist(), strict=True))
    return [tests[at]._replace(p_value=adjusted[at]) if at in tests else None for at in range(len(by_rival))]


def _pairs(focus: Runs, rival: Runs, measure: str) -> list[tuple[float, float]]:
    """Runs of one seed start from the same points, so they go together. Other seeds pair up in order.

    A grid's single run is a fixed value that each of the other's runs is set against. A single draw is not.
    """
    first, second = focus.merits(measure), rival.merits(measure)
    if any(len(runs) == 1 and not runs.is_random for runs in (focus, rival)):
        return [(one, other) for one in first.values() for other in second.values()]
    shared = [(first[seed], second[seed]) for seed in first if seed in second]
    own, others = ([score for seed, score in a.items() if seed not in b] for a, b in ((first, second), (second, first)))
    return shared + list(zip(own, others, strict=False))
