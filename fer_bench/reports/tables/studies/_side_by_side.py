"""A study's lines as papers print them: a line for each condition, and the leaderboard's rows across."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fer_bench.analysis.studies.study import RowLines
from fer_bench.reports import tables
from fer_bench.reports.tables import NO_VALUE, Column, Section, Values, captions
from fer_bench.reports.tables.studies import INTERVALS

# Beyond these, the page has no room for intervals, and then none for another row.
_MOST_WITH_INTERVALS, _MOST_ACROSS = 4, 12


def side_by_side(
    section: Section, found: list[RowLines], down: list[Column], counts: Sequence[Column], across: list[Column]
) -> Section:
    """`section`, with this as its brief form. Each row gets the columns `across`, under its name.

    `down` names a condition. `counts` describe one, and are shown if all the rows agree in them.
    """
    names = captions.shortest_names([each.row for each in found])
    if not 1 < len(found) <= _MOST_ACROSS or len(set(names.values())) < len(found):
        return section
    by_condition: dict[tuple[str, ...], dict[str, Values]] = {}
    for _, row, own in found:
        for line in own:
            by_condition.setdefault(tuple(column.text(line) for column in down), {})[names[row]] = line
    rows: list[dict[str, Any]] = [{**next(iter(each.values())), "by_name": each} for each in by_condition.values()]
    agreed = [
        column
        for column in counts
        if all(len(set(map(column.text, each.values()))) == 1 for each in by_condition.values())
    ]
    shown = [column.brief or column for column in across]
    shown = shown if len(found) <= _MOST_WITH_INTERVALS else list(map(_without_interval, shown))
    columns = [_of_row(column, name, is_alone=len(across) == 1) for name in names.values() for column in shown]
    return replace(section, brief=replace(section, columns=[*down, *agreed, *columns], rows=rows))


def _without_interval(column: Column) -> Column:
    meaning = "" if column.meaning == INTERVALS else column.meaning
    return column._replace(text=partial(tables.point_text, column), meaning=meaning)


def _of_row(column: Column, name: str, is_alone: bool) -> Column:
    """A row's only column bears its name."""
    return column._replace(
        title=name if is_alone else column.title,
        is_titled_by_name=is_alone,
        group=column.title if is_alone else name,
        text=lambda row: column.text(row["by_name"][name]) if name in row["by_name"] else NO_VALUE,
        is_best=lambda row: name in row["by_name"] and column.is_best(row["by_name"][name]),
    )
