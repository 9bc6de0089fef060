"""The leading row's paired differences from the others."""

from collections.abc import Iterator

from fer_bench.analysis.studies.study import RowLines
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports.figures.drawing import COLUMN_INCHES, Drawing, line_look, panels, shortened
from fer_bench.reports.figures.studies import percents

_MOST_OTHERS = 15


def drawings(found: list[RowLines]) -> Iterator[Drawing]:
    board, row, lines = found[0]
    lines = lines[:_MOST_OTHERS]
    has_samplers = any(line["other_sampler"] != row.plan.sampler for line in lines)
    names = [line["other_pipeline"] + f" / {line['other_sampler']}" * has_samplers for line in lines]
    figure, (axes,) = panels(1)
    places, (value, low, high), colour = range(len(lines)), percents(lines, "difference"), line_look(0)["color"]
    axes.axvline(0, color="0.6", linewidth=0.6)
    axes.hlines(places, low, high, color=colour, linewidth=0.9)
    axes.plot(value, places, "o", color=colour, markersize=3.5)
    axes.set_yticks(places, [shortened(name) for name in names])
    axes.set(xlabel="Lead (points)", ylim=(len(lines) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    figure.set_size_inches(COLUMN_INCHES, 0.65 + 0.19 * len(lines))
    caption = f"Its lead in {METRIC_NAMES[board.metric].words} over other rows, with paired 95% intervals."
    yield Drawing("differences", caption, figure, lines).of_row(row)
