"""Tables for a terminal: the answer first, every name and number whole, and no note twice.

A table that is too wide loses its minor columns, then wraps its prose and titles, and then goes on in a further panel.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from fer_bench.core.errors import printable, some
from fer_bench.reports.tables import Column, Printout, Section, first_rows
from fer_bench.reports.tables.layout import in_brief, name_count, words

_USUAL_WIDTH, _ANY_WIDTH = 100, 10_000
# Nobody reads more of them there.
_MOST_FITTED_ROWS = 1000
_MOST_TITLES = 5
_GAP = "  "
# Prose and titles are not wrapped any narrower.
_LEAST_PROSE_WIDTH, _LEAST_TITLE_WIDTH = 20, 8


def write_terminal(printout: Printout, out: TextIO, all_columns: bool = False) -> None:
    console, left_out = Console(file=out, soft_wrap=True), dict[str, None]()

    def width(is_fitted: bool) -> int:
        return shutil.get_terminal_size().columns if out.isatty() else _USUAL_WIDTH if is_fitted else _ANY_WIDTH

    def say(text: str, most: int, style: str = "") -> None:
        for line in _wrapped(printable(text), most) if text else ():
            console.print(Text(line, style))

    for title, answer in printout.answers.items():
        say(title, width(True), "bold")
        say(answer, width(True))
        console.print()
    explained: set[str] = set()
    sections = [_cut_short(each if all_columns else in_brief(each)) for each in printout.sections]
    for section, shown, notes in zip(printout.sections, sections, _notes_once(sections), strict=True):
        most = width(section.is_fitted)
        say(shown.title, most, "bold")
        say(shown.answer, most)
        if not all_columns:
            narrowed = _narrowed(shown, most)
            left_out |= dict.fromkeys(_left_out(section, narrowed))
            shown = narrowed
        for line in _grid(shown, most) if shown.rows else ():
            console.print(line)
        legend = [meaning for meaning in shown.legend if meaning not in explained]
        explained.update(legend)
        say(" ".join(legend), most)
        for note in notes:
            say(note, most)
        console.print()
    if left_out:
        say(f"--all-columns adds {some(list(left_out))}.", width(True))


def _cut_short(section: Section) -> Section:
    return first_rows(section, _MOST_FITTED_ROWS, "--format csv has all") if section.is_fitted else section


def _notes_once(sections: list[Section]) -> list[list[str]]:
    """For each section, the notes that no earlier one has. A note that later ones share names them."""
    holders: dict[str, list[int]] = defaultdict(list)
    for at, section in enumerate(sections):
        for note in dict.fromkeys([*section.notes, *section.advice]):
            holders[note].append(at)
    notes: list[list[str]] = [[] for _ in sections]
    for (first, *later), shared in groupby(holders, holders.__getitem__):
        if not later:
            notes[first] += shared
            continue
        are_all = first + len(later) == len(sections) - 1
        others = "all tables below" if are_all else some([f'"{sections[at].title}"' for at in later], _MOST_TITLES)
        notes[first].append(f"{' '.join(shared)} This also holds for {others}.")
    return notes


def _left_out(whole: Section, shown: Section) -> list[str]:
    if whole.brief:
        return ["intervals and tests"]
    kept = {(column.group, column.title) for column in shown.columns}
    return [
        heading
        for column, heading in zip(whole.columns, whole.headings, strict=True)
        if (column.group, column.title) not in kept
    ]


@dataclass
class _SetColumn:
    column: Column
    texts: list[str]
    is_bold: list[bool]
    width: int
    # With its title and its prose wrapped.
    least_width: int

    @classmethod
    def of(cls, column: Column, section: Section) -> "_SetColumn":
        texts, title = [column.printed(row) for row in section.rows], printable(column.title)
        texts = _aligned(texts) if column.number else texts
        width = max(map(cell_len, (title, *texts)))
        wholes = [title] if column.is_titled_by_name else words(title)
        wholes += [word for text in texts for word in words(text)] if column.is_prose else texts
        least = max(_LEAST_PROSE_WIDTH if column.is_prose else _LEAST_TITLE_WIDTH, *map(cell_len, wholes))
        return cls(column, texts, list(map(column.is_best, section.rows)), width, min(width, least))

    def padded(self, text: str) -> str:
        spaces = " " * (self.width - cell_len(text))
        return spaces + text if self.column.number else text + spaces


def _aligned(numbers: list[str]) -> list[str]:
    """Padded so that the numbers end in one place, whatever interval or mark follows each."""
    rests = [len(text) - len(text.partition(" ")[0].rstrip("*")) for text in numbers]
    longest = max(rests, default=0)
    return [text + " " * (longest - rest) for text, rest in zip(numbers, rests, strict=True)]


def _set_columns(section: Section) -> list[_SetColumn]:
    """The first column of a group is widened, if the group's heading is shown and needs that."""
    columns = [_SetColumn.of(column, section) for column in section.columns]
    for group, grouped in _groups(columns) if section.needs_groups else ():
        grouped[0].least_width += max(0, cell_len(group) - _least_width(grouped))
        grouped[0].width = max(grouped[0].width, grouped[0].least_width)
    return columns


def _narrowed(section: Section, most: int) -> Section:
    """Without minor columns and then, if wrapping is not enough, others. Those that a paper lacks go first."""
    while True:
        columns = _set_columns(section)
        minor = [each for each in columns if each.column.is_minor and _width(columns) > most]
        spare = [each for each in columns if not each.column.in_paper and _least_width(columns) > most]
        if not (minor or spare):
            return section
        dropped = max(reversed(minor or spare), key=lambda each: not each.column.in_paper)
        section = replace(section, columns=[each.column for each in columns if each is not dropped])


def _grid(section: Section, most: int) -> Iterator[Text]:
    columns, count = _set_columns(section), name_count(section)
    panels = [columns[:count]]
    for column in columns[count:]:
        if len(panels[-1]) > count and _least_width([*panels[-1], column]) > most:
            panels.append(columns[:count])
        panels[-1].append(column)
    for at, panel in enumerate(panels):
        yield from [Text()] if at else []
        yield from _panel(_squeezed(panel, most), section)


def _squeezed(columns: list[_SetColumn], most: int) -> list[_SetColumn]:
    """With its prose and then its titles wrapped, from the right, until it fits."""
    columns = [replace(each) for each in columns]
    for each in sorted(columns, key=lambda each: each.column.is_prose)[::-1]:
        each.width = max(each.least_width, each.width - max(0, _width(columns) - most))
    return columns


def _panel(columns: list[_SetColumn], section: Section) -> Iterator[Text]:
    if section.needs_groups:
        yield _line([Text(_ruled(group, _width(grouped)), "bold") for group, grouped in _groups(columns)])
    titles = [_wrapped(printable(each.column.title), each.width)[::-1] for each in columns]
    for texts in reversed(list(zip_longest(*titles, fillvalue=""))):
        yield _line([Text(each.padded(text), "bold") for each, text in zip(columns, texts, strict=True)])
    yield Text("─" * _width(columns))
    for row in range(len(section.rows)):
        wrapped = [_wrapped(each.texts[row], each.width) for each in columns]
        for texts in zip_longest(*wrapped, fillvalue=""):
            cells = zip(columns, texts, strict=True)
            yield _line([Text(each.padded(text), "bold" * each.is_bold[row]) for each, text in cells])


def _ruled(group: str, width: int) -> str:
    """A group's heading, with a rule that shows which columns it spans."""
    rest = width - cell_len(group)
    return f"{group} {'─' * (rest - 1)}" if group and rest > 0 else group + " " * rest


def _line(cells: list[Text]) -> Text:
    line = Text(_GAP).join(cells)
    line.rstrip()
    return line


def _groups(columns: list[_SetColumn]) -> list[tuple[str, list[_SetColumn]]]:
    return [(printable(group), list(grouped)) for group, grouped in groupby(columns, lambda each: each.column.group)]


def _width(columns: list[_SetColumn]) -> int:
    return sum(each.width + len(_GAP) for each in columns) - len(_GAP)


def _least_width(columns: list[_SetColumn]) -> int:
    return sum(each.least_width + len(_GAP) for each in columns) - len(_GAP)


def _wrapped(text: str, most: int) -> list[str]:
    """Broken at spaces alone, so a longer word overhangs. `textwrap` would miscount wide scripts such as Chinese."""
    lines: list[str] = []
    for word in words(text):
        if lines and cell_len(joined := f"{lines[-1]} {word}") <= most:
            lines[-1] = joined
        else:
            lines.append(word)
    return lines
