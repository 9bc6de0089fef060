"""Figures that set a board's rows side by side."""

from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fer_bench.analysis.boards import Board
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.rows import Row, error_rates
from fer_bench.analysis.samplers.styles import Styles
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports.figures.drawing import (
    COLUMN_INCHES,
    Drawing,
    line_look,
    logarithmic,
    panels,
    sampler_look,
    shortened,
)
from fer_bench.reports.figures.row_figures import corners
from fer_bench.reports.figures.studies import score_axis

_MOST_RANKED, _MOST_TIMED, _MOST_CURVES = 15, 8, 6
_LINE_INCHES = 0.135


def drawings(board: Board, styles: Styles) -> Iterator[Drawing]:
    """Nothing for a board with no complete row."""
    if len(board.ranked) > 1:
        yield _ranking(board, styles)
        if timed := _accuracy_against_time(board, styles):
            yield timed
    if board.data.identity:
        yield from _verification(board)


def _ranking(board: Board, styles: Styles) -> Drawing:
    pipelines = board.by_pipeline()[:_MOST_RANKED]
    rows = [row for own in pipelines for row in own]
    figure, (axes,) = panels(1)
    place, ticks = 0.0, []
    for own in pipelines:
        ticks.append(place + 0.25 * (len(own) - 1))
        for row in sorted(own, key=lambda row: list(styles).index(row.plan.sampler)):
            value, low, high = (100 * share for share in row.scores.of(board.metric))
            style = styles[row.plan.sampler]
            axes.plot([low, high], [place, place], color=style.colour, linewidth=0.9)
            axes.plot(value, place, **sampler_look(style))
            place += 0.5
        place += 0.5
    axes.set_yticks(ticks, [shortened(own[0].plan.pipeline) for own in pipelines])
    axes.set(xlabel=score_axis(board.metric), ylim=(place - 0.3, -0.7))
    axes.tick_params(axis="y", length=0)
    axes.locator_params("x", nbins=6, steps=(1, 2, 5, 10))
    axes.grid(axis="x", color="0.9", linewidth=0.5)
    figure.set_size_inches(COLUMN_INCHES, 0.65 + 0.19 * place + _sampler_legend(figure, rows, styles))
    which = f"the {len(pipelines)} leading pipelines" if len(rows) < len(board.ranked) else "each pipeline"
    caption = f"Test {METRIC_NAMES[board.metric].words} of {which}, with its 95% interval."
    return Drawing("accuracy", caption, figure, [_point(board, row) for row in rows])


def _accuracy_against_time(board: Board, styles: Styles) -> Drawing | None:
    leading = board.by_pipeline()[:_MOST_TIMED]
    pipelines = [timed for own in leading if (timed := [row for row in own if _seconds(row)])]
    if not pipelines:
        return None
    figure, (axes,) = panels(1)
    lines = []
    for number, own in enumerate(pipelines, start=1):
        own.sort(key=_seconds)
        seconds, accuracies = [_seconds(row) for row in own], [100 * board.score(row) for row in own]
        axes.plot(seconds, accuracies, color="0.75", linewidth=0.7)
        for row, *point in zip(own, seconds, accuracies, strict=True):
            axes.plot(*point, **sampler_look(styles[row.plan.sampler]))
        axes.annotate(str(number), (seconds[-1], accuracies[-1]), (4, 0), textcoords="offset points", va="center")
        lines.append(f"{number}  {shortened(own[0].plan.pipeline)}")
    axes.margins(0.08)
    logarithmic(axes.xaxis)
    rows = [row for own in pipelines for row in own]
    estimated = ", estimated" if any(row.is_replayed for row in rows) else ""
    axes.set(xlabel=f"Search and fit (CPU seconds a job{estimated})", ylabel=score_axis(board.metric))
    blanks = [Line2D([], [], linestyle="")] * len(lines)
    figure.legend(blanks, lines, loc="outside lower center", ncols=2, handlelength=0, handletextpad=0)
    legends = _sampler_legend(figure, rows, styles) + _LINE_INCHES * -(-len(lines) // 2)
    figure.set_size_inches(COLUMN_INCHES, 2.4 + legends)
    joined = ", and a line joins its samplers" * (len(rows) > len(pipelines))
    caption = (
        f"Test {METRIC_NAMES[board.metric].words} against the CPU time that it took. A number marks a pipeline{joined}."
    )
    data = [_point(board, row) | {"seconds": _seconds(row), "replayed": row.is_replayed} for row in rows]
    return Drawing("accuracy by time", caption, figure, data)


def _verification(board: Board) -> Iterator[Drawing]:
    leading = (own[0] for own in board.by_pipeline()[:_MOST_CURVES])
    curves = {row: rates for row in leading if (rates := error_rates(row.records()))}
    if not curves:
        return
    (errors_figure, (errors,)), (roc_figure, (roc,)) = panels(1), panels(1)
    data = []
    for number, (row, rates) in enumerate(curves.items()):
        far, frr = corners(rates)
        errors.plot(100 * far, 100 * frr, **line_look(number))
        roc.plot(100 * far, 100 - 100 * frr, **line_look(number))
        data += [{**row.names(), "far": x, "frr": y} for x, y in zip(far.tolist(), frr.tolist(), strict=True)]
    highest = min(100, 105 * max(rates.frr_at(1e-4) for rates in curves.values()) + 1)
    errors.set(ylabel="False reject rate, FRR (%)", ylim=(0, highest))
    roc.set(ylabel="True accept rate (%)", ylim=(100 - highest, 100 + highest / 100))
    names = [f"{shortened(row.plan.pipeline)} (EER {rates.equal_error_rate:.1%})" for row, rates in curves.items()]
    for axes in (errors, roc):
        axes.set(xlabel="False accept rate, FAR (%)", xlim=(0.01, 100))
        logarithmic(axes.xaxis)
        axes.legend(list(axes.lines), names, loc="lower right" if axes is roc else "upper right")
    subject = (
        f"of {', '.join(row.name for row in curves)}, with each image claiming each person. "
        "At the equal error rate (EER), false accepts and false rejects are as likely."
    )
    yield Drawing("far frr", f"Error rates {subject}", errors_figure, data)
    yield Drawing("roc", f"Receiver operating characteristic (ROC) {subject}", roc_figure, data)


def _seconds(row: Row) -> float:
    return row.spent.search_seconds + row.spent.fit_seconds


def _point(board: Board, row: Row) -> dict[str, Any]:
    return row.names() | interval_values(board.score_name, row.scores.of(board.metric))


def _sampler_legend(figure: Figure, rows: list[Row], styles: Styles) -> float:
    """Above the axes. Returns its height in inches."""
    used = [name for name in styles if any(row.plan.sampler == name for row in rows)]
    handles = [Line2D([], [], **sampler_look(styles[name]), linestyle="") for name in used]
    labels = [shortened(name) for name in used]
    across = 3 if max(map(len, labels)) <= 15 else 2
    figure.legend(handles, labels, loc="outside upper center", ncols=across, handletextpad=0, columnspacing=0.8)
    return _LINE_INCHES * -(-len(used) // across)
