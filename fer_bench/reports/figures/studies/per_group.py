"""Accuracy by the values of each group."""

from collections.abc import Iterator

from fer_bench.analysis.studies.study import RowLines
from fer_bench.reports.figures.drawing import COLUMN_INCHES, Drawing, line_look, panels, shortened
from fer_bench.reports.figures.studies import MOST_LINES, legend_above, legend_names, percents, score_axis

# So that rows also differ in grey print.
_MARKERS = "osD^vP"


def drawings(found: list[RowLines]) -> Iterator[Drawing]:
    found = found[:MOST_LINES]
    lines = [line for each in found for line in each.lines]
    values = list(dict.fromkeys((line["group"], line["value"]) for line in lines))
    groups = list(dict.fromkeys(group for group, _ in values))
    # Half a line parts two groups.
    places = {key: at + groups.index(key[0]) / 2 for at, key in enumerate(values)}
    figure, (axes,) = panels(1)
    for number, (_, _, own) in enumerate(found):
        offset, colour = 0.7 * ((number + 0.5) / len(found) - 0.5), line_look(number)["color"]
        y = [places[line["group"], line["value"]] + offset for line in own]
        accuracy, low, high = percents(own, "accuracy")
        axes.plot(accuracy, y, _MARKERS[number], color=colour, markersize=3)
        axes.hlines(y, low, high, color=colour, linewidth=0.8)
    axes.set_yticks(list(places.values()), [shortened(f"{group}: {value}") for group, value in places])
    axes.set(xlabel=score_axis("accuracy"), ylim=(max(places.values()) + 0.6, -0.6))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="0.9", linewidth=0.5)
    figure.set_size_inches(COLUMN_INCHES, 0.65 + (0.12 + 0.06 * len(found)) * (max(places.values()) + 1))
    legend_above(figure, axes, legend_names(found))
    yield Drawing("groups", "Test accuracy by group, with 95% intervals.", figure, lines)
