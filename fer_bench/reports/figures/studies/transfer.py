"""The train-by-test matrix of each leading row, shaded."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fer_bench.analysis.studies.study import RowLines, lines_of
from fer_bench.analysis.studies.transfer import matrices, set_names
from fer_bench.analysis.wording import METRIC_NAMES, percent
from fer_bench.reports.figures.drawing import Drawing, panels, shortened

_MOST_MATRICES = 4


def drawings(found: list[RowLines]) -> Iterator[Drawing]:
    metric, (trains, tests) = found[0].board.metric, set_names(lines_of(found))
    shown = dict(islice(matrices(lines_of(found)).items(), _MOST_MATRICES))
    figure, each_axes = panels(len(shown))
    for axes, (name, cells) in zip(each_axes, shown.items(), strict=True):
        scores = np.full((len(trains), len(tests)), np.nan)
        for (train, test), line in cells.items():
            down, across, score = trains.index(train), tests.index(test), line[metric]
            scores[down, across] = score
            words, colour = percent(score) + "*" * line["leaks"], "white" if score > 0.55 else "black"
            axes.text(across, down, words, ha="center", va="center", color=colour, in_layout=False)
        axes.imshow(scores, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        axes.set_xticks(range(len(tests)), [shortened(each, 14) for each in tests], rotation=30, ha="right")
        axes.set_yticks(range(len(trains)), [shortened(each, 14) for each in trains])
        axes.set(title=shortened(name, 40), xlabel="Tested on", ylabel="Trained on")
        axes.tick_params(length=0)
        axes.spines[:].set(visible=True, linewidth=0.5)
    lines = [line for cells in shown.values() for line in cells.values()]
    leaks = " Cells with * leak." * any(line["leaks"] for line in lines)
    caption = f"Test {METRIC_NAMES[metric].words} (%) between sets, on the classes that each two share.{leaks}"
    yield Drawing("transfer", caption, figure, lines)
