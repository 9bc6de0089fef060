"""The train-by-test matrix."""

from fer_bench.analysis.studies.study import RowLines, lines_of
from fer_bench.analysis.studies.transfer import matrices, set_names
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Section
from fer_bench.reports.tables.studies import PIPELINE, SAMPLER, row_notes

_LEAKS = "Cells with * leak. People or pictures that two sets were found to share are left out of their score."


def sections(found: list[RowLines]) -> list[Section]:
    lines, metric = lines_of(found), found[0].board.metric
    trains, tests = set_names(lines)
    rows = []
    for cells in matrices(lines).values():
        for train in trains:
            if own := {test: cells[train, test] for test in tests if (train, test) in cells}:
                row = {key: next(iter(own.values()))[key] for key in ("pipeline", "sampler", "train")}
                for test in tests:
                    cell = own.get(test, {})
                    row |= {f"on {test}{end}": cell.get(metric + end) for end in ("", "_low", "_high")}
                    row[f"on {test} leaks"] = cell.get("leaks")
                rows.append(row)
    has_rivals = len({row["pipeline"] for row in rows}) < len(matrices(lines))
    scores = [tables.with_best(_test_column(test), rows, within=["train"]) for test in tests]
    columns = [
        PIPELINE,
        SAMPLER._replace(in_paper=has_rivals),
        tables.text("Trained on", "train"),
        *tables.grouped(f"Test {METRIC_NAMES[metric].words} %", scores),
    ]
    pairs = dict.fromkeys(
        f"{each.row.plan.dataset}, {each.lines[0]['classes']} classes, {each.row.plan.protocol}" for each in found
    )
    notes = [
        f"Test {METRIC_NAMES[metric].words} in percent on each set, with the 95% interval. Two sets are compared on "
        f"the classes that they share, so cells differ in how hard they are: {'; '.join(pairs)}.",
        *([_LEAKS] if any(line["leaks"] for line in lines) else []),
        *row_notes([each.row for each in found]),
    ]
    caption = "Transfer between data sets: each pipeline is trained on one set, and tested on it and on the others."
    label = f"{found[0].row.sweep.name} transfer"
    section = Section("Transfer between sets", columns, rows, notes, is_fitted=True, caption=caption, label=label)
    return [tables.without_repeats(section, [PIPELINE.title, SAMPLER.title])]


def _test_column(test: str) -> Column:
    column = tables.interval(f"On {test}", f"on {test}")
    return column._replace(
        is_titled_by_name=True, text=lambda row: column.text(row) + "*" * bool(row[f"on {test} leaks"])
    )
