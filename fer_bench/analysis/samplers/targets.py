"""How often, and at what cost, a sampler comes near the best tuning score known."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median
from typing import Literal, TypeAlias

from fer_bench.analysis.jobs import Improvement, JobSummary
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.runs import Runs

NEAR = 0.005

# What a search's cost is counted in.
Unit: TypeAlias = Literal["proposals", "evaluations", "seconds"]


def best_known(rows: Iterable[Row]) -> dict[int, float]:
    """By fold, the best that any sampler reached in any run. It is the target of them all."""
    best: dict[int, float] = {}
    for job in (job for row in rows for job in row.jobs):
        best[job.fold] = max(best.get(job.fold, 0.0), job.maximised or 0.0)
    return best


@dataclass(frozen=True)
class Arrivals:
    """For each job of the distinct runs, the moment at which it came within NEAR of the target, if it did."""

    by_job: dict[JobSummary, Improvement | None]

    @classmethod
    def of(cls, runs: Runs, targets: dict[int, float]) -> "Arrivals":
        def arrival(job: JobSummary) -> Improvement | None:
            return next((step for step in job.improvements if step.score >= targets[job.fold] - NEAR - 1e-9), None)

        return cls({job: arrival(job) for seed, jobs in runs.jobs.items() for job in jobs if job.seed == seed})

    @property
    def successes(self) -> int:
        return sum(step is not None for step in self.by_job.values())

    def costs(self, unit: Unit) -> list[float]:
        """Infinite for a job that never arrived."""
        return [getattr(step, unit) if step else math.inf for step in self.by_job.values()]

    def median(self, unit: Unit) -> float | None:
        middle = median(self.costs(unit))
        return middle if middle < math.inf else None

    def expected(self, unit: Unit) -> float | None:
        """The cost of one success, if a search that fails is started again: all that was spent, per success."""
        whole = "search_seconds" if unit == "seconds" else unit
        spent = sum(getattr(step, unit) if step else getattr(job.spent, whole) for job, step in self.by_job.items())
        return spent / self.successes if self.successes else None
