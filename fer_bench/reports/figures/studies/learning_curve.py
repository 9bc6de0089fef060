"""A score's curve over the number of training images."""

from collections.abc import Iterator

from fer_bench.analysis.studies.study import RowLines, lines_of
from fer_bench.reports.figures.drawing import Drawing, panels
from fer_bench.reports.figures.studies import MOST_LINES, band, legend_above, legend_names, score_axis


def drawings(found: list[RowLines]) -> Iterator[Drawing]:
    found, metric = found[:MOST_LINES], found[0].board.metric
    figure, (axes,) = panels(1)
    for number, (_, _, lines) in enumerate(found):
        band(axes, [line["images"] for line in lines], lines, metric, number)
    axes.set(xlabel="Training images a fold", ylabel=score_axis(metric), xlim=(0, None))
    legend_above(figure, axes, legend_names(found))
    caption = "The score on the same test faces after tuning and training on fewer people, with 95% intervals."
    yield Drawing("learning curve", caption, figure, lines_of(found))
