"""Paired differences between rows: an ablation table."""

from fer_bench.analysis.studies.study import RowLines
from fer_bench.analysis.wording import METRIC_NAMES, percent
from fer_bench.reports import tables
from fer_bench.reports.tables import Section
from fer_bench.reports.tables.studies import board_section


def sections(found: list[RowLines]) -> list[Section]:
    """A pair is listed once, under the row that comes first."""
    board, lines, listed = found[0].board, [], set()
    for _, row, own in found:
        others = (other for other in board.ranked if other is not row)
        lines += [line for line, other in zip(own, others, strict=True) if other not in listed]
        listed.add(row)
    has_samplers = len({row.plan.sampler for row in board.ranked}) > 1
    columns = [
        tables.text("Other pipeline", "other_pipeline"),
        *([tables.text("Its sampler", "other_sampler")] if has_samplers else []),
        tables.interval("Difference", "difference", sign="+"),
        tables.minor(tables.share("Other %", "other_score")),
        tables.p_value("p", "p"),
        tables.p_value("Holm p", "corrected_p"),
    ]
    first = f"{row.name} ({percent(board.score(row))}%)" if len(found) == 1 else "a row"
    note = (
        f"Points of {METRIC_NAMES[board.metric].words} by which {first} is above the other row, on the same test "
        "images, with the 95% interval. Holm p is corrected for every pair of rows."
    )
    return [board_section("Paired differences", found, columns, [note], lines)]
