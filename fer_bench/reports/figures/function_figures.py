"""Figures of samplers on test functions: convergence, box plots and critical differences."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fer_bench.analysis.samplers.on_functions import Contest, FunctionComparison, Round
from fer_bench.analysis.samplers.styles import Styles, sampler_styles
from fer_bench.core.arrays import Array
from fer_bench.reports.figures import sampler_figures
from fer_bench.reports.figures.drawing import COLUMN_INCHES, Drawing, styled
from fer_bench.reports.figures.figure_files import FigureFolder
from fer_bench.reports.tables.functions import round_name
from fer_bench.results.function_runs import marks

_ACROSS, _PANEL_INCHES = 4, 1.35
_ERROR_AXIS = "log10 of the error"
_ZEROS = "An error of 0 is drawn one power of ten below the panel's least other error."


def write_figures(compared: FunctionComparison, path: Path) -> None:
    folder = FigureFolder(path)
    with styled():
        for drawing in drawings(compared):
            folder.save(drawing, None)
    folder.remove_stale()


def drawings(compared: FunctionComparison) -> Iterator[Drawing]:
    styles = sampler_styles(compared.entrants)
    for each in compared.rounds:
        found = [_convergence(each, marks(compared.budget), styles), _box_plots(each, styles)]
        if each.ranking:
            about = f"error over {len(each.contests)} functions, {round_name(each)}"
            found.append(sampler_figures.critical_difference(compared.samplers, each.ranking, about, styles))
        yield from (drawing._replace(subject=round_name(each)) for drawing in found)


def _convergence(of_round: Round, spent: Array, styles: Styles) -> Drawing:
    figure, panels = _panels(of_round, _PANEL_INCHES)
    data: list[dict[str, Any]] = []
    for axes, contest in panels:
        bands = np.array(
            [sampler_figures.quartiles(np.array([run.errors for run in own.values()])) for own in contest.runs.values()]
        )
        for name, band in zip(contest.runs, bands, strict=True):
            sampler_figures.banded_line(axes, spent, _exponents(band, bands), styles[name])
            names = {"function": contest.problem.function, "sampler": name}
            data += [
                names | {"evaluations": int(at), "median": middle, "low": low, "high": high}
                for at, low, middle, high in np.c_[spent, band.T].tolist()
            ]
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, steps=(1, 2, 5, 10)))
        axes.yaxis.set_major_locator(MaxNLocator(4))
    axes, contest = panels[-1]
    # The legend has the place of a figure's own label.
    for each, _ in panels[-_ACROSS:]:
        each.set_xlabel("Evaluations")
    figure.supylabel(_ERROR_AXIS, size=8)
    sampler_figures.legend(figure, axes, list(contest.runs), across=max(2, min(len(panels), _ACROSS)))
    caption = (
        f"The least error so far on the functions, {round_name(of_round)}. A line is the median run, and its band "
        f"the middle half of the runs. {_ZEROS}"
    )
    return Drawing("convergence", caption, figure, data)


def _box_plots(of_round: Round, styles: Styles) -> Drawing:
    figure, panels = _panels(of_round, 0.55 + 0.11 * len(styles))
    data = []
    for at, (axes, contest) in enumerate(panels):
        errors = {name: np.array(list(own.values())) for name, own in contest.errors.items()}
        every = np.concatenate(list(errors.values()))
        sampler_figures.boxes(axes, {name: _exponents(own, every) for name, own in errors.items()}, styles)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        if at % _ACROSS:
            axes.set_yticks([])
        data += [
            {"function": contest.problem.function, "sampler": name, "seed": seed, "error": error}
            for name, own in contest.errors.items()
            for seed, error in own.items()
        ]
    figure.supxlabel(_ERROR_AXIS, size=8)
    caption = f"Errors over runs on the functions, {round_name(of_round)}. {sampler_figures.BOXES} {_ZEROS}"
    return Drawing("runs", caption, figure, data)


def _panels(of_round: Round, inches_high: float) -> tuple[Figure, list[tuple[Axes, Contest]]]:
    contests = of_round.own_contests
    across, down = min(len(contests), _ACROSS), -(-len(contests) // _ACROSS)
    figure = Figure((COLUMN_INCHES * (1 if across == 1 else 2), 0.4 + inches_high * down), layout="constrained")
    panels = [(figure.add_subplot(down, across, at + 1), contest) for at, contest in enumerate(contests)]
    for axes, contest in panels:
        axes.set_title(contest.problem.title, size=7, pad=2)
        axes.tick_params(labelsize=6)
    return figure, panels


def _exponents(errors: Array, of_panel: Array) -> Array:
    positive = of_panel[of_panel > 0]
    for_zero = np.log10(positive.min()) - 1 if len(positive) else -1.0
    return np.log10(errors, out=np.full(errors.shape, for_zero), where=errors > 0)
