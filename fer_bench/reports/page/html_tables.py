"""What the page's template needs to know of a table, beyond its `Section`."""

from itertools import groupby, takewhile
from typing import Any, NamedTuple

from fer_bench.reports.formats import as_csv
from fer_bench.reports.latex import latex_pieces
from fer_bench.reports.tables import Column, Section

# Numbers that say which row this is, and measure nothing.
_NAMING_NUMBERS = ("level", "train_size", "seed", "fold")


class Group(NamedTuple):
    """A cell of the upper line of headings. A column of no group has an empty one to itself."""

    title: str
    start: int
    columns: int


def name_columns(section: Section) -> range:
    """The places of those that tell one row from another, and so stay in sight while the rest scroll."""
    columns = section.columns
    start = int(len(columns) > 1 and not _names(columns[0]) and not columns[1].number)
    count = len(list(takewhile(_names, columns[start:])))
    return range(start, start + (count if 0 < count < len(columns) - start else 1))


def groups(section: Section) -> list[Group]:
    """Empty if no column has a group. Names are in none, because a narrow screen joins their columns."""
    names = name_columns(section)
    titles = ["" if at in names else column.group for at, column in enumerate(section.columns)]
    runs = (list(run) for _, run in groupby(range(len(titles)), lambda at: titles[at] or at))
    return [Group(titles[run[0]], run[0], len(run)) for run in runs] if any(titles) else []


def copies(section: Section) -> dict[str, Any]:
    """What the script makes LaTeX and CSV of, with the rows that are shown in their order."""
    pieces = latex_pieces(section)
    latex = pieces._asdict() | {"panels": [panel._asdict() for panel in pieces.panels]}
    return {"latex": latex, "csv": as_csv(section.rows)}


def _names(column: Column) -> bool:
    return column.number is None or column.number in _NAMING_NUMBERS
