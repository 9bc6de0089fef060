"""Figures of how well pipelines did on the outer folds."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row, error_rates
from fer_bench.analysis.traces import best_by, numeric_parameter
from fer_bench.metrics.scores import confusion
from fer_bench.reports.drawing import COLOURS, encoded, logarithmic, panels, styled
from fer_bench.reports.search_figures import draw_convergence
from fer_bench.reports.styles import Styles, sampler_styles

_MOST_NAMED_CLASSES = 12
_SIZES = {"n_components": "Components kept", "hidden": "Hidden size"}


def accuracy_against_time(board: Board, styles: Styles) -> Figure:
    """A colour for each of the leading pipelines, and a marker for each sampler."""
    figure, (axes,) = panels(1)
    figure.set_size_inches(7.5, 3.5)
    pipelines = list(dict.fromkeys(each.plan.pipeline for each in board.ranked))[: len(COLOURS)]
    samplers = list(dict.fromkeys(each.plan.sampler for each in board.ranked))
    markers = {name: styles[name].marker for name in samplers}
    colours = dict(zip(pipelines, COLOURS, strict=False))
    for each in board.ranked:
        value, low, high = (100 * share for share in each.scores.accuracy)
        seconds, colour = (
            each.costs.search_seconds + each.costs.fit_seconds,
            colours.get(each.plan.pipeline, "0.7"),
        )
        axes.plot([seconds, seconds], [low, high], color=colour, alpha=0.35, linewidth=1)
        axes.plot(seconds, value, markers[each.plan.sampler], color=colour)
    handles = [axes.plot([], [], color=colour, linewidth=5)[0] for colour in colours.values()]
    handles += [axes.plot([], [], marker, color="0.4")[0] for marker in markers.values()]
    figure.legend(handles, [*pipelines, *samplers], loc="outside right upper", frameon=False)
    logarithmic(axes.xaxis)
    axes.set(xlabel="Search and fit, seconds a job", ylabel="Accuracy, % with 95% interval")
    return figure


def confusion_matrices(rows: list[Row]) -> Figure:
    figure, grid = panels(len(rows))
    for axes, row in zip(grid, rows, strict=True):
        draw_confusion(axes, row)
    return figure


def draw_confusion(axes: Axes, row: Row) -> None:
    predictions = row.predictions()
    classes = predictions.classes
    counts = confusion(predictions.truth, predictions.predicted, len(classes))
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    if len(classes) <= _MOST_NAMED_CLASSES:
        axes.set_xticks(range(len(classes)), classes, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(classes)), classes)
        for (down, across), share in np.ndenumerate(shares):
            axes.text(across, down, f"{share:.0f}", ha="center", va="center", size=8, color="w" if share > 55 else "k")
    else:
        axes.figure.colorbar(image)
    axes.set(xlabel="Predicted", ylabel="True (% of each row)", title=f"{row.plan.pipeline} / {row.plan.sampler}")


def roc_curves(rows: list[Row]) -> Figure | None:
    """None if no row's classifier gives scores."""
    curves = [(row, rates) for row in rows if (rates := error_rates(row.records()))]
    if not curves:
        return None
    figure, (roc, errors) = panels(2)
    handles = []
    for (_, rates), colour in zip(curves, COLOURS, strict=False):
        # The corners of the staircase draw it exactly; a few hundred of them do so to the eye.
        corners = np.union1d(np.flatnonzero(np.diff(rates.frr)) + 1, [0, len(rates.frr) - 1])
        kept = np.union1d(corners[:: 1 + len(corners) // 500], corners[-1:])
        handles += roc.plot(100 * rates.far[kept], 100 - 100 * rates.frr[kept], color=colour, drawstyle="steps-post")
        errors.plot(100 * rates.far[kept], 100 * rates.frr[kept], color=colour, drawstyle="steps-post")
    roc.legend(
        handles,
        [f"{row.plan.pipeline} (EER {rates.equal_error_rate:.1%})" for row, rates in curves],
        frameon=False,
        loc="lower right",
    )
    roc.set(xlabel="False accept rate, %", ylabel="True accept rate, %")
    errors.set(xlabel="False accept rate, %", ylabel="False reject rate, %", xlim=(0.01, 100))
    logarithmic(errors.xaxis)
    return figure


def plot_row(row: Row, folder: Path) -> None:
    """A row's plots for MLflow."""
    with styled():
        figure, grid = panels(2 if row.costs.proposals else 1)
        draw_confusion(grid[0], row)
        for axes in grid[1:]:
            draw_convergence(axes, [row], "evaluations", sampler_styles(row.manifest.rows))
        (folder / "plots.png").write_bytes(encoded(figure, "png"))


def size_curves(rows: list[Row]) -> Figure | None:
    """For each size, the best score with it, as a mean over the jobs that tried it."""
    records = {row: row.records() for row in rows}
    tuned = {
        size: [(row, name) for row in rows if (name := numeric_parameter(records[row][0], size))] for size in _SIZES
    }
    tuned = {size: found for size, found in tuned.items() if found}
    if not tuned:
        return None
    figure, grid = panels(len(tuned))
    colours = dict(zip(rows, COLOURS, strict=False))
    for axes, (size, found) in zip(grid, tuned.items(), strict=True):
        handles = []
        for row, name in found:
            scores = defaultdict(list)
            for record in records[row]:
                for (value,), score in best_by(record, [name]).items():
                    scores[value].append(100 * score)
            values = sorted(scores)
            handles += axes.plot(values, [np.mean(scores[each]) for each in values], ".-", color=colours[row])
        axes.legend(handles, [row.name for row, _ in found], frameon=False)
        axes.set(xlabel=_SIZES[size], ylabel="Best tuning accuracy, %")
    return figure
