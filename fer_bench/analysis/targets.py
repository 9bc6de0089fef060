"""How often, and at what cost, a sampler comes near the reference's best tuning score."""

import math
from dataclasses import dataclass
from statistics import median
from typing import Literal, TypeAlias

from fer_bench.analysis.jobs import Improvement, JobSummary
from fer_bench.analysis.rows import Row

NEAR = 0.005

Cost: TypeAlias = Literal["proposals", "evaluations", "seconds"]
_WHOLE_SEARCH = {"seconds": "search_seconds"}


@dataclass(frozen=True)
class Arrivals:
    """For each job, the moment at which it came within NEAR of the target; None if it never did."""

    by_job: dict[JobSummary, Improvement | None]

    @classmethod
    def of(cls, row: Row, reference: Row) -> "Arrivals":
        targets = {(job.seed, job.fold): job.tuning_score for job in reference.jobs}
        # A reference that was run with other seeds still gives each fold's target.
        by_fold = {fold: score for (_, fold), score in targets.items()}

        def arrival(job: JobSummary) -> Improvement | None:
            if (target := targets.get((job.seed, job.fold), by_fold[job.fold])) is None:
                return None
            return next((step for step in job.improvements if step.score >= target - NEAR - 1e-9), None)

        return cls({job: arrival(job) for job in row.jobs})

    @property
    def successes(self) -> int:
        return sum(step is not None for step in self.by_job.values())

    def costs(self, cost: Cost) -> list[float]:
        """Infinite for a job that never arrived."""
        return [getattr(step, cost) if step else math.inf for step in self.by_job.values()]

    def median(self, cost: Cost) -> float | None:
        middle = median(self.costs(cost))
        return middle if middle < math.inf else None

    def expected(self, cost: Cost) -> float | None:
        """The cost of one success, if a search that fails is started again: all that was spent, per success."""
        spent = sum(
            getattr(step, cost) if step else getattr(job.costs, _WHOLE_SEARCH.get(cost, cost))
            for job, step in self.by_job.items()
        )
        return spent / self.successes if self.successes else None
