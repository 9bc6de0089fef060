"""The faces that a row misread, each with its file, person and classes."""

from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np
from matplotlib.figure import Figure

from fer_bench.analysis.breakdown import ImageResult, misread_sample
from fer_bench.analysis.rows import Row
from fer_bench.faces.loading import Faces
from fer_bench.faces.view import View
from fer_bench.reports.figures.drawing import COLUMN_INCHES, Drawing, shortened

_MOST_FACES, _ACROSS = 24, 6
# Of a face with its caption, and the share of that which the face takes.
_CELL_INCHES, _FACE_SHARE = 1.45, 0.68
_LINE_LETTERS = 20


def misread_faces(row: Row, faces: Faces) -> Iterator[Drawing]:
    """Nothing if it made no mistake."""
    sample = misread_sample(row, _MOST_FACES)
    if not sample.images:
        return
    positions = {name: at for job in row.jobs for name, at in zip(job.tested.names, job.tested.positions, strict=True)}
    images = faces.in_view(View(), np.array([positions[each.image] for each in sample.images]))
    down = -(-len(images) // _ACROSS)
    figure = Figure((2 * COLUMN_INCHES, _CELL_INCHES * down))
    for number, (image, result) in enumerate(zip(images, sample.images, strict=True)):
        above, left = divmod(number, _ACROSS)
        axes = figure.add_axes((left / _ACROSS, 1 - (above + _FACE_SHARE) / down, 1 / _ACROSS, _FACE_SHARE / down))
        axes.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation="none")
        axes.text(0.5, -0.03, _caption(result), transform=axes.transAxes, ha="center", va="top", size=6.5)
        axes.axis("off")
    caption = f"{sample.words} Under each are its true class and the predicted one, any person, and its file."
    yield Drawing("mistakes", caption, figure, [each._asdict() for each in sample.images]).of_row(row)


def _caption(result: ImageResult) -> str:
    classes = f"{shortened(result.label, 10)} as {shortened(result.predicted, 10)}"
    names = filter(None, [result.subject, PurePosixPath(result.image).stem])
    return "\n".join([classes, *(shortened(each, _LINE_LETTERS) for each in names)])
