"""The page's section for each study: its tables and its figures."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fer_bench.analysis.boards import Board
from fer_bench.analysis.studies import STUDIES
from fer_bench.analysis.studies.study import RowLines
from fer_bench.reports.figures.drawing import Drawing, styled
from fer_bench.reports.figures.figure_files import FigureFolder, SavedFigure
from fer_bench.reports.figures.studies import drawings_of
from fer_bench.reports.figures.studies.robustness import corruption_sheet
from fer_bench.reports.page.page_figures import FaceLoader
from fer_bench.reports.tables import Section, first_rows
from fer_bench.reports.tables.studies import sections_of

_LEADING_ROWS, _MOST_LINES = 15, 120


class StudyView(NamedTuple):
    name: str
    tables: list[Section]
    figures: list[SavedFigure]


def study_views(
    boards: Sequence[Board], asked: Collection[str], folder: FigureFolder, load_faces: FaceLoader | None
) -> dict[Board | None, list[StudyView]]:
    """By board, with None for the studies that span several. They cover the leading rows and the `asked` pipelines."""
    leading = {row for board in boards for row in board.listed[:_LEADING_ROWS]}
    views: dict[Board | None, list[StudyView]] = {board: [] for board in (None, *boards)}
    for name, study in STUDIES.items():
        remedy = f"`fer-bench show {name}` has all"
        for found in study.of(boards, lambda row: row in leading or row.plan.pipeline in asked):
            board = None if study.spans_boards else found[0].board
            shown = [first_rows(section, _MOST_LINES, remedy) for section in sections_of(name, found)]
            if any(len(each.board.rows) > _LEADING_ROWS for each in found):
                shown[-1].notes.append(f"This covers a leaderboard's first {_LEADING_ROWS} rows; {remedy}.")
            with styled():
                figures = [folder.save(each, board) for each in _drawings(name, found, load_faces)]
            views[board].append(StudyView(name, shown, figures))
    return views


def _drawings(name: str, found: list[RowLines], load_faces: FaceLoader | None) -> Iterator[Drawing]:
    """A study's own figures come from results alone. Only the page knows whether real faces may be shown."""
    yield from drawings_of(name, found)
    if name == "robustness":
        row = found[0].row
        yield corruption_sheet(row, load_faces(row) if load_faces and row.data.keys is not None else None)
