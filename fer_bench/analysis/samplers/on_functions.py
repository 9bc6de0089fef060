"""Samplers on test functions, by the statistics that compare them in a sweep. A lower error is better."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, mean, median
from typing import Any, NamedTuple

import numpy as np

from fer_bench.analysis.samplers.focus import interest, named
from fer_bench.analysis.samplers.runs import BySeed, Spread, corrected_tests
from fer_bench.analysis.samplers.sampler_ranks import LEAST_SAMPLERS
from fer_bench.analysis.samplers.verdicts import clear_side
from fer_bench.core.errors import unknown
from fer_bench.functions.problem import Problem
from fer_bench.metrics.ranks import Ranking, SignedRanks, friedman
from fer_bench.planning.function_plan import Entrant
from fer_bench.results.function_runs import Course, Series

# A shift hurts a sampler if its median error grows by this factor. Errors under the second count as solved.
HURT_FACTOR, SOLVED = 100, 1e-8
# Two runs that end in one local minimum agree to about this many digits.
_TESTED_DIGITS = 10


class Tally(NamedTuple):
    """The focus's contests with a rival, or with all of them."""

    wins: int
    ties: int
    losses: int

    @classmethod
    def of(cls, sides: list[int]) -> "Tally":
        counts = Counter(sides)
        return cls(counts[1], counts[0], counts[-1])


@dataclass(frozen=True, eq=False)
class Contest:
    """The samplers on one function."""

    problem: Problem
    # By sampler and seed. Seeds that gave the very same search count as one run, under the first of them.
    runs: dict[str, dict[int, Course]]
    focus: str

    @cached_property
    def errors(self) -> dict[str, BySeed]:
        return {name: {seed: run.errors[-1] for seed, run in runs.items()} for name, runs in self.runs.items()}

    @cached_property
    def scores(self) -> dict[str, BySeed]:
        """What is tested and ranked: minus the errors, of which those tie that rounding alone could set apart."""
        least = self._rounding_error()
        return {
            name: {seed: -float(f"{max(error, least):.{_TESTED_DIGITS}g}") for seed, error in errors.items()}
            for name, errors in self.errors.items()
        }

    def _rounding_error(self) -> float:
        """There is none at the origin, where floats grow ever finer, unless a sampler has run out of digits there."""
        error, runs = self.problem.rounding_error, (run for own in self.runs.values() for run in own.values())
        is_exact = not self.problem.optimum.any() and all(run.keeps_digits or run.errors[-1] > error for run in runs)
        return 0.0 if is_exact else error

    @cached_property
    def tests(self) -> dict[str, SignedRanks | None]:
        """Of the focus against each rival, with runs paired by seed. None where they are too few."""
        own, rivals = self.scores[self.focus], {name: each for name, each in self.scores.items() if name != self.focus}
        pairs = [[(own[seed], other[seed]) for seed in own if seed in other] for other in rivals.values()]
        return dict(zip(rivals, corrected_tests(pairs, is_exact=True), strict=True))

    def side(self, rival: str) -> int:
        return clear_side(test.effect, test.p_value) if (test := self.tests[rival]) else 0

    def median(self, sampler: str) -> float:
        return median(self.errors[sampler].values())

    def values(self, sampler: str) -> dict[str, Any]:
        problem, runs, test = self.problem, self.runs[sampler].values(), self.tests.get(sampler)
        return {
            "function": problem.function,
            "name": problem.name,
            "shifted": problem.is_shifted,
            "dim": len(problem.lower),
            "minimum": problem.minimum,
            "sampler": sampler,
            "focus": self.focus,
            "runs": len(runs),
            **Spread.of(self.errors[sampler], low_is_good=True)._asdict(),
            "median": self.median(sampler),
            "p": test.p_value if test else None,
            "effect": test.effect if test else None,
            "evaluations": fmean(run.evaluations for run in runs),
            "search_seconds": fmean(run.cpu_seconds for run in runs),
        }


@dataclass(frozen=True, eq=False)
class Round:
    """A suite as it was published, or shifted. Ranks and tallies are over all of `contests`."""

    is_shifted: bool
    # A function that cannot be shifted stands in both rounds, so that they are of the same functions.
    contests: list[Contest]

    @property
    def own_contests(self) -> list[Contest]:
        return [each for each in self.contests if each.problem.is_shifted == self.is_shifted]

    @cached_property
    def ranking(self) -> Ranking | None:
        """By each function's mean error. None if the samplers or the functions are too few."""
        means = np.array([[mean(runs.values()) for runs in each.scores.values()] for each in self.contests])
        return friedman(means, is_exact=True) if len(means) > 1 and means.shape[1] >= LEAST_SAMPLERS else None

    def rank(self, sampler: str) -> float | None:
        return float(self.ranking.mean_ranks[list(self.contests[0].runs).index(sampler)]) if self.ranking else None

    def tally(self, rivals: list[str]) -> Tally:
        return Tally.of([each.side(rival) for each in self.contests for rival in rivals])


@dataclass(frozen=True)
class FunctionComparison:
    entrants: list[Entrant]
    focus: str
    seeds: int
    budget: int
    rounds: list[Round]

    @classmethod
    def of(
        cls, entrants: list[Entrant], series: Mapping[str, Mapping[Problem, Series]], focus: str, seeds: int
    ) -> "FunctionComparison":
        """`series` is by sampler, and each has at least so many `seeds`."""
        contests = [
            Contest(
                problem, {each.sampler: _distinct(series[each.sampler][problem], seeds) for each in entrants}, focus
            )
            for problem in series[focus]
        ]
        rounds = []
        if published := [each for each in contests if not each.problem.is_shifted]:
            rounds.append(Round(False, published))
        if len(published) < len(contests):
            rounds.append(Round(True, list({each.problem.function: each for each in contests}.values())))
        return cls(entrants, focus, seeds, next(iter(series[focus].values())).budget, rounds)

    @property
    def samplers(self) -> list[str]:
        return [each.sampler for each in self.entrants]

    @property
    def rivals(self) -> list[str]:
        return [name for name in self.samplers if name != self.focus]

    @property
    def contests(self) -> list[Contest]:
        return [contest for each in self.rounds for contest in each.own_contests]

    @property
    def twins(self) -> list[tuple[Contest, Contest]]:
        """Each function that ran both as published and shifted."""
        pairs = zip(self.rounds[0].contests, self.rounds[-1].contests, strict=True)
        return [(published, shifted) for published, shifted in pairs if published is not shifted]

    def fate_of_wins(self, rivals: list[str]) -> Tally:
        """What the shift makes of the focus's wins."""
        return Tally.of([after.side(name) for before, after in self.twins for name in rivals if before.side(name) > 0])

    def hurt(self, sampler: str) -> int:
        """On how many functions the shift hurts it."""
        return sum(
            after.median(sampler) > HURT_FACTOR * max(before.median(sampler), SOLVED) for before, after in self.twins
        )


def chosen_focus(entrants: list[Entrant], name: str | None) -> str:
    """The one that is named, or else the usual one."""
    if (found := max(entrants, key=interest) if name is None else named(entrants, name)) is None:
        raise unknown("sampler", name, (each.sampler for each in entrants))
    return found.sampler


def _distinct(series: Series, seeds: int) -> dict[int, Course]:
    first_seeds = {series.by_seed[seed].digest: seed for seed in reversed(range(seeds))}
    return {seed: series.by_seed[seed] for seed in sorted(first_seeds.values())}
