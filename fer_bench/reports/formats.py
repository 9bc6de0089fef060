"""Writing a table for a terminal, a program, a spreadsheet or a paper. The user's text stays text in each."""

import csv
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from io import StringIO
from typing import Any, TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fer_bench.core.errors import printable
from fer_bench.reports.latex import as_latex
from fer_bench.reports.tables import Printout, Section, cells, first_rows

_USUAL_WIDTH, _ANY_WIDTH = 100, 10_000
# Laying out more takes seconds, and nobody reads them there.
_MOST_FITTED_ROWS = 1000


def write(printout: Printout, form: str, out: TextIO) -> None:
    if form == "json":
        print(json.dumps(printout.rows, indent=1, ensure_ascii=False), file=out)
    elif form == "csv":
        out.write(as_csv(printout.rows))
    elif form == "markdown":
        print("\n\n".join(map(_markdown, printout.sections)), file=out)
    elif form == "latex":
        print(as_latex(printout.sections), file=out)
    else:
        for section in printout.sections:
            _write_terminal(section, out)


def _write_terminal(section: Section, out: TextIO) -> None:
    width = _USUAL_WIDTH if section.is_fitted else _ANY_WIDTH
    console = Console(file=out, width=shutil.get_terminal_size().columns if out.isatty() else width)
    if section.is_fitted:
        section = first_rows(section, _MOST_FITTED_ROWS, "--format csv has all")
    section = _narrowed(section, console.width)
    console.print(Text(printable(section.title), style="bold"))
    if section.rows:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 0, 0, 1))
        for column in section.columns:
            is_number = bool(column.number)
            grid.add_column(
                Text(column.title), justify="right" if is_number else "left", overflow="fold", no_wrap=is_number
            )
        for row in cells(section):
            grid.add_row(*map(Text, row))
        console.print(grid)
    for note in section.notes:
        console.print(Text(printable(note)), soft_wrap=not section.is_fitted)
    console.print()


def _narrowed(section: Section, width: int) -> Section:
    """Without as many minor columns, from the right, as would make the lines wrap."""
    widths = [2 + max(map(cell_len, (column.title, *map(column.text, section.rows)))) for column in section.columns]
    dropped: list[int] = []
    for position in reversed(range(len(widths))):
        if section.columns[position].is_minor and sum(widths) - 2 > width:
            dropped, widths[position] = [position, *dropped], 0
    if not dropped:
        return section
    note = f"--format markdown also shows: {', '.join(section.columns[at].title for at in dropped)}."
    kept = [column for position, column in enumerate(section.columns) if position not in dropped]
    return replace(section, columns=kept, notes=[*section.notes, note])


def as_csv(rows: list[dict[str, Any]]) -> str:
    """With a header, and a column for every key of any row."""

    out = StringIO()
    write_rows(rows, list(dict.fromkeys(key for row in rows for key in row)), "csv", out)
    return out.getvalue()


def write_rows(rows: Iterable[dict[str, Any]], keys: Sequence[str], form: str, out: TextIO) -> None:
    """As `csv` or `json`, each as it comes, so that there may be more than memory holds."""
    if form == "csv":
        writer = csv.DictWriter(out, keys, lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: _csv_cell(value) for key, value in row.items()} for row in rows)
        return
    out.write("[")
    for number, row in enumerate(rows):
        out.write("," * bool(number) + json.dumps([row], indent=1, ensure_ascii=False)[1:-2])
    out.write("\n]\n")


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run these as formulas.
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _markdown(section: Section) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"[\\`*|~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", printable(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    header = [escaped(column.title) for column in section.columns]
    rule = ["---:" if column.number else ":---" for column in section.columns]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *(map(escaped, row) for row in cells(section)))]
    grid = ["\n".join(lines)] if section.rows else []
    return "\n\n".join([f"**{escaped(section.title)}**", *grid, *map(escaped, section.notes)])
