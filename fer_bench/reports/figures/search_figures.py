"""Figures of the searches themselves. Their tuning scores are not results."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.comparison import comparisons, rival_samplers
from fer_bench.analysis.samplers.histories import best_by, numeric_parameter
from fer_bench.analysis.samplers.sampler_ranks import ranks_over_runs, ranks_over_tasks
from fer_bench.analysis.samplers.styles import Styles
from fer_bench.reports.figures import sampler_figures
from fer_bench.reports.figures.drawing import COLUMN_INCHES, Drawing, shortened
from fer_bench.reports.tables.comparison import deciding_rankings

# Searches are drawn for this many of a board's best pipelines.
_PIPELINES = 4


def drawings(board: Board, styles: Styles) -> Iterator[Drawing]:
    """Every figure of the board's searches, for the report."""
    for rivals in list(rival_samplers(board))[:_PIPELINES]:
        searched = [row for row in rivals if row.spent.proposals]
        yield sampler_figures.convergence_curves(searched, styles)
        if surface := _surfaces(searched):
            yield surface
    for compared in [each for each in comparisons([board]) if each.has_runs][:_PIPELINES]:
        yield sampler_figures.box_plots(compared, styles)
        yield sampler_figures.on_target(compared, styles)
        if ranks := ranks_over_runs(compared):
            about = f"{ranks.searched_by} over {ranks.blocks} runs on the same folds"
            drawing = sampler_figures.critical_difference(
                ranks.samplers, ranks.by_measure[ranks.searched_by], about, styles
            )
            yield drawing.of_pipeline(compared.focus.row)


def overall_drawings(boards: list[Board], styles: Styles) -> Iterator[Drawing]:
    """The figures across data sets and pipelines."""
    if ranks := ranks_over_tasks(comparisons(boards)):
        for words, ranking in deciding_rankings(ranks).items():
            yield sampler_figures.critical_difference(
                ranks.samplers, ranking, f"{words} over {ranks.blocks} tasks", styles
            )


def _surfaces(rows: list[Row]) -> Drawing | None:
    """One fold's scores over C and gamma, from the first row, under each other row's proposals."""
    first = rows[0].store.record(rows[0].jobs[0].id)
    names = [name for ending in ("C", "gamma") if (name := numeric_parameter(first, ending))]
    if len(names) < 2 or not (best := best_by(first, names)):
        return None
    points, scores = np.log2(list(best)), 100 * np.array(list(best.values()))
    columns, lines = np.unique(points[:, 0]), np.unique(points[:, 1])
    is_grid = rows[0].plan.is_exhaustive and min(len(columns), len(lines)) > 1
    shown = rows[1:] or rows if is_grid else rows
    wide = min(len(shown), 2 if len(shown) < 5 else 3)
    high = -(-len(shown) // wide)
    figure = Figure((COLUMN_INCHES, 1 + 2.9 * high / wide), layout="constrained")
    grid = [figure.add_subplot(high, wide, number + 1) for number in range(len(shown))]
    limits: dict[str, Any] = {"vmin": max(scores.min(), scores.max() - 20), "vmax": scores.max(), "cmap": "viridis"}
    data, starless = [], []
    for axes, row in zip(grid, shown, strict=True):
        record = row.store.record(next(job.id for job in row.jobs if job.fold == first.job.fold))
        own = best_by(record, names)
        data += [{"sampler": row.plan.sampler, "C": C, "gamma": gamma, "tuning": own[C, gamma]} for C, gamma in own]
        across, down = np.log2(list(own)).reshape(-1, 2).T
        dots = partial(axes.scatter, across, down, rasterized=len(own) > 1000)
        if is_grid:
            surface = np.full((len(lines), len(columns)), np.nan)
            surface[np.searchsorted(lines, points[:, 1]), np.searchsorted(columns, points[:, 0])] = scores
            colours: Any = axes.pcolormesh(columns, lines, surface, rasterized=True, **limits)
            if row is not rows[0]:
                dots(s=9 / wide, color="w", edgecolors="k", linewidths=0.4 / wide)
        else:
            colours = dots(c=100 * np.array(list(own.values())), s=14 / wide, **limits)
        if all(name in record.outcome.best_params for name in names):
            choice = np.log2([record.outcome.best_params[name] for name in names])
            axes.plot(*choice, "*", color="r", markeredgecolor="w", markeredgewidth=0.5, markersize=9, clip_on=False)
        else:
            starless.append(row.plan.sampler)
        axes.set_title(shortened(row.plan.sampler, 66 // wide), size=9 - wide)
        # A grid's panels all have its limits.
        if is_grid:
            axes.label_outer()
    figure.supxlabel("log2 C", size=8)
    figure.supylabel("log2 gamma", size=8)
    figure.colorbar(colours, ax=grid, label=sampler_figures.TUNING_AXIS, extend="min", location="top", aspect=30)
    whose = f"The tuning scores of {rows[0].plan.sampler}" if is_grid else "Tuning scores"
    caption = f"{whose} over C and gamma on fold {first.job.fold}, with the points that each sampler tried."
    if len(starless) < len(shown):
        caption += " A star marks its choice."
    if starless:
        caption += f" The choice of {', '.join(starless)} is not shown: it has no gamma, as with a linear kernel."
    return Drawing("surface", caption, figure, data).of_pipeline(rows[0])
