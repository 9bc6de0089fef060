"""The tables of accuracy by group, and of each group's largest gap."""

from fer_bench.analysis.studies.study import RowLines, lines_of
from fer_bench.reports import tables
from fer_bench.reports.tables import Section
from fer_bench.reports.tables.studies import INTERVALS, board_section
from fer_bench.reports.tables.studies._side_by_side import side_by_side

_GROUP = tables.text("Group", "group")


def sections(found: list[RowLines]) -> list[Section]:
    down, tested = [_GROUP, tables.text("Value", "value")], tables.number("Tested", "tested")
    score = tables.explained(tables.interval("Accuracy %", "accuracy"), INTERVALS)
    score = tables.with_best(score, lines_of(found), within=("group", "value"))
    note = "An image counts once for each seed and repeat that tested it. Groups may differ in their classes' shares."
    caption = "Test accuracy in percent for each group of faces"
    accuracies = board_section("Accuracy by group", caption, found, [*down, tested, score], [note])
    accuracies = side_by_side(accuracies, found, down, [tested], [score])
    gaps = [line for each in found for line in {line["group"]: line for line in each.lines}.values() if line["best"]]
    columns = [_GROUP, tables.text("Best", "best"), tables.text("Worst", "worst"), tables.interval("Gap", "gap")]
    note = (
        "Points of accuracy between the best and the worst value. The 95% interval allows for their being picked "
        "after looking. If it starts at 0, the values may all be served alike."
    )
    caption = "The largest gap in test accuracy within each group of faces"
    return [accuracies, board_section("Largest gaps", caption, found, columns, [note], gaps)] if gaps else [accuracies]
