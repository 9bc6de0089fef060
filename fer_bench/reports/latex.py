"""Tables for a paper. They need only booktabs, and fit the page of LaTeX's `article`, the narrowest in common use.

Nothing is scaled down. Long text wraps, columns that do not fit go into a further panel beside the row names again,
and rows that do not fit go into a further float. Widths are estimated, in digits.
"""

import re
from collections.abc import Iterator
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from fer_bench.core.errors import printable
from fer_bench.reports.tables import Section, cells

_PAGE_WIDTH, _COLUMN_GAP = 83.0, 1.5
# The most that the columns which name a row may take together, and that any other column of text may take.
_NAMES_WIDTH, _TEXT_WIDTH = 46.0, 36.0
_GROUP_WIDTH = 70.0
_PAGE_LINES, _PANEL_LINES = 62, 5
# LaTeX stops with an error when too many floats wait for a place.
_MOST_WAITING_FLOATS = 16

_WIDTHS = (
    dict.fromkeys("ABCDEFGHKLNOPQRTUVXYZw&+=<>@", 1.55)
    | dict.fromkeys("m%#", 1.7)
    | dict.fromkeys("MW", 2.0)
    | dict.fromkeys("bdhknpquvxyS", 1.15)
    | dict.fromkeys(" .,:;[]il'!|", 0.65)
)
# That of the code point that stands in for a missing glyph.
_FOREIGN_WIDTH = 10.5
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# pdfLaTeX stops at a character that it has no glyph for, so there the code point stands in.
_PREAMBLE = (
    "% Needs \\usepackage{booktabs}.\n"
    r"\providecommand{\ferchar}[2]{\ifdefined\Umathchar#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else(U+\allowbreak#2)\fi\fi}"
)


class _Column(NamedTuple):
    title: str
    texts: list[str]
    is_number: bool
    # The widest text's, and that which the column is given.
    needed: float
    width: float

    @classmethod
    def of(cls, title: str, texts: list[str], is_number: bool, widest: float) -> "_Column":
        needed = max(map(_width, (*texts, *_title_lines(title))))
        return cls(title, texts, is_number, needed, min(needed, widest))

    @property
    def kind(self) -> str:
        # A digit is half an em wide.
        return f"p{{{self.width / 2:.1f}em}}" if self.wraps else "r" if self.is_number else "l"

    def changes_at(self, row: int) -> bool:
        return bool(self.texts) and (row == 0 or self.texts[row] != self.texts[row - 1])

    @property
    def wraps(self) -> bool:
        return self.width < self.needed

    def lines(self, row: int) -> int:
        # Words rarely fill a line.
        width = _width(self.texts[row])
        return ceil(1.4 * width / self.width) if width > self.width else 1


def as_latex(sections: list[Section]) -> str:
    """`table*` floats, with the notes under the first of each section."""
    parts = [_PREAMBLE]
    for number, table in enumerate((each for section in sections for each in _floats(section)), start=1):
        parts += [table, r"\clearpage"] if number % _MOST_WAITING_FLOATS == 0 else [table]
    return "\n\n".join(parts)


def _floats(section: Section) -> Iterator[str]:
    caption, notes = f"{section.title}.", " ".join(section.notes)
    groups, columns = _grouped(_columns(section))
    tabulars: list[str] = []
    room = _room_beside(caption, notes)
    for panel in _panels(columns):
        heights = [
            max(column.lines(row) for column in panel) + (groups.lines(row) if groups.changes_at(row) else 0)
            for row in range(len(section.rows))
        ]
        rows = range(len(heights))
        while rows:
            # What is left of a panel starts a new float, unless all of it fits in this one.
            if tabulars and _PANEL_LINES + sum(heights[rows.start :]) > room:
                yield _float(caption, tabulars, notes)
                caption, tabulars, notes = f"{section.title}, continued.", [], ""
                room = _room_beside(caption, notes)
            count = max(1, sum(_PANEL_LINES + height <= room for height in accumulate(heights[rows.start :])))
            tabulars.append(_tabular(panel, groups, rows[:count]))
            room -= _PANEL_LINES + sum(heights[row] for row in rows[:count])
            rows = rows[count:]
    yield _float(caption, tabulars, notes)


def _room_beside(caption: str, notes: str) -> float:
    """In lines of a table. A caption is set in larger type."""
    return _PAGE_LINES - (2.2 * _width(caption) + 1.2 * _width(notes)) / _PAGE_WIDTH


def _float(caption: str, tabulars: list[str], notes: str) -> str:
    footer = [f"\\raggedright {_escaped(notes, _TEXT_WIDTH)}"] if notes else []
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            f"\\caption{{{_escaped(caption, _TEXT_WIDTH)}}}\\smallskip",
            "\\par\\medskip\n".join([*tabulars, *footer]),
            r"\end{table*}",
        ]
    )


def _columns(section: Section) -> list[_Column]:
    texts = cells(section)
    return [
        _Column.of(column.title, [row[at] for row in texts], bool(column.number), _TEXT_WIDTH)
        for at, column in enumerate(section.columns)
    ]


def _name_count(columns: list[_Column]) -> int:
    """A row is named by the first column and by the text that follows it."""
    return next((at for at, column in enumerate(columns) if at and column.is_number), 1)


def _grouped(columns: list[_Column]) -> tuple[_Column, list[_Column]]:
    """Of four or more names, such as a data set and protocol before a pipeline and sampler, two stay columns.

    The others become a line above each group of rows.
    """
    moved = columns[: _name_count(columns) - 2] if _name_count(columns) > 3 else []
    texts = [": ".join(names) for names in zip(*(column.texts for column in moved), strict=True)]
    return _Column.of("", texts, False, _GROUP_WIDTH), columns[len(moved) :]


def _panels(columns: list[_Column]) -> list[list[_Column]]:
    names = _squeezed(columns[: _name_count(columns)])
    panels = [list(names)] if columns else []
    for column in columns[len(names) :]:
        if sum(each.width + _COLUMN_GAP for each in (*panels[-1], column)) > _PAGE_WIDTH:
            panels.append(list(names))
        panels[-1].append(column)
    return panels


def _squeezed(columns: list[_Column]) -> list[_Column]:
    """With the widest narrowed until all fit `_NAMES_WIDTH`."""
    limit = _TEXT_WIDTH
    while limit > 1 and sum(min(column.width, limit) + _COLUMN_GAP for column in columns) > _NAMES_WIDTH:
        limit -= 1
    return [column._replace(width=min(column.width, limit)) for column in columns]


def _tabular(columns: list[_Column], groups: _Column, rows: range) -> str:
    def cell(column: _Column, text: str) -> str:
        return f"\\raggedright {_escaped(text, column.width)}" if column.wraps else _escaped(text)

    def title(column: _Column) -> str:
        if column.wraps or len(lines := _title_lines(column.title)) == 1:
            return cell(column, column.title)
        return f"\\shortstack[{'r' if column.is_number else 'l'}]{{" + r"\\".join(map(_escaped, lines)) + "}"

    # \raggedright takes over \\, so there a row ends by the longer name.
    end = r" \tabularnewline" if columns[-1].wraps else r" \\"
    body = []
    for row in rows:
        if groups.texts and (row == rows.start or groups.changes_at(row)):
            group = cell(groups, groups.texts[row])
            body.append(f"\\multicolumn{{{len(columns)}}}{{{groups.kind}}}{{\\slshape {group}}} \\tabularnewline")
        body.append(" & ".join(cell(column, column.texts[row]) for column in columns) + end)
    begin = f"\\begin{{tabular}}{{{''.join(column.kind for column in columns)}}}"
    header = " & ".join(map(title, columns)) + end
    return "\n".join([begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _title_lines(title: str) -> list[str]:
    """A long title is set in two lines, broken at the space nearest its middle."""
    spaces = [at for at, character in enumerate(title) if character == " " and title[at + 1 :] != "%"]
    if len(title) <= 12 or not spaces:
        return [title]
    middle = min(spaces, key=lambda at: abs(at - len(title) / 2))
    return [title[:middle], title[middle + 1 :]]


def _width(text: str) -> float:
    return sum(_WIDTHS.get(each, 1.0) if each < "\u0100" else _FOREIGN_WIDTH for each in text)


def _escaped(text: str, line_width: float | None = None) -> str:
    """A word longer than `line_width` may break after its punctuation or, if that is not enough, anywhere."""

    def plain(piece: str) -> str:
        return "".join(
            _ESCAPES.get(each, each) if each.isascii() else f"\\ferchar{{{each}}}{{{ord(each):04X}}}" for each in piece
        )

    def breakable(word: str, most: float) -> str:
        pieces = re.split(r"(?<=[_/=+])", word) if _width(word) > most else [word]
        units = [unit for piece in pieces for unit in (piece if _width(piece) > most else [piece])]
        return r"\allowbreak{}".join(map(plain, units))

    text = printable(text)
    return (
        plain(text) if line_width is None else " ".join(breakable(word, 0.95 * line_width) for word in text.split(" "))
    )
