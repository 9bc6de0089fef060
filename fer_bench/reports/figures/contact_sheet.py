"""Faces in a grid, with captions."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from fer_bench.core.arrays import Array
from fer_bench.faces.geometry import DOUBTFUL, GIVEN_BOX, NO_EYES, NO_FACE
from fer_bench.faces.loading import Faces
from fer_bench.faces.view import View

MOST_FACES = 96
_ACROSS = 12
_MOST_PAIRS = 24
_MOST_GROUPS = 20
_MISSES = {NO_EYES: "no eyes", NO_FACE: "no face", DOUBTFUL: "doubtful fit", GIVEN_BOX: "no face in box"}


def sample_sheet(faces: Faces, lookalikes: Sequence[Sequence[str]] = ()) -> Figure:
    """Faces that alignment missed, a sample of each class, a row for each group of `lookalikes`, pairs of copies."""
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
    images = list(faces.in_view(View(), np.array(chosen)))
    captions = [f"{faces.labels[at]}\n{misses[at]}" for at in chosen]

    def add_row(titled: list[tuple[str, int]]) -> None:
        # Empty places, so that these start a row.
        gap, words = -len(images) % _ACROSS, faces.labels if faces.subjects is None else faces.subjects
        images.extend([np.full((1, 1), 255, np.uint8)] * gap + [faces.thumbnails[at] for _, at in titled])
        captions.extend([""] * gap + [f"{title}\n{words[at]}" for title, at in titled])

    positions = {name: at for at, name in enumerate(faces.names.tolist())}
    for number in _spread(len(lookalikes), _MOST_GROUPS):
        names = lookalikes[number]
        add_row([(f"group {number + 1}", positions[names[at]]) for at in _spread(len(names), _ACROSS)])
    if pairs := _copy_pairs(faces):
        add_row([(f"copies {number}", at) for number, pair in enumerate(pairs, 1) for at in pair])
    return contact_sheet(images, captions)


def _spread(count: int, most: int) -> list[int]:
    """At most `most` of `count` places, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _copy_pairs(faces: Faces) -> list[Array]:
    """Those that span subject ids if there are any, since they matter most; spread over the set."""
    groups = faces.copies_across_subjects or faces.altered_copies
    return [members[:2] for members in groups[:: max(1, len(groups) // _MOST_PAIRS)][:_MOST_PAIRS]]


def contact_sheet(images: Array | Sequence[Array], captions: Sequence[str]) -> Figure:
    """Grey images in rows of 12, all drawn in the shape of the first."""
    height, down = images[0].shape[0] / images[0].shape[1] + 0.35, -(-len(images) // _ACROSS)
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
