"""The tables of accuracy by group, and of each group's largest gap."""

from fer_bench.analysis.studies.study import RowLines
from fer_bench.reports import tables
from fer_bench.reports.tables import Section
from fer_bench.reports.tables.studies import board_section

_GROUP = tables.text("Group", "group")


def sections(found: list[RowLines]) -> list[Section]:
    columns = [
        _GROUP,
        tables.text("Value", "value"),
        tables.number("Tested", "tested"),
        tables.interval("Accuracy %", "accuracy"),
    ]
    note = "An image counts once for each seed and repeat that tested it. Groups may differ in their classes' shares."
    accuracies = board_section("Accuracy by group", found, columns, [note])
    gaps = [line for each in found for line in {line["group"]: line for line in each.lines}.values() if line["best"]]
    columns = [_GROUP, tables.text("Best", "best"), tables.text("Worst", "worst"), tables.interval("Gap", "gap")]
    note = (
        "Points of accuracy between the best and the worst value. The 95% interval allows for their being picked "
        "after looking. If it starts at 0, the values may all be served alike."
    )
    return [accuracies, board_section("Largest gaps", found, columns, [note], gaps)] if gaps else [accuracies]
