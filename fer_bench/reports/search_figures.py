"""Figures of the searches themselves. They show tuning scores, which are not results."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fer_bench.analysis.rows import Row, best_so_far
from fer_bench.reports.drawing import COLOURS, logarithmic, panels
from fer_bench.results.schema import Record

_SIZES = {"n_components": "Components kept", "hidden": "Hidden size"}
_TUNING = "Best tuning accuracy, %"


def climbs(rows: list[Row]) -> Figure:
    figure, grid = panels(2)
    for axes, along in zip(grid, ("evaluations", "seconds"), strict=True):
        draw_climbs(axes, rows, along)
    return figure


def draw_climbs(axes: Axes, rows: list[Row], along: str) -> None:
    """Means over the jobs. The band runs from the lowest seed's mean to the highest's."""
    handles = []
    for row, colour in zip(rows, COLOURS, strict=False):
        places = [np.array(getattr(record.outcome.trace, along)) for record in row.records]
        curves = [100 * best_so_far(record.outcome.trace) for record in row.records]
        first = max(at[~np.isnan(curve)][0] for at, curve in zip(places, curves, strict=True))
        marks = np.geomspace(first, max(at[-1] for at in places), 150) * (1 + 1e-9)
        values = np.array(
            [curve[np.searchsorted(at, marks, "right") - 1] for at, curve in zip(places, curves, strict=True)]
        )
        seeds = np.array([record.job.seed for record in row.records])
        by_seed = np.array([values[seeds == seed].mean(axis=0) for seed in np.unique(seeds)])
        handles += axes.plot(marks, values.mean(axis=0), color=colour, marker="o", markersize=3, markevery=[-1])
        axes.fill_between(marks, by_seed.min(axis=0), by_seed.max(axis=0), color=colour, alpha=0.2, linewidth=0)
    logarithmic(axes.xaxis)
    # The first few guesses are at chance, and would flatten the part that matters.
    finals = [np.asarray(line.get_ydata())[-1] for line in handles]
    axes.set_ylim(max(axes.get_ylim()[0], min(finals) - 12), min(axes.get_ylim()[1], max(finals) + 3))
    axes.set(xlabel=along.title(), ylabel=_TUNING)
    axes.legend(handles, [row.plan.sampler for row in rows[: len(handles)]], frameon=False, loc="lower right")


def surfaces(rows: list[Row]) -> Figure | None:
    """One fold's scores over C and gamma, from the first row, under each other row's proposals."""
    first = rows[0].records[0]
    names = [_numeric_parameter(first, name) for name in ("C", "gamma")]
    if None in names:
        return None
    best = _best_by(first, [str(name) for name in names])
    points, scores = np.log2(list(best)), 100 * np.array(list(best.values()))
    columns, lines = np.unique(points[:, 0]), np.unique(points[:, 1])
    is_grid = rows[0].plan.sampler_kind == "grid" and min(len(columns), len(lines)) > 1
    shown = rows[1:] or rows if is_grid else rows
    figure, grid = panels(len(shown))
    limits: dict[str, Any] = {"vmin": max(scores.min(), scores.max() - 20), "vmax": scores.max(), "cmap": "viridis"}
    for axes, row in zip(grid, shown, strict=True):
        record = next((each for each in row.records if each.job.fold == first.job.fold), row.records[0])
        own = _best_by(record, [str(name) for name in names])
        across, down = np.log2(list(own)).T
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
        axes.plot(
            *np.log2([record.outcome.best_params[str(name)] for name in names]),
            "*",
            color="r",
            markeredgecolor="w",
            markersize=12,
        )
        axes.set(xlabel="log2 C", ylabel="log2 gamma", title=f"{row.plan.sampler}, fold {record.job.fold}")
        figure.colorbar(colours, ax=axes, label=_TUNING, extend="min")
    return figure


def size_curves(rows: list[Row]) -> Figure | None:
    """For each size, the best score with it, as a mean over the jobs that tried it."""
    tuned = {
        size: [(row, name) for row in rows if (name := _numeric_parameter(row.records[0], size))] for size in _SIZES
    }
    tuned = {size: found for size, found in tuned.items() if found}
    if not tuned:
        return None
    figure, grid = panels(len(tuned))
    colours = dict(zip((row.plan.pipeline for row in rows), COLOURS, strict=False))
    for axes, (size, found) in zip(grid, tuned.items(), strict=True):
        handles = []
        for row, name in found:
            scores = defaultdict(list)
            for record in row.records:
                for (value,), score in _best_by(record, [name]).items():
                    scores[value].append(100 * score)
            values = sorted(scores)
            handles += axes.plot(
                values, [np.mean(scores[each]) for each in values], ".-", color=colours[row.plan.pipeline]
            )
        axes.legend(handles, [f"{row.plan.pipeline} / {row.plan.sampler}" for row, _ in found], frameon=False)
        axes.set(xlabel=_SIZES[size], ylabel=_TUNING)
    return figure


def _numeric_parameter(record: Record, ending: str) -> str | None:
    for name, values in record.outcome.trace.params.items():
        if name.endswith(f"__{ending}") and all(isinstance(value, int | float) and value > 0 for value in values):
            return name
    return None


def _best_by(record: Record, names: list[str]) -> dict[tuple[float, ...], float]:
    """The best score for each setting of `names`, over the other parameters."""
    trace, best = record.outcome.trace, dict[tuple[float, ...], float]()
    for point, score in zip(zip(*(trace.params[name] for name in names), strict=True), trace.scores, strict=True):
        if score is not None:
            best[point] = max(score, best.get(point, score))
    return best
