"""Which figures a report draws."""

from collections.abc import Callable, Collection, Iterator
from pkgutil import resolve_name
from typing import TypeAlias

from fer_bench.analysis.boards import DIGITS, Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.styles import Styles
from fer_bench.analysis.selection import select
from fer_bench.faces.loading import Faces
from fer_bench.reports.figures import board_figures, row_figures
from fer_bench.reports.figures.drawing import Drawing
from fer_bench.reports.figures.misread_faces import misread_faces
from fer_bench.reports.tables.details import TABLES

FaceLoader: TypeAlias = Callable[[Row], Faces]

# Beside the chosen pipeline and any that are asked for.
_LEADING_PIPELINES = 2


def drawings(board: Board, styles: Styles, asked: Collection[str], load_faces: FaceLoader | None) -> Iterator[Drawing]:
    """The figures of a board's rows. All rows of the `asked` pipelines get their own, and faces need `load_faces`."""
    yield from board_figures.drawings(board, styles)
    if not (selection := select(board)):
        return
    pipelines = sorted(board.by_pipeline(), key=lambda own: selection.row not in own)
    pipelines = [own for at, own in enumerate(pipelines) if at <= _LEADING_PIPELINES or own[0].plan.pipeline in asked]
    for own in pipelines:
        for row in own if own[0].plan.pipeline in asked else [_tuned_best(board, own)]:
            yield row_figures.confusion_matrix(row)
    for row in board.ranked:
        if row is selection.row or row.plan.pipeline in asked:
            for path in filter(None, (table.figures for table in TABLES.values())):
                yield from resolve_name(path)(row)
    for own in pipelines:
        yield from row_figures.size_curves(max(own, key=lambda row: row.spent.evaluations), styles)
    if load_faces and board.data.keys is not None:
        yield from misread_faces(selection.row, load_faces(selection.row))


def _tuned_best(board: Board, rows: list[Row]) -> Row:
    return max((row for row in board.rows if row in rows), key=lambda row: round(row.tuning_score or 0, DIGITS))
