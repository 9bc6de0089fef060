import re
from dataclasses import replace

import numpy as np
import pytest
from support.commands import output
from support.invented import invented_row, written
from support.latex import compiled, paper_tables

from fer_bench.analysis.boards import read_boards
from fer_bench.reports import tables
from fer_bench.reports.latex import as_latex, latex_pieces
from fer_bench.reports.tables import details
from fer_bench.reports.tables.leaderboard import leaderboard
from fer_bench.reports.tables.summaries import of_report
from fer_bench.results.store import Store


@pytest.fixture(scope="module")
def boards(results):
    return read_boards([Store(results)])


@pytest.mark.parametrize("options", ["twocolumn", "twocolumn,11pt,a4paper", "10pt"])
def test_each_table_of_a_report_is_one_float_that_fits(boards, tmp_path, options):
    latex = as_latex([*of_report(boards, brief=False).sections, *details.page_tables(boards[0], boards[0].ranked[0])])
    found = paper_tables(latex)
    assert {"small-best", "small-leakage", "small-mean-ranks", "small-leaderboard-b-synthetic"} < found.keys()
    assert "This protocol leaks" in found["small-leaderboard-a-synthetic-holdout"]
    assert "This protocol leaks" in found["small-cost-a-synthetic-holdout-poor"]
    text = compiled(tmp_path, latex, options)
    assert all(words in text for words in ("Test faces", "Macro-F1", "People p", "Holm p", "Recall"))
    assert not any(words in text for words in ("Worst", "Best parameters", "fer-bench", "range's edge"))


def test_a_papers_table_of_runs_has_ranks_and_says_what_each_p_tests(results):
    table = paper_tables(output("compare", results, "--format", "latex"))["small-runs-b-synthetic-hog-pca-svm"]
    assert re.findall(r"\\multicolumn\{\d\}\{c\}\{(T.*?)\}", table) == [r"Tuning \%", r"Test accuracy \%"]
    header = next(line for line in table.splitlines() if line.startswith("Sampler"))
    assert (header.count("& p &"), header.count("People p"), header.count("Focus")) == (1, 1, 0)


def test_the_best_score_is_bold_and_so_is_one_that_reads_the_same(tmp_path):
    right = np.ones((2, 6, 4), bool)
    half = right & [True, False, True, False]
    written(tmp_path, [invented_row(name, hits, [1, 1]) for name, hits in (("a", right), ("b", half), ("c", right))])
    (table,) = paper_tables(output("leaderboard", tmp_path, "--format", "latex")).values()
    assert re.findall(r"& (\w) & \\textbf\{100.0\} &", table) == ["a", "c"]
    assert "& b & 50.0 &" in table and "The best is in bold." in table


def test_every_kind_of_table_fits_the_page_with_all_its_columns(results, odd_results, boards, tmp_path):
    commands = [["leaderboard", odd_results], ["best", odd_results], ["compare", results]]
    latex = "".join(output(*command, "--format", "latex", "--all-columns") for command in commands)
    others = [["status", odd_results], ["list"], ["show", "differences", odd_results], ["show", "masks", odd_results]]
    latex += "".join(output(*command, "--format", "latex") + "\\clearpage\n" for command in others)
    text = compiled(tmp_path, latex + as_latex([details.detail(name, boards[0].ranked[0]) for name in details.TABLES]))
    assert all(name in text for name in ("CK+", "<b>x</b>", "=1+1", "b%", "(U+9AD8)", "[red]"))
    assert all(title in text for title in ("Macro-F1", "Worst", "Exp.", "parameters", "Holm p", "Recall"))


def test_the_pieces_of_a_table_make_it_whole_and_compile_in_any_order(boards, tmp_path):
    section = leaderboard(boards).sections[0]
    (panel,), tail, _ = latex_pieces(section)
    assert panel.head + "".join(panel.rows) + tail == as_latex([section])
    (panel,), tail, most_rows = latex_pieces(replace(section, rows=section.rows * 20))
    assert 30 < most_rows < len(panel.rows)
    text = compiled(tmp_path, panel.head + "".join(panel.rows[::-1][:most_rows]) + tail)
    assert text.index("poor") < text.index("hog+pca+svm")


def test_tables_of_any_shape_fit_the_page_and_lose_no_cell(tmp_path):
    generator, sections = np.random.default_rng(0), []

    def name():
        letters = list("WMm" if generator.random() < 0.2 else "abcdefgh_+ ABC019=%高é[*-")
        return "".join(generator.choice(letters, generator.integers(1, 70)))

    for height in (1, 3, 12, 20, 130):
        names = [tables.text(f"Name {at}", f"n{at}") for at in range(generator.integers(1, 5))]
        numbers = [tables.number(f"A long title {at}", f"x{at}", str) for at in range(generator.integers(1, 20))]
        numbers = [
            *tables.grouped(name(), numbers[:3]),
            *(each._replace(title=name()) for each in numbers[3:5]),
            *numbers[5:],
        ]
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
