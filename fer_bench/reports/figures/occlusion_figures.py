"""Faces under a map of where a model looks."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fer_bench.core.errors import InputError
from fer_bench.core.files import replacing
from fer_bench.core.own_files import is_our_picture, require_ours
from fer_bench.core.progress import Track
from fer_bench.datasets.files.video import has_frames
from fer_bench.models.model import Model
from fer_bench.models.occlusion import ClassMean, Explanation, explain
from fer_bench.reports.figures.drawing import PRINT_DPI, encoded, shortened, styled

MAX_IMAGES = 5000

_MEANS, _MOST_MEANS, _LONGEST_STEM = "classes.png", 48, 50
_REMEDY = "Give another --out."
_ACROSS, _FACE_INCHES = 4, 1.5
# A smaller drop would only show the rounding of the probabilities.
_LEAST_SCALE = 0.1


def write_explanations(model: Model, paths: Sequence[Path], folder: Path, track: Track) -> list[dict[str, Any]]:
    """A picture for each face, and one of each label's mean. Returns a line for each face and each mean."""
    if len(paths) > MAX_IMAGES:
        raise InputError(f"{len(paths):,} images are above the limit of {MAX_IMAGES:,}. Give a sample of them.")
    if video := next(filter(has_frames, paths), None):
        raise InputError(f"{video} is a video or an animation. Save a frame of it as a photo.")
    require_ours(folder / _MEANS, is_our_picture, _REMEDY)
    lines, means, taken = [], defaultdict[str, ClassMean](ClassMean), set[str]()
    for seen, face in model.sightings(track(paths, "Covering faces")):
        line = {"image": seen.image, "face": seen.face, "box": seen.box and list(seen.box), "error": seen.error}
        found, path = None, None
        if face:
            found, path = explain(model, face), folder / _new_name(Path(seen.image).stem, taken)
            _save_maps({f"{found.label}, {found.probability:.0%}": found}, path)
            means[found.label].add(found)
        lines.append(line | _values(found, path))
    commonest = sorted(sorted(means, key=lambda label: -means[label].faces)[:_MOST_MEANS])
    by_title = {f"{label}, mean of {means[label].faces:,}": means[label].explanation(label) for label in commonest}
    if by_title:
        _save_maps(by_title, folder / _MEANS)
    blank = {"face": "mean", "box": None, "error": None}
    return lines + [{"image": title, **blank, **_values(each, folder / _MEANS)} for title, each in by_title.items()]


def _values(found: Explanation | None, path: Path | None) -> dict[str, Any]:
    return {
        "label": found and found.label,
        "probability": found and round(found.probability, 4),
        "largest_drop": found and round(float(found.drops.max()), 4),
        "picture": path and str(path),
        "drops": found and found.drops.round(4).tolist(),
    }


def _new_name(stem: str, taken: set[str]) -> str:
    """A photo can hold several faces, and two folders the same name, which some systems match in any case."""
    names = (f"{stem[:_LONGEST_STEM]}-explained{f'-{number}' * (number > 1)}.png" for number in count(1))
    name = next(each for each in names if each.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _save_maps(found: dict[str, Explanation], path: Path) -> None:
    """By title. Each has its own scale, since a cover costs one class far more than another."""
    require_ours(path, is_our_picture, _REMEDY)
    across, down = min(len(found), _ACROSS), -(-len(found) // _ACROSS)
    with styled():
        figure = Figure(((_FACE_INCHES + 0.6) * across, (_FACE_INCHES + 0.3) * down), layout="constrained")
        for number, (title, each) in enumerate(found.items(), start=1):
            axes, points = figure.add_subplot(down, across, number), 100 * each.drops
            scale = max(float(np.abs(points).max()), _LEAST_SCALE)
            axes.imshow(each.picture, cmap="gray", vmin=0, vmax=255, extent=(0, 1, 0, 1))
            colours = axes.imshow(
                points, cmap="bwr", vmin=-scale, vmax=scale, extent=(0, 1, 0, 1), alpha=0.5, interpolation="bicubic"
            )
            axes.set_title(shortened(title))
            axes.set_axis_off()
            bar = figure.colorbar(colours, cax=axes.inset_axes((1.04, 0, 0.05, 1)))
            bar.set_label("Drop when covered (points)", size=6)
            bar.ax.tick_params(labelsize=6)
        with replacing(path) as file:
            file.write(encoded(figure, "png", PRINT_DPI))
