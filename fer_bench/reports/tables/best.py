"""The table of the pipelines to use."""

from fer_bench.analysis.best import answer, selection_values
from fer_bench.analysis.boards import Board
from fer_bench.analysis.selection import selections
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section

HOW_CHOSEN = (
    "The pipeline has the best mean tuning score. The estimate takes, in each outer fold, the row that tuned best "
    "there, so no test score took part in the choice."
)
_CAPTION = (
    "The pipeline chosen by its tuning score on each data set, and what that way of choosing scores on test faces, "
    "with 95% intervals."
)


def best(boards: list[Board]) -> Printout:
    """A row for each board that has a complete row."""
    chosen = selections(boards)
    rows = [selection_values(each) for each in chosen]
    deciding = dict.fromkeys(each.row.metric for each in chosen)
    other = "balanced_accuracy" if "accuracy" in deciding else "accuracy"
    has_copies = any(each.scores.seen_in_training and not each.scores.leads_with_unseen for each in chosen)
    columns = [
        *tables.row_names(),
        tables.explained(tables.interval("Estimate %", "estimate"), HOW_CHOSEN),
        *([tables.text("Metric", "metric")] if [*deciding] != ["accuracy"] else []),
        *([tables.interval("Copy-free %", "estimate_unseen")] if has_copies else []),
        tables.minor(tables.interval(f"{METRIC_NAMES[other].title} %", other)),
        tables.number("Rows tried", "rows_compared")._replace(is_minor=True),
    ]
    notes = [f"{each.row.name} on {each.board.title}. {' '.join(each.row.notes)}" for each in chosen if each.row.notes]
    section = Section(
        "Best pipelines",
        columns,
        rows,
        notes,
        is_fitted=True,
        caption=_CAPTION,
        label=f"{boards[0].rows[0].sweep.name} best",
    )
    return Printout([section], rows, {each.board.title: answer(each, with_notes=False) for each in chosen})
