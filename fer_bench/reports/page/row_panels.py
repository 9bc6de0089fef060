"""The tables that the page shows of the row that the reader chooses."""

from dataclasses import replace
from typing import NamedTuple

from fer_bench.analysis.boards import Board
from fer_bench.analysis.breakdown import misread_sample
from fer_bench.analysis.rows import Row
from fer_bench.analysis.selection import select
from fer_bench.reports.page.rendering import packed_tables
from fer_bench.reports.tables import Section, first_rows
from fer_bench.reports.tables.details import detail, page_tables

# Of a board, and of each table of a row. Paired differences grow with the square of the rows.
_MOST_ROWS = 300
_MOST_MISREAD = 60


class RowPanel(NamedTuple):
    name: str
    packed: str


class RowPanels(NamedTuple):
    # In the leaderboard's order; `shown` is the place of the one that the page opens with.
    panels: list[RowPanel]
    shown: int
    shown_tables: list[Section]


def row_panels(board: Board) -> RowPanels:
    selection, rows = select(board), board.listed[:_MOST_ROWS]
    shown = rows.index(selection.row) if selection and selection.row in rows else 0
    several = len({row.store.folder for row in board.rows}) > 1
    panels = [
        RowPanel(f"{row.name} ({row.sweep.name})" if several else row.name, packed_tables(_tables(board, row)))
        for row in rows
    ]
    return RowPanels(panels, shown, _tables(board, rows[shown]))


def _tables(board: Board, row: Row) -> list[Section]:
    sections = [
        first_rows(each, _MOST_ROWS, "`fer-bench show` prints a row in full") for each in page_tables(board, row)
    ]
    misread = _misread(row)
    return [*sections, misread] if misread.rows else sections


def _misread(row: Row) -> Section:
    """A sample of the table `mistakes`, with its columns of text."""
    mistakes, sample = detail("mistakes", row), misread_sample(row, _MOST_MISREAD)
    lines = [row.names() | each._asdict() for each in sample.images]
    columns = [column for column in mistakes.columns if not column.number and any(map(column.text, lines))]
    advice = ["`fer-bench show mistakes` has every mistake, with its seed and fold."]
    return replace(mistakes, columns=columns, rows=lines, notes=[sample.words, *mistakes.notes], advice=advice)
