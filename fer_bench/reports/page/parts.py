"""The page's parts: for each topic of a board, or of all boards, its tables and its figures."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from fer_bench.analysis.boards import Board
from fer_bench.analysis.headlines import PAPER, PIPELINES, SAMPLERS
from fer_bench.analysis.samplers.styles import sampler_styles
from fer_bench.analysis.studies import STUDIES
from fer_bench.analysis.studies.study import RowLines
from fer_bench.reports.figures import search_figures
from fer_bench.reports.figures.drawing import Drawing, styled
from fer_bench.reports.figures.figure_files import FigureFolder, SavedFigure
from fer_bench.reports.figures.studies import drawings_of
from fer_bench.reports.figures.studies.robustness import corruption_sheet
from fer_bench.reports.page import page_figures
from fer_bench.reports.page.page_figures import FaceLoader
from fer_bench.reports.tables import Section, first_rows
from fer_bench.reports.tables.best import best
from fer_bench.reports.tables.comparison import comparison
from fer_bench.reports.tables.leaderboard import leaderboard
from fer_bench.reports.tables.replication import replication
from fer_bench.reports.tables.studies import sections_of

_LEADING_ROWS, _MOST_LINES = 15, 120


class Part(NamedTuple):
    # As that of a headline.
    topic: str
    tables: list[Section]
    figures: list[SavedFigure]


# None has those that span several boards.
Parts: TypeAlias = dict[Board | None, list[Part]]


@dataclass(frozen=True)
class PartMaker:
    """It writes the figures into `folder`. The `asked` pipelines get their own, and faces need `load_faces`."""

    boards: list[Board]
    folder: FigureFolder
    asked: Collection[str] = ()
    load_faces: FaceLoader | None = None

    def parts(self) -> Parts:
        """A board's first part is its pipelines', whose one table is the leaderboard."""
        boards, standings = self.boards, leaderboard(self.boards).sections
        styles = sampler_styles(row.plan for board in boards for row in board.rows)
        parts: Parts = {}
        for board, standing in zip(boards, standings, strict=False):
            samplers = [section for section in comparison([board]).sections if section.dataset]
            parts[board] = [
                self._part(
                    PIPELINES, [standing], page_figures.drawings(board, styles, self.asked, self.load_faces), board
                ),
                self._part(SAMPLERS, samplers, search_figures.drawings(board, styles), board),
            ]
        over_tasks = [section for section in comparison(boards).sections if not section.dataset]
        parts[None] = [
            self._part(PIPELINES, [*best(boards).sections, *standings[len(boards) :]]),
            self._part(PAPER, replication(boards).sections),
            self._part(SAMPLERS, over_tasks, search_figures.overall_drawings(boards, styles)),
        ]
        for about, study in self.studies():
            parts[about].append(study)
        return {about: [part for part in own if part.tables or part.figures] for about, own in parts.items()}

    def studies(self) -> Iterator[tuple[Board | None, Part]]:
        """They cover the leading rows and the pipelines that were asked for."""
        leading = {row for board in self.boards for row in board.listed[:_LEADING_ROWS]}
        for name, study in STUDIES.items():
            remedy = f"`fer-bench show {name}` has all"
            for found in study.of(self.boards, lambda row: row in leading or row.plan.pipeline in self.asked):
                board = None if study.spans_boards else found[0].board
                shown = [first_rows(section, _MOST_LINES, remedy) for section in sections_of(name, found)]
                if any(len(each.board.rows) > _LEADING_ROWS for each in found):
                    shown[-1].notes.append(f"This covers a leaderboard's first {_LEADING_ROWS} rows; {remedy}.")
                yield board, self._part(name, shown, self._study_drawings(name, found), board)

    def _part(
        self, topic: str, tables: Sequence[Section], drawings: Iterable[Drawing] = (), board: Board | None = None
    ) -> Part:
        """Figures are drawn as `drawings` is read, and so in the style that is set here."""
        with styled():
            figures = [self.folder.save(each, board) for each in drawings]
        return Part(topic, [section for section in tables if section.rows], figures)

    def _study_drawings(self, name: str, found: list[RowLines]) -> Iterator[Drawing]:
        """A study's own figures come from results alone. Only the page knows whether real faces may be shown."""
        yield from drawings_of(name, found)
        if name == "robustness":
            row = found[0].row
            yield corruption_sheet(row, self.load_faces(row) if self.load_faces and row.data.keys is not None else None)
