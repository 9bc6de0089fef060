"""A network's loss and validation score by epoch."""

from collections.abc import Iterator
from itertools import groupby, islice

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fer_bench.analysis.studies.study import Line, RowLines
from fer_bench.analysis.studies.training import mean_curves
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports.figures.drawing import Drawing, line_look, panels

_MOST_JOBS = 30


def drawings(found: list[RowLines]) -> Iterator[Drawing]:
    for _, row, lines in found:
        is_validated = lines[0]["validation_score"] is not None
        figure, all_axes = panels(1 + is_validated)
        _curve(all_axes[0], lines, "loss", "Training", 0)
        all_axes[0].set_ylabel("Loss")
        if is_validated:
            _curve(all_axes[0], lines, "validation_loss", "Validation", 1)
            _curve(all_axes[1], lines, "validation_score", "Validation", 1, scale=100)
            all_axes[0].legend()
            all_axes[1].set_ylabel(f"Validation {METRIC_NAMES[row.metric].words} (%)")
        caption = "Training by epoch. Its loss is on augmented faces with smoothed labels. Dots mark kept epochs."
        caption += " Thin lines are single jobs, and thick ones their mean." * (len(row.jobs) > 1)
        yield Drawing("training", caption, figure, lines).of_row(row)


def _curve(axes: Axes, lines: list[Line], name: str, label: str, look: int, scale: float = 1) -> None:
    colour = line_look(look)["color"]
    for _, of_job in islice(groupby(lines, lambda line: (line["seed"], line["fold"])), _MOST_JOBS):
        epochs = list(of_job)
        kept, values = [line["kept"] for line in epochs], [scale * line[name] for line in epochs]
        numbers = [line["epoch"] for line in epochs]
        axes.plot(numbers, values, "o-", color=colour, linewidth=0.4, alpha=0.45, markersize=3, markevery=kept)
    means = [each for each in mean_curves(lines) if each.name == name]
    axes.plot(
        [each.step for each in means], [scale * (each.value or 0) for each in means], label=label, **line_look(look)
    )
    axes.set_xlabel("Epoch")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
