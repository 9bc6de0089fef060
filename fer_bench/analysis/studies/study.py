"""What every study is to the frames, to `show`, to the page and to MLflow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row

# A line of a frame, by column.
Line: TypeAlias = dict[str, Any]


class Metric(NamedTuple):
    """A number in a row's MLflow run. Those of one name make a curve over their steps."""

    name: str
    value: float | None
    step: int = 0


class RowLines(NamedTuple):
    """What a study says of one row. Each line starts with the row's names."""

    board: Board
    row: Row
    lines: list[Line]


class Question(NamedTuple):
    """What a study is asked, for the top of a report."""

    words: str
    # In a sentence or two about one complete row. Empty if its lines say nothing to the point.
    answer: Callable[[RowLines], str]


class Study(NamedTuple):
    """A question that is asked of leaderboard rows, such as how they bear noise."""

    # A row's lines, without its names. There are none if the study does not apply to the row.
    values: Callable[[Board, Row], Iterable[Line]]
    # Those that the frame has even when it has no lines.
    columns: Sequence[str]
    # What MLflow shows of a complete row's `values`, which are worked out only as far as they are read.
    metrics: Callable[[Iterator[Line]], Iterable[Metric]]
    # What `show` says if no row has a line.
    how_to_get: str
    # Whether one table holds the rows of several boards. Otherwise each board gets its own.
    spans_boards: bool = False
    question: Question | None = None

    def of(self, boards: Sequence[Board], wanted: Callable[[Row], bool] = lambda row: True) -> list[list[RowLines]]:
        """The wanted rows that have lines, in the leaderboard's order, as a list for each table."""
        by_board = [[self.of_row(board, row) for row in board.listed if wanted(row)] for board in boards]
        tables = [[each for found in by_board for each in found]] if self.spans_boards else by_board
        return [kept for found in tables if (kept := [each for each in found if each.lines])]

    def of_row(self, board: Board, row: Row) -> RowLines:
        names = row.names()
        return RowLines(board, row, [names | values for values in self.values(board, row)])


def with_interval(line: Line, key: str) -> list[float]:
    """A value and the two ends of its interval."""
    return [line[key + end] for end in ("", "_low", "_high")]


def lines_of(found: Iterable[RowLines]) -> list[Line]:
    return [line for each in found for line in each.lines]
