"""A search's scores, by what it had spent and by the parameters that it tried."""

from typing import Literal, NamedTuple

import numpy as np

from fer_bench.analysis.jobs import JobSummary
from fer_bench.analysis.rows import Row
from fer_bench.analysis.runs import by_seed
from fer_bench.core.arrays import Array
from fer_bench.results.schema import Record

_MARKS = 200


class Convergence(NamedTuple):
    # Proposals or seconds, from when every job has a score to when the last one ends.
    marks: Array
    # (runs, marks): the best tuning score so far, as a mean over the folds.
    scores: Array


def convergence(row: Row, along: Literal["proposals", "seconds"]) -> Convergence:
    """Of a row that searched."""
    first = max(getattr(job.improvements[0], along) for job in row.jobs)
    if along == "proposals":
        marks = np.unique(np.linspace(first, max(job.costs.proposals for job in row.jobs), _MARKS).round())
    else:
        marks = np.geomspace(first, max(first, *(job.costs.search_seconds for job in row.jobs)), _MARKS)

    def best_so_far(job: JobSummary) -> Array:
        found = np.searchsorted([getattr(step, along) for step in job.improvements], marks * (1 + 1e-9), "right")
        return np.array([step.score for step in job.improvements])[found - 1]

    runs = [np.mean([best_so_far(job) for job in jobs], axis=0) for jobs in by_seed(row).values()]
    return Convergence(marks, np.array(runs))


def numeric_parameter(record: Record, ending: str) -> str | None:
    """The full name of a tuned parameter whose values are positive numbers, wherever they had an effect."""
    for name, values in record.outcome.trace.params.items():
        tried = [value for value in values if value is not None]
        if name.endswith(f"__{ending}") and tried and all(isinstance(each, int | float) and each > 0 for each in tried):
            return name
    return None


def best_by(record: Record, names: list[str]) -> dict[tuple[float, ...], float]:
    """The best score for each setting of `names`, over the other parameters."""
    trace, best = record.outcome.trace, dict[tuple[float, ...], float]()
    settings = zip(*(trace.params.get(name, []) for name in names), strict=False)
    for point, score in zip(settings, trace.scores, strict=False):
        if score is not None and None not in point:
            best[point] = max(score, best.get(point, score))
    return best
