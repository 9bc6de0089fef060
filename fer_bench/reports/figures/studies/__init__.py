"""The figures of the studies: a module for each name in `STUDIES`, and what they share."""

from collections.abc import Sequence
from importlib import import_module

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fer_bench.analysis.studies.study import Line, RowLines
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports.figures.drawing import Drawing, line_look, shortened

# More lines than this cannot be told apart.
MOST_LINES = 6


def drawings_of(name: str, found: list[RowLines]) -> list[Drawing]:
    return list(import_module(f"{__name__}.{name}").drawings(found))


def legend_names(found: Sequence[RowLines]) -> list[str]:
    """The rows' names, without the sampler if they all have one."""
    has_samplers = len({each.row.plan.sampler for each in found}) > 1
    return [shortened(each.row.name if has_samplers else each.row.plan.pipeline) for each in found]


def score_axis(metric: str) -> str:
    words = METRIC_NAMES[metric].words
    return f"{words[0].upper()}{words[1:]} (%)"


def percents(lines: Sequence[Line], key: str) -> list[list[float]]:
    """A column of shares and the two ends of its interval."""
    return [[100 * line[key + end] for line in lines] for end in ("", "_low", "_high")]


def band(axes: Axes, x: Sequence[float], lines: Sequence[Line], key: str, number: int) -> None:
    """The curve of a column in percent, over its 95% interval. `number` chooses its look."""
    look, (value, low, high) = line_look(number), percents(lines, key)
    axes.plot(x, value, marker="o", markersize=2.5, **look)
    axes.fill_between(x, low, high, color=look["color"], alpha=0.12, linewidth=0)


def legend_above(figure: Figure, axes: Axes, names: list[str]) -> None:
    """For the first lines of `axes`. The figure grows to hold it."""
    width, height = figure.get_size_inches()
    across = max(1, min(len(names), int(width / (0.55 + 0.06 * max(map(len, names))))))
    figure.legend(list(axes.lines)[: len(names)], names, loc="outside upper center", ncols=across)
    figure.set_size_inches(width, height + 0.15 * -(-len(names) // across))
