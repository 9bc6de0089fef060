"""A table's columns as a `tabular` of booktabs, or as several panels if they are too wide for one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from math import ceil
from typing import NamedTuple

from fer_bench.reports.latex.text import BOLD_FACTOR, escaped, number, width
from fer_bench.reports.tables import NO_VALUE, Column, Section
from fer_bench.reports.tables.layout import name_count, words

# In digits: the most that a column of text may take, and that the columns which name a row may take together.
TEXT_WIDTH, _NAMES_WIDTH = 36.0, 56.0
# A longer title is set in two lines.
_TITLE_WIDTH = 9.0


class TypeSize(NamedTuple):
    """In points. It is set outright, because `\\footnotesize` and its like grow with the document's type."""

    letters: int
    line: float
    digit: float
    # On each side of a column.
    padding: float

    @property
    def command(self) -> str:
        return rf"\fontsize{{{self.letters}}}{{{self.line:g}}}\selectfont\setlength{{\tabcolsep}}{{{self.padding:g}pt}}"


SIZES = ROOMY, TIGHT, SMALLEST = TypeSize(8, 9.5, 4.25, 4), TypeSize(7, 8, 3.99, 2.5), TypeSize(6, 7, 3.67, 2)


def _length(digits: float) -> str:
    """A digit is half an em wide."""
    return f"{digits / 2:.1f}em"


class _Cell(NamedTuple):
    # A number's interval or spread is its `rest`, which is aligned apart from it.
    lead: str
    rest: str
    is_bold: bool


@dataclass(frozen=True)
class _SetColumn:
    title: str
    group: str
    is_number: bool
    cells: list[_Cell]
    # The width at which its text wraps, if it must.
    limit: float | None = None

    @classmethod
    def of(cls, column: Column, section: Section) -> "_SetColumn":
        cells = []
        for row in section.rows:
            text = column.printed(row)
            lead, _, rest = text.partition(" ") if column.number else (text, "", "")
            cells.append(_Cell(lead, rest, column.is_best(row)))
        return cls(column.title, column.group, bool(column.number), cells).narrowed(TEXT_WIDTH)

    def narrowed(self, most: float) -> "_SetColumn":
        return replace(self, limit=most) if self.width > most else self

    @cached_property
    def span(self) -> int:
        return 2 if self.is_number and any(cell.rest for cell in self.cells) else 1

    @cached_property
    def width(self) -> float:
        return self.limit or max(self._cells_width, *map(width, self._title_lines))

    @cached_property
    def _cells_width(self) -> float:
        leads = (width(cell.lead) * (BOLD_FACTOR if cell.is_bold else 1) for cell in self.cells)
        return max(leads, default=0) + max((width(f" {cell.rest}") for cell in self.cells if cell.rest), default=0)

    @property
    def _title_lines(self) -> list[str]:
        """Broken as evenly as can be, if it is long and wider than its cells."""
        parts = words(self.title)
        if len(parts) == 1 or width(self.title) <= max(_TITLE_WIDTH, self._cells_width):
            return [self.title]
        halves = ([" ".join(parts[:at]), " ".join(parts[at:])] for at in range(1, len(parts)))
        return min(halves, key=lambda lines: max(map(width, lines)))

    def lines(self, text: str) -> int:
        # Words rarely fill a line.
        return ceil(1.4 * width(text) / self.limit) if self.limit and width(text) > self.limit else 1

    def kind(self) -> str:
        if self.is_number:
            return r"r@{\ }l" if self.span == 2 else "r"
        return f"p{{{_length(self.limit)}}}" if self.limit else "l"

    @property
    def heading(self) -> str:
        side = "c" if self.span == 2 else "r" if self.is_number else "l"
        first, *second = map(escaped, self._title_lines)
        title = f"\\shortstack[{side}]{{{first}\\\\{{}}{second[0]}}}" if second else first
        if self.limit and not self.is_number:
            return f"\\raggedright {escaped(self.title, self.limit)}"
        if self.limit:
            title = f"\\parbox[b]{{{_length(self.limit)}}}{{\\raggedright {escaped(self.title, self.limit)}}}"
        return f"\\multicolumn{{2}}{{c}}{{{title}}}" if self.span == 2 else title

    def entry(self, row: int) -> str:
        cell = self.cells[row]
        if not self.is_number:
            return "\\raggedright " * bool(self.limit) + escaped(cell.lead, self.limit)
        lead = "--" if cell.lead == NO_VALUE else number(cell.lead)
        lead = f"\\textbf{{{lead}}}" if cell.is_bold else lead
        return f"{lead} & {number(cell.rest)}" if self.span == 2 else lead


@dataclass(frozen=True)
class Tabular:
    columns: list[_SetColumn]

    def width(self, size: TypeSize) -> float:
        """In points."""

        def of(digits: float) -> float:
            return digits * size.digit + 2 * size.padding

        return sum(
            max(sum(of(column.width) for column in columns), of(min(width(group), TEXT_WIDTH)))
            for group, columns in _groups(self.columns)
        )

    @property
    def frame_lines(self) -> int:
        """The height of its headings, rules and the space below it."""
        titles = max(2, *(column.lines(column.title) for column in self.columns))
        groups = max(ceil(1.4 * width(column.group) / TEXT_WIDTH) for column in self.columns)
        return 3 + titles + groups

    def lines(self, row: int) -> int:
        return max(column.lines(column.cells[row].lead) for column in self.columns)

    def head(self) -> str:
        lines = [
            f"\\begin{{tabular}}{{{''.join(column.kind() for column in self.columns)}}}",
            r"\toprule",
            *(self._group_lines() if any(column.group for column in self.columns) else []),
        ]
        return "\n".join([*lines, self._line([column.heading for column in self.columns]) + r"\midrule", ""])

    def row(self, at: int) -> str:
        return self._line([column.entry(at) for column in self.columns])

    def _line(self, entries: list[str]) -> str:
        # \raggedright takes over \\, so there a row ends by the longer name.
        line = " & ".join(entries) + (r" \tabularnewline" if self.columns[-1].limit else r" \\")
        # The end of the line before would take these for its options.
        return "{}" * line.lstrip().startswith(("[", "*")) + line + "\n"

    def _group_lines(self) -> list[str]:
        headings, rules, first = [], [], 1
        for group, columns in _groups(self.columns):
            span = sum(column.span for column in columns)
            kind = f"p{{{_length(TEXT_WIDTH)}}}" if width(group) > TEXT_WIDTH else "c"
            heading = f"\\multicolumn{{{span}}}{{{kind}}}{{{escaped(group, TEXT_WIDTH)}}}"
            headings += [heading] if group else [""] * span
            rules += [f"\\cmidrule(lr){{{first}-{first + span - 1}}}"] if group else []
            first += span
        return [" & ".join(headings) + r" \\", "".join(rules)]


def tabulars(section: Section, page_width: float) -> list[Tabular]:
    """One if it can fit `page_width` in points. Each further panel has the rows' names again."""
    if not section.rows:
        return []
    columns, count = [_SetColumn.of(column, section) for column in section.columns], name_count(section)
    if Tabular(columns).width(SMALLEST) <= page_width:
        return [Tabular(columns)]
    names, panels = _squeezed(columns[:count]), [list[_SetColumn]()]

    def fits(others: list[_SetColumn]) -> bool:
        return Tabular([*names, *others]).width(TIGHT) <= page_width

    for group, grouped in _groups(columns[count:]):
        for together in [grouped] if group and fits(grouped) else [[column] for column in grouped]:
            if panels[-1] and not fits([*panels[-1], *together]):
                panels.append([])
            panels[-1] += together
    return [Tabular([*names, *panel]) for panel in panels]


def _groups(columns: list[_SetColumn]) -> Iterator[tuple[str, list[_SetColumn]]]:
    return ((group, list(grouped)) for group, grouped in groupby(columns, lambda column: column.group))


def _squeezed(columns: list[_SetColumn]) -> list[_SetColumn]:
    """With the widest narrowed until all fit `_NAMES_WIDTH`."""
    widths, most = [column.width for column in columns], TEXT_WIDTH
    while most > 1 and sum(min(each, most) for each in widths) > _NAMES_WIDTH:
        most -= 1
    return [column.narrowed(most) for column in columns]
