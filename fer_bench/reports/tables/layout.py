"""Which of a table's columns a paper or a terminal gets, which of them name its rows, and where text breaks."""

import re
from dataclasses import replace

from fer_bench.reports.tables import Section


def in_brief(section: Section, keeps_rows: bool = False) -> Section:
    """With the shorter forms of itself and of its columns, where it has them."""
    shown = section if keeps_rows else section.brief or section
    return replace(shown, columns=[column.brief or column for column in shown.columns], brief=None)


def for_paper(section: Section, keeps_rows: bool = False) -> Section:
    shown = in_brief(section, keeps_rows)
    return replace(shown, columns=[column for column in shown.columns if column.in_paper])


def words(text: str) -> list[str]:
    """Between which a line may break. A unit stays with the word before it."""
    return re.split(" (?![s%](?: |$))", text)


def name_count(section: Section) -> int:
    """A row is named by the first column and by the text that follows it. A further panel repeats those."""
    return next((at for at, column in enumerate(section.columns) if at and column.number), 1)
