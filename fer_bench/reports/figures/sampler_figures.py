"""Figures of samplers over their runs: convergence, box plots, jobs on target, and critical differences."""

import textwrap
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.comparison import Comparison
from fer_bench.analysis.samplers.histories import convergence
from fer_bench.analysis.samplers.runs import FITNESS, TUNING
from fer_bench.analysis.samplers.styles import Style, Styles
from fer_bench.analysis.samplers.targets import NEAR
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.core.arrays import Array
from fer_bench.metrics.paired import LEVEL
from fer_bench.metrics.ranks import Ranking
from fer_bench.reports.figures.drawing import COLUMN_INCHES, Drawing, logarithmic, panels, sampler_look, shortened
from fer_bench.reports.tables.comparison import friedman_text, searched_for

TUNING_AXIS = "Best tuning score, %"
BOXES = "A box is the middle half, and its whiskers reach at most 1.5 times as far again."
_LABEL_LENGTH = 24


def convergence_curves(rows: list[Row], styles: Styles) -> Drawing:
    """The first row is the reference. If it is a grid, it is a level line in the panel by proposals."""
    figure, (by_proposal, by_time) = panels(2, across=1)
    budgeted = [row for row in rows if not row.plan.is_exhaustive] or rows
    data = _curves(by_proposal, budgeted, "proposals", styles) + _curves(by_time, rows, "seconds", styles)
    if rows[0] not in budgeted and (best := rows[0].tuning_score) is not None:
        by_proposal.axhline(100 * best, color=styles[rows[0].plan.sampler].colour, linewidth=0.8, linestyle="--")
    # With room around them, as a search of one batch is a single moment.
    times = [point["seconds"] for point in data if "seconds" in point]
    by_time.set_xlim(min(times) / 1.5, max(times) * 1.5)
    logarithmic(by_time.xaxis)
    by_proposal.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=(1, 2, 5, 10)))
    # The first few guesses are at chance, and would flatten the part that matters.
    finals = [100 * fmean(job.maximised or 0 for job in row.jobs) for row in rows]
    drawn = "1 - fitness" if rows[0].jobs[0].mask else "tuning score"
    reach = max(2.0, max(finals) - min(finals))
    early = [curve[len(curve) // 6] for curve in (np.asarray(line.get_ydata()) for line in by_proposal.lines)]
    for axes in (by_proposal, by_time):
        axes.set(ylim=(min(min(finals) - reach, min(early) - reach / 5), max(finals) + reach / 5))
        axes.set_ylabel(f"Best {drawn}, %")
    by_proposal.set_xlabel("Proposals")
    by_time.set_xlabel(f"CPU seconds{', estimated from a replay' * any(row.is_replayed for row in rows)}")
    legend(figure, by_time, [row.plan.sampler for row in rows])
    has_bands = any(point["low_percent"] < point["high_percent"] for point in data)
    caption = (
        f"The best {drawn} so far, as a mean over the folds. "
        f"{'A line is the median run, and its band the middle half of the runs. ' * has_bands}"
        "In time, each search is stretched to its sampler's mean CPU time, at which the line ends. "
        "A score counts when its batch ends, so a search of one batch is a point."
        f"{' The dashed line is the best of the grid.' * (rows[0] not in budgeted)}"
    )
    return Drawing("convergence", caption, figure, data).of_pipeline(rows[0])


def box_plots(compared: Comparison, styles: Styles) -> Drawing:
    figure, grid = panels(2, across=1)
    data = []
    by_fitness = compared.focus.runs.searched_by == FITNESS
    titles = {FITNESS: "Best fitness, % (lower is better)"} if by_fitness else {TUNING: TUNING_AXIS}
    titles[compared.metric] = f"Outer {METRIC_NAMES[compared.metric].words}, %"
    for axes, (measure, title) in zip(grid, titles.items(), strict=True):
        scores = {each.row.plan.sampler: each.runs.scores[measure] for each in compared.results}
        data += [
            {"sampler": sampler, "seed": seed, "measure": measure, "percent": 100 * score}
            for sampler, by_seed in scores.items()
            for seed, score in by_seed.items()
        ]
        boxes(axes, {sampler: 100 * np.array(list(by_seed.values())) for sampler, by_seed in scores.items()}, styles)
        axes.set_xlabel(title)
    return Drawing("runs", f"Scores over runs. {BOXES}", figure, data).of_pipeline(compared.reference.row)


def on_target(compared: Comparison, styles: Styles) -> Drawing:
    figure, (axes,) = panels(1)
    searched = [each for each in compared.results if each.row.spent.proposals]
    shown = [each for each in searched if not each.row.plan.is_exhaustive] or searched
    data = []
    for result in shown:
        costs, style = np.sort(result.arrivals.costs("proposals")), styles[result.row.plan.sampler]
        marks = np.unique([0, *costs[np.isfinite(costs)], max(job.spent.proposals for job in result.row.jobs)])
        shares = 100 * np.searchsorted(costs, marks, "right") / len(costs)
        axes.step(marks, shares, where="post", markevery=[-1], **sampler_look(style))
        data += [
            {"sampler": result.row.plan.sampler, "proposals": int(mark), "on_target_percent": float(share)}
            for mark, share in zip(marks, shares, strict=True)
        ]
    axes.set(xlabel="Proposals", ylabel="Searches on target, %", ylim=(0, 102))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=(1, 2, 5, 10)))
    legend(figure, axes, [each.row.plan.sampler for each in shown])
    caption = (
        f"The share of searches, over runs and folds, that have come within {100 * NEAR:g} points of the best "
        f"{searched_for(compared.focus.runs)} that any sampler found on their fold."
    )
    return Drawing("on target", caption, figure, data).of_pipeline(compared.reference.row)


def critical_difference(samplers: list[str], ranking: Ranking, about: str, styles: Styles) -> Drawing:
    """Demšar's diagram. `about` says what was ranked, and over what."""
    order, count = np.argsort(ranking.mean_ranks, kind="stable"), len(samplers)
    ranks, half = ranking.mean_ranks[order], (count + 1) // 2
    groups = alike_groups(ranks.tolist(), ranking.critical_difference if ranking.p_value < LEVEL else np.inf)
    first_label = 0.7 + 0.35 * len(groups)
    figure = Figure((COLUMN_INCHES, 0.6 + 0.28 * (first_label + half)), layout="constrained")
    axes = figure.add_subplot()
    margin = 0.04 * count
    for place, (at, rank) in enumerate(zip(order, ranks, strict=True)):
        style, is_left = styles[samplers[at]], place < half
        edge, depth = (1 - margin, place) if is_left else (count + margin, count - 1 - place)
        axes.plot([rank, rank, edge], [0, *[first_label + depth] * 2], color=style.colour, linewidth=1, clip_on=False)
        text = textwrap.fill(f"{shortened(samplers[at], _LABEL_LENGTH)} ({rank:.2f})", 19)
        edge += -margin if is_left else margin
        axes.text(edge, first_label + depth, text, ha="right" if is_left else "left", va="center", size=7)
    for level, (first, last) in enumerate(groups):
        axes.plot(ranks[[first, last]], [0.45 + 0.35 * level] * 2, color="k", linewidth=2.5, clip_on=False)
    axes.set(xlim=(1, count), ylim=(first_label + half - 0.5, 0), yticks=[], xticks=range(1, count + 1))
    axes.xaxis.tick_top()
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.set_title(f"Mean rank; critical difference {ranking.critical_difference:.2f}")
    data = [{"sampler": samplers[at], "mean_rank": float(ranking.mean_ranks[at])} for at in order]
    caption = (
        f"Mean ranks in {about}, of which 1 is the best ({friedman_text(ranking)}). "
        "A bar joins samplers that the tests of Friedman and Nemenyi do not tell apart at the 5% level."
    )
    return Drawing(f"critical difference in {about.partition(' ')[0]}", caption, figure, data)


def alike_groups(ranks: list[float], reach: float) -> list[tuple[int, int]]:
    """The first and last places of each longest stretch of the sorted `ranks` that spans at most `reach`."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(at for at, other in enumerate(ranks) if other - rank <= reach)
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups


def _curves(
    axes: Axes, rows: list[Row], along: Literal["proposals", "seconds"], styles: Styles
) -> list[dict[str, Any]]:
    data = []
    for row in rows:
        style, (marks, runs) = styles[row.plan.sampler], convergence(row, along)
        low, middle, high = 100 * quartiles(runs)
        banded_line(axes, marks, (low, middle, high), style)
        data += [
            {"sampler": row.plan.sampler, along: at, "median_percent": mid, "low_percent": under, "high_percent": over}
            for at, mid, under, over in np.c_[marks, middle, low, high].tolist()
        ]
    return data


def quartiles(runs: Array) -> Array:
    """(3, marks), of (runs, marks)."""
    return np.percentile(runs, [25, 50, 75], axis=0)


def banded_line(axes: Axes, marks: Array, heights: Iterable[Array], style: Style) -> None:
    low, middle, high = heights
    axes.plot(marks, middle, linewidth=1, markevery=[-1], **sampler_look(style))
    axes.fill_between(marks, low, high, color=style.colour, alpha=0.15, linewidth=0)


def boxes(axes: Axes, by_sampler: Mapping[str, Array], styles: Styles) -> None:
    places = -np.arange(len(by_sampler))
    drawn = axes.boxplot(
        list(by_sampler.values()),
        positions=places,
        orientation="horizontal",
        widths=0.6,
        patch_artist=True,
        medianprops={"color": "k"},
        flierprops={"markersize": 2},
    )
    for box, sampler in zip(drawn["boxes"], by_sampler, strict=True):
        box.set_facecolor((styles[sampler].colour, 0.5))
    axes.set_yticks(places, [shortened(sampler, _LABEL_LENGTH) for sampler in by_sampler])


def legend(figure: Figure, axes: Axes, samplers: list[str], across: int = 2) -> None:
    """Below the panels, where ten samplers hide no curve."""
    figure.set_figheight(figure.get_figheight() + 0.15 * -(-len(samplers) // across))
    labels = [shortened(sampler, _LABEL_LENGTH) for sampler in samplers]
    figure.legend(axes.lines[: len(samplers)], labels, frameon=False, loc="outside lower center", ncols=across)
