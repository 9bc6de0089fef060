"""Is one row really above another? Paired differences between the complete rows of a board."""

from collections.abc import Iterator
from itertools import islice

from fer_bench.analysis.boards import Board
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.study import Line, Metric, Study

_DIFFERENCE = ("difference", "difference_low", "difference_high", "p")


def _values(board: Board, row: Row) -> Iterator[Line]:
    """Against each other row, the best first."""
    for other in board.ranked if row.complete else ():
        if other is not row:
            found = board.difference(row, other)
            yield {
                "other_pipeline": other.plan.pipeline,
                "other_sampler": other.plan.sampler,
                "metric": board.score_name,
                "score": board.score(row),
                "other_score": board.score(other),
                **interval_values("difference", found),
                "p": found.p_value,
                "corrected_p": board.p_value(row, other),
            }


def _metrics(lines: Iterator[Line]) -> list[Metric]:
    """Every pair would grow with the square of the rows."""
    return [Metric(f"from_best_other/{name}", line[name]) for line in islice(lines, 1) for name in _DIFFERENCE]


STUDY = Study(
    _values,
    ["other_pipeline", "other_sampler", "metric", "score", "other_score", *_DIFFERENCE, "corrected_p"],
    _metrics,
    "Differences need two finished rows on the same folds.",
)
