"""The table of scores by training size."""

from fer_bench.analysis.studies.study import RowLines, lines_of
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.core.errors import some
from fer_bench.reports import tables
from fer_bench.reports.tables import NO_VALUE, Section
from fer_bench.reports.tables.studies import board_section, near_chance_notes, score_column
from fer_bench.reports.tables.studies._side_by_side import side_by_side


def sections(found: list[RowLines]) -> list[Section]:
    board, has_people = found[0].board, found[0].lines[0]["people"] is not None
    size = tables.number("Train size", "train_size", lambda share: f"{100 * share:g}%")
    counts = [*([tables.number("People", "people")] if has_people else []), tables.number("Images", "images")]
    score = tables.with_best(score_column(board), lines_of(found), within=["train_size"])
    lost = tables.interval("Drop", "drop")
    drop = lost._replace(
        text=lambda line: lost.text(line) if line["train_size"] < 1 else NO_VALUE,
        meaning="Drop is in points below the whole training fold, and its interval is paired.",
    )
    notes = [
        "Every size was tuned and trained on its own people alone, and tested on the same faces. Counts are means "
        "over the folds."
    ]
    if short := [row.name for _, row, lines in found if len(lines) <= len(row.sweep.smaller_than(row.plan))]:
        notes.append(f"Some sizes of {some(short)} have not finished. `fer-bench status` shows why.")
    rows = [row for row in board.listed if row.plan.training]
    if outside := [row.name for row in rows if not row.sweep.smaller_than(row.plan)]:
        notes.append(f"Left out, because they rest on predictions made elsewhere: {some(outside)}.")
    caption = f"Test {METRIC_NAMES[board.metric].words} in percent by the share of each fold's training people"
    columns = [size, *counts, score, drop]
    section = board_section("Learning curve", caption, found, columns, notes + near_chance_notes(found))
    return [side_by_side(section, found, [size], counts, [score])]
