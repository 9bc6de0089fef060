"""The table of drops under corruptions."""

from fer_bench.analysis.boards import DIGITS
from fer_bench.analysis.studies.study import Line, RowLines, lines_of
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.core.errors import some
from fer_bench.metrics.paired import LEVEL
from fer_bench.reports import tables
from fer_bench.reports.tables import Section
from fer_bench.reports.tables.studies import board_section, near_chance_notes, score_column
from fer_bench.reports.tables.studies._side_by_side import side_by_side

_CONDITION = ("corruption", "level")
_STARS = f"* marks a clear drop or gain: p < {LEVEL:g} in a paired test, Holm-corrected for all of a pipeline's lines."


def sections(found: list[RowLines]) -> list[Section]:
    board = found[0].board
    metric = METRIC_NAMES[board.metric].words
    down = [tables.text("Corruption", "corruption"), tables.number("Level", "level", "{:g}".format)]
    score = tables.with_best(score_column(board), lines_of(found), within=_CONDITION)
    drop = tables.interval("Drop", "drop")
    p_value = tables.explained(
        tables.p_value("Holm p", "corrected_p"), "Holm p is corrected for all of a pipeline's lines."
    )
    columns = [*down, tables.share("Plain %", "plain"), score, drop, p_value]
    units: dict[str, dict[str, None]] = {}
    for line in lines_of(found):
        units.setdefault(line["unit"], {})[line["corruption"]] = None
    notes = [
        f"Only test faces were corrupted. Drop is in points of {metric} below the same faces as they are.",
        f"Levels: {'; '.join(f'{some(list(names), 10)} ({unit})' for unit, names in units.items())}.",
        *dict.fromkeys(test.note for each in found for test in each.row.plan.corruptions if test.note),
        *_row_notes(found),
        *near_chance_notes(found),
    ]
    section = board_section("Robustness", f"Test {metric} under corruptions", found, columns, notes)
    found = [each._replace(lines=[_plain_line(each), *each.lines]) for each in found]
    across = [
        tables.with_best(tables.share(score.title, board.metric), lines_of(found), within=_CONDITION),
        tables.starred(drop, lambda line: line["corrected_p"] < LEVEL, _STARS),
    ]
    return [side_by_side(section, found, down, [], across)]


def _plain_line(found: RowLines) -> Line:
    return {"corruption": "none", "level": None, found.board.metric: found.lines[0]["plain"], "drop": None}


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
