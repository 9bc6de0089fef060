"""The table of scores by training size."""

from fer_bench.analysis.studies.study import RowLines
from fer_bench.core.errors import some
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Section
from fer_bench.reports.tables.studies import board_section, near_chance_notes, score_column


def sections(found: list[RowLines]) -> list[Section]:
    drop, has_people = tables.interval("Drop", "drop"), found[0].lines[0]["people"] is not None
    columns = [
        tables.number("Train size", "train_size", lambda share: f"{100 * share:g}%"),
        *([tables.number("People", "people")] if has_people else []),
        tables.number("Images", "images"),
        score_column(found[0].board),
        Column(drop.title, lambda line: drop.text(line) if line["train_size"] < 1 else "-", drop.number),
    ]
    notes = [
        "Every size was tuned and trained on its own people alone, and tested on the same faces. Counts are means "
        "over the folds. Drop is in points below the whole training fold, with the paired 95% interval."
    ]
    if short := [row.name for _, row, lines in found if len(lines) <= len(row.sweep.smaller_than(row.plan))]:
        notes.append(f"Some sizes of {some(short)} have not finished. `fer-bench status` shows why.")
    rows = [row for row in found[0].board.listed if row.plan.training]
    if outside := [row.name for row in rows if not row.sweep.smaller_than(row.plan)]:
        notes.append(f"Left out, because they rest on predictions made elsewhere: {some(outside)}.")
    return [board_section("Learning curve", found, columns, notes + near_chance_notes(found))]
