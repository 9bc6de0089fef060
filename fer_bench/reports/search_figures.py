"""Figures of the searches themselves. They show tuning scores, which are not results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fer_bench.analysis.boards import Board
from fer_bench.analysis.comparison import rival_samplers
from fer_bench.analysis.jobs import best_so_far
from fer_bench.analysis.rows import Row
from fer_bench.analysis.traces import best_by, numeric_parameter
from fer_bench.reports.drawing import Drawing, logarithmic, panels
from fer_bench.reports.styles import Styles

_TUNING = "Best tuning accuracy, %"
# Searches are drawn for this many of a board's best pipelines.
_PIPELINES = 4


def drawings(board: Board, styles: Styles) -> Iterator[Drawing]:
    """Every figure of the board's searches, for the report."""
    for rivals in list(rival_samplers(board))[:_PIPELINES]:
        searched = [row for row in rivals if row.costs.proposals]
        yield _convergence(searched, styles)
        if surface := _surfaces(searched, styles):
            yield surface


def _convergence(rows: list[Row], styles: Styles) -> Drawing:
    figure, grid = panels(2)
    data = []
    for axes, along in zip(grid, ("evaluations", "seconds"), strict=True):
        data += draw_convergence(axes, rows, along, styles)
    caption = "The best tuning score so far, as a mean over jobs, with a band over seeds."
    return Drawing("convergence", rows[0].plan.pipeline, caption, figure, data)


def draw_convergence(axes: Axes, rows: list[Row], along: str, styles: Styles) -> list[dict[str, Any]]:
    """Means over the jobs. The band runs from the lowest seed's mean to the highest's. Returns the points."""
    handles, data = [], []
    for row in rows:
        records, (label, colour, marker) = row.records(), styles[row.plan.sampler]
        places = [np.array(getattr(record.outcome.trace, along)) for record in records]
        curves = [100 * best_so_far(record.outcome.trace) for record in records]
        first = max(at[~np.isnan(curve)][0] for at, curve in zip(places, curves, strict=True))
        marks = np.geomspace(first, max(at[-1] for at in places), 150) * (1 + 1e-9)
        values = np.array(
            [curve[np.searchsorted(at, marks, "right") - 1] for at, curve in zip(places, curves, strict=True)]
        )
        seeds = np.array([record.job.seed for record in records])
        by_seed = np.array([values[seeds == seed].mean(axis=0) for seed in np.unique(seeds)])
        handles += axes.plot(marks, values.mean(axis=0), color=colour, marker=marker, markersize=4, markevery=[-1])
        axes.fill_between(marks, by_seed.min(axis=0), by_seed.max(axis=0), color=colour, alpha=0.2, linewidth=0)
        data += [
            {"sampler": label, along: float(mark), "tuning_percent": float(mean)}
            for mark, mean in zip(marks, values.mean(axis=0), strict=True)
        ]
    logarithmic(axes.xaxis)
    # The first few guesses are at chance, and would flatten the part that matters.
    finals = [np.asarray(line.get_ydata())[-1] for line in handles]
    axes.set_ylim(max(axes.get_ylim()[0], min(finals) - 12), min(axes.get_ylim()[1], max(finals) + 3))
    axes.set(xlabel=along.title(), ylabel=_TUNING)
    axes.legend(handles, [styles[row.plan.sampler].label for row in rows], frameon=False, loc="lower right")
    return data


def _surfaces(rows: list[Row], styles: Styles) -> Drawing | None:
    """One fold's scores over C and gamma, from the first row, under each other row's proposals."""
    first = rows[0].store.record(rows[0].jobs[0].id)
    names = [numeric_parameter(first, name) for name in ("C", "gamma")]
    if None in names or not (best := best_by(first, [str(name) for name in names])):
        return None
    points, scores = np.log2(list(best)), 100 * np.array(list(best.values()))
    columns, lines = np.unique(points[:, 0]), np.unique(points[:, 1])
    is_grid = rows[0].plan.sampler_kind == "grid" and min(len(columns), len(lines)) > 1
    shown = rows[1:] or rows if is_grid else rows
    figure, grid = panels(len(shown))
    limits: dict[str, Any] = {"vmin": max(scores.min(), scores.max() - 20), "vmax": scores.max(), "cmap": "viridis"}
    data = []
    for axes, row in zip(grid, shown, strict=True):
        record = row.store.record(next(job.id for job in row.jobs if job.fold == first.job.fold))
        own = best_by(record, [str(name) for name in names])
        data += [{"sampler": row.plan.sampler, "C": C, "gamma": gamma, "tuning": own[C, gamma]} for C, gamma in own]
        across, down = np.log2(list(own)).reshape(-1, 2).T
        if is_grid:
            surface = np.full((len(lines), len(columns)), np.nan)
            surface[np.searchsorted(lines, points[:, 1]), np.searchsorted(columns, points[:, 0])] = scores
            colours: Any = axes.pcolormesh(columns, lines, surface, rasterized=True, **limits)
            if row is not rows[0]:
                axes.scatter(across, down, s=9, color="w", edgecolors="k", linewidths=0.4, rasterized=len(own) > 1000)
        else:
            colours = axes.scatter(
                across, down, c=100 * np.array(list(own.values())), s=14, rasterized=len(own) > 1000, **limits
            )
        if all(name in record.outcome.best_params for name in names):
            choice = np.log2([record.outcome.best_params[str(name)] for name in names])
            axes.plot(*choice, "*", color="r", markeredgecolor="w", markersize=12)
        axes.set(
            xlabel="log2 C", ylabel="log2 gamma", title=f"{styles[row.plan.sampler].label}, fold {record.job.fold}"
        )
        figure.colorbar(colours, ax=axes, label=_TUNING, extend="min")
    caption = "Tuning scores over C and gamma, with each sampler's points. The star is its choice."
    return Drawing("surface", rows[0].plan.pipeline, caption, figure, data)
