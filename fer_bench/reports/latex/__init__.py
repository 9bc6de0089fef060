"""Tables for a paper. They need only booktabs, and fit the page of `\\documentclass[twocolumn]{article}`.

A table is one float, across one column or both. Its type is of 8 points, or down to 6 if that makes it fit, also
on a narrower page. Beyond that, columns go into a further panel and rows into a further float.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from fer_bench.core.errors import printable
from fer_bench.reports.latex.tabular import ROOMY, SIZES, TEXT_WIDTH, Tabular, TypeSize, tabulars
from fer_bench.reports.latex.text import MISSING_GLYPHS, escaped, width
from fer_bench.reports.tables import Section
from fer_bench.reports.tables.layout import for_paper

# Of the article, in points.
_COLUMN_WIDTH, _PAGE_WIDTH, _PAGE_HEIGHT = 229.0, 469.0, 535.0
# The width of an article in one column, which is the narrowest page in common use.
_NARROW_PAGE_WIDTH = 345.0
# A caption is in the document's own type, which is taken to be up to 11 points.
_CAPTION = TypeSize(11, 13.6, 5.5, 0)
# LaTeX stops with an error when too many floats wait for a place.
_MOST_WAITING_FLOATS = 16


class Panel(NamedTuple):
    head: str
    rows: list[str]


class Pieces(NamedTuple):
    """A float for any choice of up to `most_rows` rows, in any order: each panel's head and rows, then the tail."""

    panels: list[Panel]
    tail: str
    most_rows: int


class _Part(NamedTuple):
    """What a float holds of one panel."""

    tabular: Tabular
    rows: range


def as_latex(sections: list[Section], all_columns: bool = False) -> str:
    labels, floats = Counter[str](), list[str]()
    for section in sections:
        labels[label := _label(section)] += 1
        unique = label if labels[label] == 1 else f"{label}:{labels[label]}"
        floats += _Table.of(section if all_columns else for_paper(section), unique).floats()
    parts = [f"{each}\n\n\\clearpage" if at % _MOST_WAITING_FLOATS == 0 else each for at, each in enumerate(floats, 1)]
    return _preamble(*parts) + "\n\n".join(parts)


def latex_pieces(section: Section) -> Pieces:
    """For a page that sorts and filters `section.rows`, so it keeps those rows and has a paper's columns."""
    table = _Table.of(for_paper(section, keeps_rows=True), _label(section))
    rows = range(len(section.rows))
    panels, tail = table.pieces([_Part(each, rows) for each in table.tabulars], is_first=True)
    if panels:
        preamble = _preamble(tail, *(text for head, lines in panels for text in (head, *lines)))
        panels[0] = Panel(preamble + panels[0].head, panels[0].rows)
    heights = sorted((sum(each.lines(row) for each in table.tabulars) for row in rows), reverse=True)
    return Pieces(panels, tail, _count(heights, table.room(True) - sum(each.frame_lines for each in table.tabulars)))


@dataclass(frozen=True)
class _Table:
    section: Section
    label: str
    tabulars: list[Tabular]
    size: TypeSize
    is_wide: bool

    @classmethod
    def of(cls, section: Section, label: str) -> "_Table":
        """In one column if it fits that. Otherwise across both, in the largest type in which it fits one float."""
        panels = tabulars(section, _PAGE_WIDTH)
        lines = sum(each.frame_lines + sum(map(each.lines, range(len(section.rows)))) for each in panels)
        choices = [
            cls(section, label, panels, ROOMY, False),
            *(cls(section, label, panels, size, True) for size in SIZES),
        ]
        narrow_enough = [each for each in choices if each.width(each.size) <= each.line_width] or choices[-1:]
        whole = (each for each in narrow_enough if lines <= each.room(is_first=True))
        return next(whole, next(each for each in narrow_enough if each.is_wide))

    def width(self, size: TypeSize) -> float:
        return max((each.width(size) for each in self.tabulars), default=0)

    @property
    def line_width(self) -> float:
        return _PAGE_WIDTH if self.is_wide else _COLUMN_WIDTH

    def caption(self, is_first: bool) -> str:
        section = self.section
        if not is_first:
            return f"{section.title}, continued."
        has_bold = any(column.is_best(row) for column in section.columns for row in section.rows)
        return (section.caption or f"{section.title.rstrip('.')}.") + " The best is in bold." * has_bold

    @property
    def notes(self) -> str:
        return " ".join([*self.section.legend, *self.section.notes])

    def room(self, is_first: bool) -> float:
        """The lines that a float has for its panels."""

        def height(text: str, size: TypeSize) -> float:
            return size.line * (1 + 1.1 * width(text) * size.digit / min(self.line_width, _NARROW_PAGE_WIDTH))

        used = height(self.caption(is_first), _CAPTION) + height(self.notes if is_first else "", self.size)
        return (_PAGE_HEIGHT - used) / self.size.line

    def floats(self) -> Iterator[str]:
        for at, parts in enumerate(self._parts_by_float()):
            panels, tail = self.pieces(parts, is_first=at == 0)
            yield "".join(head + "".join(rows) for head, rows in panels) + tail

    def _parts_by_float(self) -> Iterator[list[_Part]]:
        parts, room = list[_Part](), self.room(is_first=True)
        for tabular in self.tabulars:
            rows = range(len(self.section.rows))
            heights = list(map(tabular.lines, rows))
            while rows:
                # What is left of a panel starts a new float, unless all of it fits in this one.
                if parts and tabular.frame_lines + sum(heights[rows.start :]) > room:
                    yield parts
                    parts, room = [], self.room(is_first=False)
                count = _count(heights[rows.start :], room - tabular.frame_lines)
                parts.append(_Part(tabular, rows[:count]))
                room -= tabular.frame_lines + sum(heights[row] for row in rows[:count])
                rows = rows[count:]
        yield parts

    def pieces(self, parts: list[_Part], is_first: bool) -> tuple[list[Panel], str]:
        """A float's panels, and its tail. The first float of a table has its label and notes."""
        kind, panels = "table*" if self.is_wide else "table", []
        before = self._opening(kind, is_first)
        for tabular, rows in parts:
            panels.append(Panel(before + tabular.head(), list(map(tabular.row, rows))))
            before = "\\bottomrule\n\\end{tabular}\\par\\smallskip\n"
        notes = f"\\raggedright {escaped(self.notes, TEXT_WIDTH)}\n" if is_first and self.notes else ""
        return panels, f"{before}{notes}\\end{{{kind}}}"

    def _opening(self, kind: str, is_first: bool) -> str:
        remarks = filter(None, [self.section.answer, *self.section.advice] if is_first else [])
        lines = [
            *(f"% {printable(remark)}" for remark in remarks),
            f"\\begin{{{kind}}}",
            f"\\caption{{{escaped(self.caption(is_first), TEXT_WIDTH)}}}",
            *([f"\\label{{{self.label}}}"] if is_first else []),
            f"\\smallskip\\centering{self.size.command}",
        ]
        for size, smaller in pairwise(SIZES[SIZES.index(self.size) :]):
            if self.width(size) > _NARROW_PAGE_WIDTH:
                lines.append(f"\\ifdim\\linewidth<{self.width(size):.0f}pt {smaller.command}\\fi")
        return "\n".join([*lines, ""])


def _count(heights: list[int], room: float) -> int:
    """How many rows fit, which is at least one."""
    return max(1, sum(total <= room for total in accumulate(heights)))


def _label(section: Section) -> str:
    return "tab:" + "-".join(re.findall("[a-z0-9]+", (section.label or section.title).lower()))


def _preamble(*texts: str) -> str:
    has_foreign = any("\\ferchar{" in text for text in texts)
    return "% Needs \\usepackage{booktabs}.\n" + f"{MISSING_GLYPHS}\n" * has_foreign
