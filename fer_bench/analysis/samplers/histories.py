"""A search's scores, by what it had spent and by the parameters that it tried."""

from typing import Literal, NamedTuple

import numpy as np

from fer_bench.analysis.jobs import JobSummary
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.runs import Runs
from fer_bench.core.arrays import Array
from fer_bench.results.schema import Record

_MARKS = 200
# Of a search's time. A coarse clock can give the first batch none, and the axis is logarithmic.
_EARLIEST_SHARE = 1e-4


class Convergence(NamedTuple):
    # Proposals or CPU seconds, from when every job has a score to the search's end.
    marks: Array
    # (runs, marks): the best tuning score so far, as a mean over the folds.
    scores: Array


def convergence(row: Row, along: Literal["proposals", "seconds"]) -> Convergence:
    """Of a row that searched. In time, each job is stretched to the row's mean, so that the curve ends at that."""

    def moments(job: JobSummary) -> Array:
        if along == "proposals":
            return np.array([step.proposals for step in job.improvements])
        seconds, whole = np.array([step.seconds for step in job.improvements]), job.spent.search_seconds
        return row.spent.search_seconds * np.clip(seconds / (whole or 1), _EARLIEST_SHARE, 1)

    first = max(moments(job)[0] for job in row.jobs)
    if along == "proposals":
        marks = np.unique(np.linspace(first, max(job.spent.proposals for job in row.jobs), _MARKS).round())
    else:
        marks = np.geomspace(first, row.spent.search_seconds, _MARKS)

    def best_so_far(job: JobSummary) -> Array:
        found = np.searchsorted(moments(job), marks * (1 + 1e-9), "right")
        return np.array([step.score for step in job.improvements])[found - 1]

    runs = [np.mean([best_so_far(job) for job in jobs], axis=0) for jobs in Runs(row).jobs.values()]
    return Convergence(marks, np.array(runs))


def numeric_parameter(record: Record, ending: str) -> str | None:
    """The full name of a tuned parameter whose values are positive numbers, wherever they had an effect."""
    for name, values in record.outcome.history.params.items():
        tried = [value for value in values if value is not None]
        if name.endswith(f"__{ending}") and tried and all(isinstance(each, int | float) and each > 0 for each in tried):
            return name
    return None


def best_by(record: Record, names: list[str]) -> dict[tuple[float, ...], float]:
    """The best score for each setting of `names`, over the other parameters."""
    history, best = record.outcome.history, dict[tuple[float, ...], float]()
    settings = zip(*(history.params.get(name, []) for name in names), strict=False)
    for point, score in zip(settings, history.scores, strict=False):
        if score is not None and None not in point:
            best[point] = max(score, best.get(point, score))
    return best
