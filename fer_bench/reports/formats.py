"""Writing a table for a terminal, a program, a spreadsheet or a paper. The user's text stays text in each."""

import csv
import json
import re
import shutil
from dataclasses import replace
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fer_bench.core.errors import printable
from fer_bench.reports.tables import Printout, Section

_LATEX = {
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
_LATEX_PREAMBLE = (
    "% Needs \\usepackage{booktabs}.\n"
    r"\providecommand{\ferchar}[2]{\ifdefined\Umathchar#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else(U+#2)\fi\fi}"
)


def write(printout: Printout, form: str, out: TextIO) -> None:
    if form == "json":
        print(json.dumps(printout.rows, indent=1, ensure_ascii=False), file=out)
    elif form == "csv":
        _write_csv(printout.rows, out)
    elif form == "markdown":
        print("\n\n".join(map(_markdown, printout.sections)), file=out)
    elif form == "latex":
        print("\n\n".join([_LATEX_PREAMBLE, *map(_latex, printout.sections)]), file=out)
    else:
        for section in printout.sections:
            _write_terminal(section, out)


def cells(section: Section) -> list[list[str]]:
    return [[printable(column.text(row)) for column in section.columns] for row in section.rows]


def _write_terminal(section: Section, out: TextIO) -> None:
    console = Console(file=out, width=shutil.get_terminal_size().columns if out.isatty() else 10_000)
    section = _narrowed(section, console.width)
    console.print(Text(printable(section.title), style="bold"))
    if section.rows:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column in section.columns:
            grid.add_column(Text(column.title), justify="right" if column.number else "left", overflow="fold")
        for row in cells(section):
            grid.add_row(*map(Text, row))
        console.print(grid)
    for note in section.notes:
        console.print(Text(printable(note)), soft_wrap=True)
    console.print()


def _narrowed(section: Section, width: int) -> Section:
    """Without as many minor columns, from the right, as would make the lines wrap."""
    widths = [
        2 + max(len(each) for each in (column.title, *map(column.text, section.rows))) for column in section.columns
    ]
    dropped: list[int] = []
    for position in reversed(range(len(widths))):
        if section.columns[position].is_minor and sum(widths) - 2 > width:
            dropped, widths[position] = [position, *dropped], 0
    if not dropped:
        return section
    note = (
        f"A wider terminal, or --format markdown, also shows: {', '.join(section.columns[at].title for at in dropped)}."
    )
    kept = [column for position, column in enumerate(section.columns) if position not in dropped]
    return replace(section, columns=kept, notes=[note, *section.notes])


def _write_csv(rows: list[dict[str, Any]], out: TextIO) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        # A spreadsheet would run these as formulas.
        is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_formula else value

    writer = csv.DictWriter(out, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)


def _markdown(section: Section) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"[\\`*|~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", printable(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    header = [escaped(column.title) for column in section.columns]
    rule = ["---:" if column.number else ":---" for column in section.columns]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *(map(escaped, row) for row in cells(section)))]
    grid = ["\n".join(lines)] if section.rows else []
    return "\n\n".join([f"**{escaped(section.title)}**", *grid, *map(escaped, section.notes)])


def _latex(section: Section) -> str:
    def escaped(text: str) -> str:
        return "".join(
            _LATEX.get(each, each) if each.isascii() else f"\\ferchar{{{each}}}{{{ord(each):04X}}}"
            for each in printable(text)
        )

    def line(row: list[str]) -> str:
        return " & ".join(map(escaped, row)) + r" \\"

    sides = "".join("r" if column.number else "l" for column in section.columns)
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            f"\\caption{{{escaped(' '.join([f'{section.title}.', *section.notes]))}}}",
            f"\\begin{{tabular}}{{{sides}}}",
            r"\toprule",
            line([column.title for column in section.columns]),
            r"\midrule",
            *map(line, cells(section)),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table*}",
        ]
    )
