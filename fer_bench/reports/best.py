"""The pipeline to use, and what to expect of it."""

from typing import Any

from fer_bench.analysis.boards import Board
from fer_bench.analysis.selection import Exclusion, Selection, selections
from fer_bench.core.errors import some
from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section

HOW_CHOSEN = (
    "The pipeline has the best mean tuning score. The estimate takes, in each outer fold, the row that tuned best "
    "there, so no test score took part in the choice."
)
_EXCLUSIONS = {
    Exclusion.INCOMPLETE: "with jobs missing",
    Exclusion.NO_TUNING_SCORE: "with no tuning score",
    Exclusion.OTHER_METRIC: "tuned for another metric",
}


def best(boards: list[Board]) -> Printout:
    """A row for each board that has a complete row."""
    chosen = selections(boards)
    rows = [_values(each) for each in chosen]
    has_copies = any(each.scores.seen_in_training for each in chosen)
    columns = [
        *tables.row_names(),
        tables.interval("Estimate %", "accuracy"),
        *([tables.interval("Copy-free %", "accuracy_unseen")] if has_copies else []),
        tables.minor(tables.interval("Balanced %", "balanced_accuracy")),
        tables.minor(tables.number("Rows tried", "rows_compared")),
    ]
    notes = [f"{each.board.title}. {answer(each)}" for each in chosen]
    return Printout([Section("Best pipelines", columns, rows, [*notes, HOW_CHOSEN], is_fitted=True)], rows)


def answer(selection: Selection, with_notes: bool = True) -> str:
    """The choice, its estimate and whether it clearly leads, in a few sentences. Then the chosen row's notes."""
    plan = selection.row.plan
    notes = [*plan.protocol_notes, *plan.pipeline_notes] if with_notes else []
    sentences = [choice(selection), estimate(selection), lead(selection), _left_out(selection), *notes]
    return " ".join(filter(None, sentences))


def choice(selection: Selection) -> str:
    row = selection.row
    if len(selection.wins) > 1:
        return f"Best by tuning score: {row.name}."
    if row.tuning_score is None and Exclusion.NO_TUNING_SCORE in selection.left_out.values():
        return f"No row has a tuning score, so the first listed is taken: {row.name}. Run the sweep again to get them."
    return f"{row.name} is the only row to choose."


def estimate(selection: Selection) -> str:
    scores = selection.scores
    words = f"Expect {tables.in_words(scores.accuracy)}"
    if len(selection.wins) > 1:
        words += " from this way of choosing"
    if scores.seen_in_training and scores.accuracy_unseen:
        words += f", or {tables.in_words(scores.accuracy_unseen)} without the copies of training images"
    return f"{words}{', but this protocol leaks' if selection.board.plan.leaks else ''}."


def lead(selection: Selection) -> str:
    """Nothing if the board has no other pipeline."""
    row, board, rivals = selection.row, selection.board, selection.rivals
    if all(other.plan.pipeline_digest == row.plan.pipeline_digest for other in board.ranked):
        return ""
    if not rivals:
        return "It clearly leads the other pipelines."
    if ahead := [other for other in rivals if board.differ_clearly(row, other)]:
        return f"On the test folds it is clearly behind {some([other.name for other in ahead])}."
    names = dict.fromkeys(other.plan.pipeline for other in rivals)
    return f"It has no clear lead over {some(list(names))}."


def _left_out(selection: Selection) -> str:
    if selection.row.tuning_score is None:
        return ""
    names = {
        words: [row.name for row, reason in selection.left_out.items() if reason is exclusion]
        for exclusion, words in _EXCLUSIONS.items()
    }
    return " ".join(f"Left out, {words}: {some(rows)}." for words, rows in names.items() if rows)


def _values(selection: Selection) -> dict[str, Any]:
    row = selection.row
    return {
        **row.names(),
        **selection.scores.values(),
        "metric": row.metric,
        "tuning_accuracy": row.tuning_score,
        "best_params": row.best_params,
        "rows_compared": len(selection.wins),
        "share_of_folds_won": selection.wins[row] / sum(selection.wins.values()),
        "clearly_leads": len(selection.wins) > 1 and bool(lead(selection)) and not selection.rivals,
        "left_out": [each.name for each in selection.left_out],
        "answer": answer(selection),
    }
