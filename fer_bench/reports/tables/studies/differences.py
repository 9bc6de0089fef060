"""Paired differences between rows: an ablation table."""

from fer_bench.analysis.studies.study import RowLines
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Section, Values, captions
from fer_bench.reports.tables.studies import row_notes

_TESTS = "Holm p is of a paired test, and is corrected for every pair of rows."


def sections(found: list[RowLines]) -> list[Section]:
    """A pair is listed once, under the row that comes first."""
    board, lines, listed = found[0].board, [], set()
    for _, row, own in found:
        others = (other for other in board.ranked if other is not row)
        lines += [line for line, other in zip(own, others, strict=True) if other not in listed]
        listed.add(row)
    names = {(row.plan.pipeline, row.plan.sampler): name for row, name in captions.shortest_names(board.ranked).items()}
    metric = METRIC_NAMES[board.metric]

    def side(letter: str, prefix: str, sign: int) -> tuple[Column, Column]:
        def is_ahead(line: Values) -> bool:
            return bool(sign * (line["score"] - line["other_score"]) > 0)

        name = Column(letter, lambda line: names[line[f"{prefix}pipeline"], line[f"{prefix}sampler"]])
        return name, tables.share(f"{letter} %", f"{prefix}score")._replace(is_best=is_ahead)

    (first, first_score), (second, second_score) = side("A", "", 1), side("B", "other_", -1)
    tests = [
        tables.explained(
            tables.interval("Difference", "difference", sign="+"),
            f"The difference is A minus B in points of {metric.words}, on the same test images, with its 95% interval.",
        ),
        tables.minor(tables.p_value("p", "p")),
        tables.explained(tables.p_value("Holm p", "corrected_p"), _TESTS),
    ]
    columns = [
        *tables.grouped("Pair", [first, second]),
        *tables.grouped(metric.title, [first_score, second_score]),
        *tables.grouped("A against B", tests),
    ]
    pipelines = {row.plan.pipeline for row in board.ranked}
    of = f" between the samplers of {pipelines.pop()}" if len(pipelines) == 1 else " between pipelines"
    return [
        Section(
            f"Paired differences on {board.title}",
            columns,
            lines,
            [*row_notes(board.ranked), *captions.protocol_notes(board)],
            board.plan.dataset,
            is_fitted=True,
            heading="Paired differences",
            caption=f"Paired differences in test {metric.words}{of}, on {captions.tested_on(board)}.",
            label=captions.label(board, "differences", *([found[0].row.name] if len(found) == 1 else [])),
        )
    ]
