"""How often each unit of a mask is kept: on the face if the units have places, and else in their order."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.study import RowLines
from fer_bench.core.arrays import Array
from fer_bench.core.masks import Grid, MaskSpace
from fer_bench.reports.figures.drawing import COLUMN_INCHES, Drawing, line_look, shortened

_FACES_ACROSS, _FACE_INCHES, _STRIP_INCHES = 4, 1.5, 0.75
_COLOURS = ScalarMappable(Normalize(0, 100), "viridis")


def drawings(found: list[RowLines]) -> Iterator[Drawing]:
    """One for each pipeline, with a panel for each sampler that searched."""
    by_pipeline: dict[tuple[str, str], dict[Row, Array]] = defaultdict(dict)
    for _, row, lines in found:
        if row.spent.proposals:
            kept = 100 * np.mean([line["mask"] for line in lines], axis=0)
            by_pipeline[row.plan.pipeline, row.plan.pipeline_digest][row] = kept
    for percents in by_pipeline.values():
        first = next(iter(percents))
        if mask := first.jobs[0].mask:
            yield _drawing(percents, mask.space).of_pipeline(first)


def _drawing(percents: dict[Row, Array], space: MaskSpace) -> Drawing:
    caption = f"How often each of the {space.offered:,} {space.unit} is kept, over folds and runs."
    if space.grid:
        figure = _on_faces(percents, space.grid, space.units_a_cell)
        caption += " A disc's area and colour show the share" + (
            "." if space.unit == "cells" else ", as a mean over the columns of its cell."
        )
    else:
        figure = _in_order(percents, space.unit)
        caption += " The dashed line is the mean, which a random choice would give each."
    data = [
        {"sampler": row.plan.sampler, "unit": unit, "kept_percent": percent}
        for row, kept in percents.items()
        for unit, percent in enumerate(kept.tolist())
    ]
    return Drawing("masks", caption, figure, data)


def by_cell(percents: Array, grid: Grid, units_a_cell: int) -> Array:
    """The mean of each cell's units."""
    return percents.reshape(-1, grid.rows * grid.columns, units_a_cell).mean(axis=(0, 2))


def _on_faces(percents: dict[Row, Array], grid: Grid, units_a_cell: int) -> Figure:
    across = min(len(percents), _FACES_ACROSS)
    down = -(-len(percents) // across)
    figure = Figure((_FACE_INCHES * across + 0.7, (_FACE_INCHES + 0.15) * down), layout="constrained")
    for number, (row, kept) in enumerate(percents.items(), start=1):
        axes = figure.add_subplot(down, across, number)
        if face := row.plan.mean_face:
            axes.imshow(face.unpacked(), cmap="gray", extent=(0, 1, 1, 0), interpolation="bicubic")
        _discs(axes, by_cell(kept, grid, units_a_cell), grid)
        axes.set(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[], aspect="equal", title=shortened(row.plan.sampler, 22))
        axes.spines[:].set_visible(False)
    figure.colorbar(_COLOURS, ax=figure.axes, label="Kept, %", shrink=0.85)
    return figure


def _discs(axes: Axes, percents: Array, grid: Grid) -> None:
    """They leave the face to be seen between them."""
    height, width = (grid.bottom - grid.top) / grid.rows, (grid.right - grid.left) / grid.columns
    rows, columns = np.divmod(np.arange(len(percents)), grid.columns)
    centres = np.c_[grid.left + (columns + 0.5) * width, grid.top + (rows + 0.5) * height]
    sizes = 0.7 * min(height, width) * np.sqrt(percents / 100)
    discs = EllipseCollection(sizes, sizes, 0, units="xy", offsets=centres, offset_transform=axes.transData)
    discs.set_facecolor(_COLOURS.to_rgba(percents).tolist())
    axes.add_collection(discs)


def _in_order(percents: dict[Row, Array], unit: str) -> Figure:
    figure = Figure((COLUMN_INCHES, 0.45 + _STRIP_INCHES * len(percents)), layout="constrained")
    strips = figure.subplots(len(percents), sharex=True, squeeze=False)[:, 0]
    for axes, (row, kept) in zip(strips, percents.items(), strict=True):
        axes.stairs(kept, np.arange(len(kept) + 1) - 0.5, fill=True, color=line_look(0)["color"])
        axes.axhline(kept.mean(), color="k", linewidth=0.6, linestyle="--")
        axes.set(xlim=(-0.5, len(kept) - 0.5), ylim=(0, 100), yticks=(0, 50, 100), ylabel="Kept, %")
        axes.set_title(shortened(row.plan.sampler), loc="left", pad=2)
    strips[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    strips[-1].set_xlabel(f"{unit.capitalize()}, numbered from 0")
    return figure
