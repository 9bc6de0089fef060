"""Figures of one row: its confusion matrix, its classes' ROC curves, and its tuning score by size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fer_bench.analysis.breakdown import confusion_counts
from fer_bench.analysis.curves import class_rates, size_scores
from fer_bench.analysis.details import MOST_MATRIX_CLASSES, confusion_lines
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.histories import numeric_parameter
from fer_bench.analysis.samplers.styles import Styles
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.core.arrays import Array
from fer_bench.metrics.verification import Verification
from fer_bench.reports.figures.drawing import (
    COLUMN_INCHES,
    Drawing,
    encoded,
    line_look,
    panels,
    sampler_look,
    shortened,
    styled,
)

_SIZES = {"n_components": "Components kept", "hidden": "Hidden units"}
_MOST_CORNERS = 400


def confusion_matrix(row: Row) -> Drawing:
    """With counts and shares in the cells, if there are few enough classes to read them."""
    counts, classes = confusion_counts(row), [shortened(each, 14) for each in row.classes]
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, (axes,) = panels(1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    axes.spines[:].set(visible=True, linewidth=0.5)
    if len(classes) > MOST_MATRIX_CLASSES:
        figure.colorbar(image, label="Share of the true class (%)")
        axes.set(xlabel="Predicted class number", ylabel="True class number")
        return Drawing("confusion", "Confusion matrix.", figure, confusion_lines(row)).of_row(row)
    figure.set_size_inches(COLUMN_INCHES, 3.35)
    axes.set_xticks(range(len(classes)), classes, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="Predicted", ylabel="True")
    axes.tick_params(length=0)
    has_room = len(classes) <= 8
    for (down, across), share in np.ndenumerate(shares):
        count = counts[down, across]
        percent = f"{share:.0f}%" if share >= 0.5 else "<1%"
        words = f"{count}\n{percent}" if has_room and count else str(count)
        colour = "white" if share > 55 else "black" if count else "0.6"
        size = 7 if has_room else 6
        # Out of the layout, which would measure every cell's text several times.
        axes.text(across, down, words, ha="center", va="center", size=size, color=colour, in_layout=False)
    caption = "Confusion matrix, in predictions, shaded by their share of the true class."
    return Drawing("confusion", caption, figure, confusion_lines(row)).of_row(row)


def class_rocs(row: Row) -> Iterator[Drawing]:
    """Nothing for an identity set, for many classes, or for a classifier that gives no scores."""
    if row.data.identity or len(row.classes) > MOST_MATRIX_CLASSES:
        return
    if not (curves := class_rates(row.records())):
        return
    figure, (axes,) = panels(1)
    handles, data = [], []
    for number, (label, rates) in enumerate(curves.items()):
        far, frr = corners(rates)
        handles += axes.plot(100 * far, 100 - 100 * frr, clip_on=False, **line_look(number))
        data += [
            {"label": label, "false_positive_rate": x, "true_positive_rate": 1 - y, "area": rates.area}
            for x, y in zip(far.tolist(), frr.tolist(), strict=True)
        ]
    axes.set(xlabel="False positive rate (%)", ylabel="True positive rate (%)", xlim=(-1, 100), ylim=(0, 101))
    names = [f"{shortened(label, 14)} ({rates.area:.3f})" for label, rates in curves.items()]
    axes.legend(handles, names, loc="lower right", title="Class (area)", title_fontsize=7, labelspacing=0.25)
    caption = "Receiver operating characteristic (ROC) of each class against the others, over the pooled test folds."
    yield Drawing("roc", caption, figure, data).of_row(row)


def size_curves(row: Row, styles: Styles) -> Iterator[Drawing]:
    """One for each size that the row tuned."""
    records, style = row.records(), styles[row.plan.sampler]
    for ending, title in _SIZES.items():
        parameter = numeric_parameter(records[0], ending)
        if parameter is None or len(points := size_scores(records, parameter)) < 2:
            continue
        sizes, means, deviations, _ = np.array(points, float).T
        figure, (axes,) = panels(1)
        line = axes.plot(sizes, 100 * means, **sampler_look(style))
        low, high = 100 * (means - deviations), 100 * (means + deviations)
        axes.fill_between(sizes, low, high, color=style.colour, alpha=0.15, linewidth=0)
        axes.legend(line, [shortened(row.plan.sampler)], loc="best")
        axes.set(xlabel=title, ylabel=f"Best tuning {METRIC_NAMES[row.metric].words} (%)")
        band = " The band is one standard deviation over the jobs." if len(records) > 1 else ""
        caption = f"The best tuning score at each size, as a mean over the jobs that tried it.{band}"
        yield Drawing(f"size {ending}", caption, figure, [each._asdict() for each in points]).of_row(row)


def plot_row(row: Row, folder: Path) -> None:
    """Write a row's picture for MLflow, which draws the tuning curve itself."""
    with styled():
        (folder / "confusion.png").write_bytes(encoded(confusion_matrix(row).figure, "png"))


def corners(rates: Verification) -> tuple[Array, Array]:
    """The false accept and reject rates where the curve turns: all, or enough of them for the eye."""
    rises = np.flatnonzero(np.diff(rates.frr))
    rises = rises[:: 1 + 2 * len(rises) // _MOST_CORNERS]
    kept = np.unique([0, *rises, *(rises + 1), np.argmin(rates.frr), len(rates.frr) - 1])
    return rates.far[kept], rates.frr[kept]
