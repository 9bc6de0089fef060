import shutil
import subprocess

import numpy as np
import pytest
from support.commands import output

from fer_bench.analysis.boards import read_boards
from fer_bench.reports import tables
from fer_bench.reports.latex import as_latex
from fer_bench.reports.tables import details
from fer_bench.results.store import Store

pytestmark = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and poppler"
)


def compiled(folder, latex, options="10pt"):
    """The PDF's text. Anything wider or higher than the page fails."""
    (folder / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
        f"\n{latex}\n"
        r"\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, check=True, capture_output=True)
    log = (folder / "paper.log").read_text(errors="replace")
    assert [line for line in log.splitlines() if "Overfull" in line or "too large" in line] == []
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, text=True)


@pytest.mark.parametrize("options", ["10pt", "11pt,a4paper"])
def test_every_kind_of_table_fits_the_page_with_all_its_columns(results, odd_results, tmp_path, options):
    board = read_boards([Store(results)])[0]
    row = board.ranked[0]
    commands = [["leaderboard", odd_results], ["best", odd_results], ["best", results], ["compare", results]]
    latex = "".join(output(*command, "--format", "latex") for command in commands)
    own = [details.detail(name, row) for name in details.TABLES]
    text = compiled(tmp_path, latex + as_latex([*own, *details.page_tables(board, row)]), options)
    assert all(name in text for name in ("CK+", "<b>x</b>", "=1+1", "b%", "(U+9AD8)"))
    assert all(title in text for title in ("Macro-F1", "Fit CPU", "parameters", "Holm p", "Recall"))


def test_tables_of_any_shape_fit_the_page_and_lose_no_cell(tmp_path):
    generator, sections = np.random.default_rng(0), []

    def name():
        letters = list("WMm" if generator.random() < 0.2 else "abcdefgh_+ ABC019=%高é")
        return "".join(generator.choice(letters, generator.integers(1, 70)))

    for height in (1, 3, 12, 20, 130):
        names = [tables.text(f"Name {at}", f"n{at}") for at in range(generator.integers(1, 5))]
        numbers = [tables.number(f"A long title {at}", f"x{at}", str) for at in range(generator.integers(1, 20))]
        columns = [*names, *numbers, tables.text("Last", "last")]
        rows = [
            {key: name() for key in ("n0", "n1", "n2", "n3", "last")}
            | {each.number: int(generator.integers(10**7, 10**8)) for each in numbers}
            for _ in range(height)
        ]
        sections.append(tables.Section(name(), columns, rows, [name()] * 3))
    text = compiled(tmp_path, as_latex(sections))
    found = [
        row[each.number] for section in sections for row in section.rows for each in section.columns if each.number
    ]
    assert [number for number in found if str(number) not in text] == []
