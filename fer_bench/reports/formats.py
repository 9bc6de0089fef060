"""Writing a table for a terminal, a program, a spreadsheet or a paper. The user's text stays text in each."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from typing import Any, TextIO

from fer_bench.core.errors import printable
from fer_bench.reports.latex import as_latex
from fer_bench.reports.tables import Printout, Section, cells
from fer_bench.reports.terminal import write_terminal


def write(printout: Printout, form: str, out: TextIO, all_columns: bool = False) -> None:
    """A paper and a terminal get every column only with `all_columns`. The other formats always do."""
    if form == "json":
        print(json.dumps(printout.rows, indent=1, ensure_ascii=False), file=out)
    elif form == "csv":
        out.write(as_csv(printout.rows))
    elif form == "markdown":
        answers = [Section(title, [], [], answer=answer) for title, answer in printout.answers.items()]
        print("\n\n".join(map(_markdown, [*answers, *printout.sections])), file=out)
    elif form == "latex":
        print(as_latex(printout.sections, all_columns), file=out)
    else:
        write_terminal(printout, out, all_columns)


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

    header = list(map(escaped, section.headings))
    rule = ["---:" if column.number else ":---" for column in section.columns]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *(map(escaped, row) for row in cells(section)))]
    grid = ["\n".join(lines)] if section.rows else []
    parts = [f"**{escaped(section.title)}**", escaped(section.answer), *grid, *map(escaped, section.footnotes)]
    return "\n\n".join(filter(None, parts))
