"""What tables need of a finished job. Its trace stays in the file, so that a large sweep fits in memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from fer_bench.analysis.predictions import Predictions
from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import point_scores
from fer_bench.results.outcome import Costs, Trace
from fer_bench.results.schema import Record, RowPlan, Tested


class Improvement(NamedTuple):
    """A moment at which a search found a better candidate."""

    score: float
    # Of CPU time.
    seconds: float
    evaluations: int
    proposals: int


@dataclass(frozen=True, eq=False)
class JobSummary:
    id: str
    seed: int
    fold: int
    # None if no candidate was scored on the inner folds.
    tuning_score: float | None
    best_params: dict[str, Any]
    on_edge: list[str]
    improvements: list[Improvement]
    costs: Costs
    feature_seconds: float
    # How many workers the search was spread over.
    workers: int
    tested: Tested
    predicted: Array

    @classmethod
    def of(cls, record: Record, tested: Tested | None = None) -> "JobSummary":
        """`tested` stands in for the record's own, so that the jobs of one fold can share one copy."""
        outcome = record.outcome
        return cls(
            id=record.id,
            seed=record.job.seed,
            fold=record.job.fold,
            tuning_score=outcome.tuning_score,
            best_params=outcome.best_params,
            on_edge=outcome.on_edge,
            improvements=_improvements(outcome.trace),
            costs=outcome.costs,
            feature_seconds=record.feature_seconds,
            workers=outcome.workers,
            tested=tested or record.tested,
            predicted=np.array(outcome.predicted, np.int32),
        )

    def values(self) -> dict[str, float | None]:
        return {
            **point_scores(np.array(self.tested.truth), self.predicted),
            "tuning_accuracy": self.tuning_score,
            **self.costs.model_dump(),
            "feature_seconds": self.feature_seconds,
        }


def pooled(jobs: list[JobSummary], plan: RowPlan) -> Predictions:
    """`plan` is that of any row on the jobs' folds."""
    is_across_sets = plan.protocol_kind == "cross_dataset"
    return Predictions([job.tested for job in jobs], [job.predicted for job in jobs], is_across_sets)


def search_hashes(records: list[Record]) -> dict[str, int]:
    """By job id; equal for jobs that proposed the same candidates in the same order.

    A budget in seconds cuts one search short at different places, so those count as far as they all got.
    """
    length = min(each.outcome.costs.proposals for each in records) if records[0].job.budget_seconds else None
    return {
        each.id: hash(to_json([values[:length] for values in each.outcome.trace.params.values()])) for each in records
    }


def best_so_far(trace: Trace) -> Array:
    """The best tuning score after each proposal; NaN until a candidate has been fitted."""
    return np.fmax.accumulate(np.array(trace.scores, float))


def _improvements(trace: Trace) -> list[Improvement]:
    curve = np.nan_to_num(best_so_far(trace), nan=-1e300)
    return [
        Improvement(float(curve[at]), trace.seconds[at], trace.evaluations[at], int(at) + 1)
        for at in np.flatnonzero(np.diff(curve, prepend=-1e300) > 0)
    ]
