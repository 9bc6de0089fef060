"""The report: one HTML page that needs no network, and its figures as files."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.core.files import replacing
from fer_bench.datasets.face_set import FaceSet
from fer_bench.reports import result_figures, search_figures
from fer_bench.reports.comparison import comparison
from fer_bench.reports.contact_sheet import MOST_FACES, contact_sheet
from fer_bench.reports.drawing import COLOURS, encoded, styled
from fer_bench.reports.formats import cells
from fer_bench.reports.leaderboard import leaderboard
from fer_bench.reports.methods_text import methods
from fer_bench.reports.replication import replication
from fer_bench.reports.styles import Styles, sampler_styles

FaceLoader: TypeAlias = Callable[[Row], FaceSet]

# Confusion matrices are drawn for this many of a board's best pipelines.
_PIPELINES_IN_DETAIL = 4


class _Picture(NamedTuple):
    caption: str
    source: str


def write_report(boards: list[Board], path: Path, load_faces: FaceLoader | None = None) -> Path:
    """Returns the folder of figures, beside the page. Faces are shown only with `load_faces`."""
    folder, pictures, written = path.with_name(f"{path.stem}_figures"), [], set()
    styles = sampler_styles(row.plan for board in boards for row in board.rows)
    with styled():
        for number, board in enumerate(boards, start=1):
            drawn = []
            for name, caption, figure in _figures(board, styles, load_faces) if board.ranked else ():
                if figure is not None:
                    stem = re.sub(r"[\W_]+", "_", f"{number:02} {board.plan.dataset[:30]} {name}").strip("_")
                    for form in ("png", "pdf"):
                        written.add(folder / f"{stem}.{form}")
                        with replacing(folder / f"{stem}.{form}") as file:
                            file.write(encoded(figure, form))
                    drawn.append(
                        _Picture(caption, f"data:image/svg+xml;base64,{b64encode(encoded(figure, 'svg')).decode()}")
                    )
            pictures.append(drawn)
    # An earlier report's figures would pass for this one's.
    for stale in {each for form in ("png", "pdf") for each in folder.glob(f"[0-9][0-9]_*.{form}")} - written:
        stale.unlink()

    template = (files("fer_bench.dashboards") / "report.html").read_text(encoding="utf-8")
    page = (
        Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        .from_string(template)
        .render(
            title=" + ".join(dict.fromkeys(each.manifest.name for board in boards for each in board.rows)),
            leaderboard=leaderboard(boards).sections,
            replication=replication(boards).sections,
            comparison=comparison(boards).sections,
            figures=[(board.title, drawn) for board, drawn in zip(boards, pictures, strict=True) if drawn],
            methods=methods(boards),
            cells=cells,
        )
    )
    with replacing(path) as file:
        file.write(page.encode())
    return folder


def _figures(board: Board, styles: Styles, load_faces: FaceLoader | None) -> Iterator[tuple[str, str, Figure | None]]:
    """Each figure's name and caption, and the figure if there is anything to draw."""
    yield "accuracy time", "Accuracy against time.", result_figures.accuracy_against_time(board, styles)
    best_by_pipeline = list({each.plan.pipeline: each for each in reversed(board.ranked)}.values())
    rows = sorted(best_by_pipeline, key=lambda each: -each.accuracy)[: len(COLOURS)]
    yield (
        "confusion",
        "Confusion matrices of the best pipelines.",
        result_figures.confusion_matrices(rows[:_PIPELINES_IN_DETAIL]),
    )
    yield "roc", "ROC and error rates, with each image claiming each class.", result_figures.roc_curves(rows)

    for drawing in search_figures.drawings(board, styles):
        yield f"{drawing.kind} {drawing.pipeline[:40]}", f"{drawing.pipeline}: {drawing.caption}", drawing.figure
    yield "sizes", "The best tuning score at each size.", result_figures.size_curves(rows[:_PIPELINES_IN_DETAIL])

    if load_faces and rows[0].data.keys is not None:
        faces, best = load_faces(rows[0]), rows[0].predictions()
        wrong, classes = (
            np.flatnonzero(best.truth != best.predicted)[: MOST_FACES // 2],
            best.classes,
        )
        captions = [f"{classes[best.truth[at]]}\nas {classes[best.predicted[at]]}" for at in wrong]
        yield (
            "mistakes",
            f"Mistakes of {rows[0].name}.",
            contact_sheet(faces.images[best.positions[wrong]], captions) if captions else None,
        )
