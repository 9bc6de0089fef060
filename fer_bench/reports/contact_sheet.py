"""Faces in a grid, with captions."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from fer_bench.core.arrays import Array
from fer_bench.faces import Faces
from fer_bench.features.extractor import View

MOST_FACES = 96
_ACROSS = 12
_MISSES = {"face box": "no eyes", "whole image": "no face"}


def sample_sheet(faces: Faces) -> Figure:
    """Faces that alignment missed come first, then a sample of every class in turn."""
    misses = [_MISSES.get(each, "") for each in ([""] * len(faces) if faces.placements is None else faces.placements)]
    order = np.random.default_rng(0).permutation(len(faces))
    turns = np.empty(len(faces))
    for label in np.unique(faces.labels):
        members = order[faces.labels[order] == label]
        turns[members] = range(len(members))
    missed = np.flatnonzero(misses)[: MOST_FACES // 2]
    others = np.setdiff1d(range(len(faces)), missed)
    others = others[np.argsort(turns[others], kind="stable")][: MOST_FACES - len(missed)]
    chosen = [*missed, *others[np.argsort(faces.labels[others], kind="stable")]]
    return contact_sheet(
        faces.in_view(View(), np.array(chosen)), [f"{faces.labels[at]}\n{misses[at]}" for at in chosen]
    )


def contact_sheet(images: Array, captions: Sequence[str]) -> Figure:
    height, down = images.shape[1] / images.shape[2] + 0.35, -(-len(images) // _ACROSS)
    figure = Figure((0.9 * _ACROSS, 0.9 * height * down))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _ACROSS), ylim=(height * down, 0))
    axes.axis("off")
    for number, (image, caption) in enumerate(zip(images, captions, strict=True)):
        left, top = number % _ACROSS, number // _ACROSS * height
        bottom = top + height - 0.35
        axes.imshow(
            image, cmap="gray", vmin=0, vmax=255, extent=(left + 0.02, left + 0.98, bottom, top + 0.04), aspect="auto"
        )
        axes.text(left + 0.5, bottom + 0.03, caption, ha="center", va="top", size=7, clip_on=True)
    return figure
