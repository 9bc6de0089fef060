"""Which columns of a feature belong to which of its filters and cells, from its options. A mask chooses among them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from fer_bench.core.masks import Grid, Layout, Part
from fer_bench.faces.regions import BANDS, rows_of

Options: TypeAlias = Mapping[str, Any]


def gabor_layout(options: Options) -> Layout:
    scales, orientations, side = options["scales"], options["orientations"], options["grid"]
    parts = {
        "cells": Part(side**2, 1),
        "filters": Part(scales * orientations, side**2),
        "orientations": Part(orientations, side**2),
        "scales": Part(scales, orientations * side**2),
    }
    return Layout(parts, _grid(side, options))


def lgbp_layout(options: Options) -> Layout:
    cells, grid = lbp_layout(options)
    return Layout(cells | {"filters": Part(40, cells["cells"].units * cells["cells"].run)}, grid)


def lbp_layout(options: Options) -> Layout:
    return Layout({"cells": Part(options["grid"] ** 2, 59)}, _grid(options["grid"], options))


def lpq_layout(options: Options) -> Layout:
    return Layout({"cells": Part(options["grid"] ** 2, 256)}, _grid(options["grid"], options))


def hog_layout(options: Options) -> Layout:
    """Its cells are the overlapping blocks, each placed at its middle."""
    side, orientations, margin = options["grid"] - 1, options["orientations"], 0.5 / options["grid"]
    parts = {"cells": Part(side**2, 4 * orientations), "orientations": Part(orientations, 4)}
    return Layout(parts, _grid(side, options, margin, 1 - margin))


def sift_layout(options: Options) -> Layout:
    """Its cells are the overlapping descriptors, each placed at its middle."""
    cells, stride = options["grid"], options["stride"]
    side, start = (cells - 4) // stride + 1, (2 - stride / 2) / cells
    parts = {"cells": Part(side**2, 128), "orientations": Part(8, 1)}
    return Layout(parts, _grid(side, options, start, start + side * stride / cells))


def pixels_layout(options: Options) -> Layout:
    size = options["size"]
    width, height = (size, size) if isinstance(size, int) else map(int, size.split("x"))
    band = rows_of(options["region"], height)
    rows = band.stop - band.start
    return Layout({"cells": Part(rows * width, 1)}, Grid(rows, width, band.start / height, band.stop / height))


def _grid(side: int, options: Options, start: float = 0, stop: float = 1) -> Grid:
    """A square of cells from `start` to `stop`, as shares of the feature's region."""
    top, bottom = BANDS[options.get("region", "face")]
    return Grid(side, side, top + start * (bottom - top), top + stop * (bottom - top), start, stop)
