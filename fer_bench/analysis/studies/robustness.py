"""How much does a row lose when its test faces are corrupted?"""

from collections.abc import Iterator

import numpy as np

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.retested import DROP_COLUMNS, SCORE_COLUMNS, counted_scores, drop_values, retested
from fer_bench.analysis.studies.study import Line, Metric, Question, RowLines, Study
from fer_bench.analysis.wording import percent
from fer_bench.metrics.paired import LEVEL, holm
from fer_bench.results.predictions import REFITTED, TEST


def _values(board: Board, row: Row) -> list[Line]:
    """A level has a line once all the row's finished jobs have been tested at it."""
    if not row.plan.corruptions:
        return []
    jobs = [record.outcome.predictions for record in row.records()]
    plain = retested(row.predictions(), (sets.get(REFITTED, sets[TEST]) for sets in jobs))
    plain_score, lines = plain.jackknife(board.metric).value, []
    for test in row.plan.corruptions:
        if all(test.prediction_set in sets for sets in jobs):
            corrupted = retested(plain, (sets[test.prediction_set] for sets in jobs))
            scores = counted_scores(corrupted) | {"plain": plain_score} | drop_values(plain, corrupted, board.metric)
            lines.append({"corruption": test.corruption, "level": test.level, "unit": test.unit, **scores})
    corrected = holm(np.array([line["p"] for line in lines])).tolist()
    return [line | {"corrected_p": p_value} for line, p_value in zip(lines, corrected, strict=True)]


def _metrics(lines: Iterator[Line]) -> Iterator[Metric]:
    for line in lines:
        for name in (line["metric"], "drop"):
            yield Metric(f"{line['corruption']} {line['level']:g}/{name}", line[name])


def _answer(found: RowLines) -> str:
    board, row, lines = found
    lines = [line for line in lines if line["level"]]
    if not (hurt := [line for line in lines if line["drop"] > 0 and line["corrected_p"] < LEVEL]):
        caveat = ", but it is not clearly above chance to begin with" * row.is_near_chance
        return f"No corruption clearly lowers the score of {row.name}{caveat}." if lines else ""
    worst = max(hurt, key=lambda line: line["drop"])
    return (
        f"{row.name} clearly loses in {len(hurt)} of {len(lines)} corrupted tests, most under {worst['corruption']} "
        f"at level {worst['level']:g}: from {percent(worst['plain'])}% to {percent(worst[board.metric])}%."
    )


STUDY = Study(
    _values,
    ["corruption", "level", "unit", *SCORE_COLUMNS, "plain", *DROP_COLUMNS, "corrected_p"],
    _metrics,
    "Add a line such as `corruptions: [blur, noise, cover_mouth]` to the sweep, and run it again.",
    question=Question("Does it bear corrupted faces?", _answer),
)
