"""The table of drops under corruptions."""

from fer_bench.analysis.boards import DIGITS
from fer_bench.analysis.studies.study import RowLines, lines_of
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.core.errors import some
from fer_bench.reports import tables
from fer_bench.reports.tables import Section
from fer_bench.reports.tables.studies import board_section, near_chance_notes, score_column


def sections(found: list[RowLines]) -> list[Section]:
    board = found[0].board
    columns = [
        tables.text("Corruption", "corruption"),
        tables.number("Level", "level", "{:g}".format),
        tables.share("Plain %", "plain"),
        score_column(board),
        tables.interval("Drop", "drop"),
        tables.p_value("Holm p", "corrected_p"),
    ]
    units: dict[str, dict[str, None]] = {}
    for line in lines_of(found):
        units.setdefault(line["unit"], {})[line["corruption"]] = None
    notes = [
        f"Only test faces were corrupted. Drop is in points of {METRIC_NAMES[board.metric].words} below the same "
        "faces as they are, with the paired 95% interval. Holm p is corrected for all of a pipeline's lines.",
        f"Levels: {'; '.join(f'{some(list(names), 10)} ({unit})' for unit, names in units.items())}.",
        *dict.fromkeys(test.note for each in found for test in each.row.plan.corruptions if test.note),
        *_row_notes(found),
        *near_chance_notes(found),
    ]
    return [board_section("Robustness", found, columns, notes)]


def _row_notes(found: list[RowLines]) -> list[str]:
    board, notes = found[0].board, []
    if waiting := [row.name for _, row, lines in found if len(lines) < len(row.plan.corruptions)]:
        notes.append(f"Some levels are missing for {some(waiting)}. Run the sweep again.")
    if moved := [row.name for _, row, lines in found if round(lines[0]["plain"], DIGITS) != board.score(row)]:
        notes.append(f"{some(moved)}: fitting again gave another plain score, and the drops are from that one.")
    sweeps = [each.row.sweep for each in found]
    if blind := [row.name for row in board.listed if not row.plan.corruptions and row.sweep in sweeps]:
        notes.append(f"Left out, because their features or predictions were made elsewhere: {some(blind)}.")
    return notes
