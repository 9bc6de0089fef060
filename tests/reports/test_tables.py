import csv
import io
from statistics import fmean

import numpy as np
import pytest
from rich.cells import cell_len
from rich.text import Text
from support.commands import output, refusal, rows
from support.invented import invented_row, written
from support.sweeps import ODD_NAMES, accuracy, records, run_jobs

from fer_bench.analysis.boards import Board, read_boards
from fer_bench.analysis.samplers.comparison import comparisons
from fer_bench.analysis.samplers.findings import Findings
from fer_bench.reports.formats import write
from fer_bench.reports.tables import Printout, Section, interval
from fer_bench.reports.tables.best import best
from fer_bench.reports.tables.comparison import comparison
from fer_bench.reports.tables.leaderboard import leaderboard
from fer_bench.reports.tables.summaries import after_run
from fer_bench.results.store import Store

RIGHT = np.ones((2, 6, 4), bool)


def of_row(found, row):
    names = tuple(row[key] for key in ("dataset", "protocol", "pipeline", "sampler"))
    return [
        each
        for each in found
        if (each.job.dataset, each.job.protocol, each.job.pipeline.name, each.job.sampler_name) == names
    ]


def test_the_leaderboard_reports_outer_scores_and_mean_costs(results):
    board, found = rows("leaderboard", results), records(results)
    assert len(board) == 18
    for row in board:
        own = of_row(found, row)
        assert row["accuracy_low"] < row["accuracy"] == pytest.approx(accuracy(own))
        assert row["search_seconds"] == pytest.approx(fmean(each.outcome.search.cpu_seconds for each in own))


def test_protocols_are_ranked_apart_with_the_honest_one_first(results):
    board = rows("leaderboard", results)
    assert [row["leaks"] for row in board[::6]] == [False, True, False]
    assert [row["rank"] for row in board[::6]] == [1, 1, 1]
    first = board[:6]
    assert [row["accuracy"] for row in first] == sorted((row["accuracy"] for row in first), reverse=True)
    assert [row["tied_with_best"] for row in first] == [True] * 3 + [False] * 3
    assert sorted(row["mean_rank"] for row in first)[3:] == [5, 5, 5]
    assert "The best hidden is on its range's edge for poor" in output("leaderboard", results)


def test_compare_sets_each_sampler_against_the_grid(results):
    grid, random, ssa = rows("compare", results)[:3]
    assert [each["sampler"] for each in (grid, random, ssa)] == ["grid", "random", "ssa"]
    assert ssa["speed_up"] == pytest.approx(grid["search_seconds"] / ssa["search_seconds"])
    assert ssa["speed_up_alone"] == pytest.approx(grid["alone_seconds"] / ssa["alone_seconds"])
    assert ssa["difference_low"] <= ssa["difference"] == pytest.approx(ssa["accuracy"] - grid["accuracy"])
    # The grid's two seeds gave one run, on two folds.
    assert (grid["evaluations"], grid["jobs_near"], grid["evaluations_to_near"] <= 40) == (40, 2, True)
    assert ssa["verdict"].startswith("ssa is ")
    assert "random search with 30 proposals" in ssa["verdict"]


@pytest.fixture
def shown(monkeypatch):
    def in_terminal(printout, width, all_columns=False):
        monkeypatch.setenv("COLUMNS", str(width))
        terminal = io.StringIO()
        terminal.isatty = lambda: True
        write(printout, "table", terminal, all_columns)
        return Text.from_ansi(terminal.getvalue()).plain

    return in_terminal


def test_a_narrow_terminal_leaves_out_minor_columns_and_says_so_once(results, shown):
    printout = leaderboard(read_boards([Store(results)]))
    assert shown(printout, 80).count("--all-columns adds Balanced %, Macro-F1 %, Fit CPU s") == 1
    assert "--all-columns" not in shown(printout, 200)


@pytest.mark.parametrize("width", [40, 80, 120])
def test_a_terminal_breaks_no_name_or_number_and_loses_none_that_is_asked_for(results, odd_results, shown, width):
    boards = read_boards([Store(results), Store(odd_results)])
    for printout in (leaderboard(boards), comparison(boards), best(boards)):
        text = shown(printout, width, all_columns=True)
        columns = [(section, column) for section in printout.sections for column in section.columns]
        wholes = {column.printed(row) for section, column in columns if not column.is_prose for row in section.rows}
        assert [each for each in wholes if each not in text] == []
        assert width < 80 or max(map(cell_len, text.splitlines() + shown(printout, width).splitlines())) <= width


@pytest.mark.parametrize("width", [80, 120])
def test_a_comparison_of_samplers_starts_with_its_verdict_and_says_nothing_twice(results, shown, width):
    boards = read_boards([Store(results)])
    boards = [Board([row for row in each.rows if row.plan.pipeline != "poor"]) for each in boards[:2]]
    text = " ".join(shown(after_run(boards, brief=True), width).split())
    verdict = Findings.of(comparisons(boards)[0]).cost_verdict
    assert text.startswith(f"hog+pca+svm on {boards[0].title} {verdict}") and text.count(verdict) == 1
    assert text.count("Speed-up and Gain are against") == 1 and "Leakage" in text


def test_a_note_is_printed_once_and_names_the_other_tables_that_it_holds_for(shown):
    notes = {
        "one": ["It leaks.", "All are small."],
        "two": ["All are small."],
        "three": ["It leaks.", "All are small."],
    }
    text = shown(Printout([Section(title, [], [], own) for title, own in notes.items()], []), 80)
    assert text.split("\n")[:3] == [
        "one",
        'It leaks. This also holds for "three".',
        "All are small. This also holds for all tables below.",
    ]
    assert (text.count("leaks"), text.count("small")) == (1, 1)


def test_the_leaderboard_fits_100_columns_with_its_names_and_scores_whole(results, tmp_path):
    long_name = written(tmp_path, [invented_row("a_long_name+" * 5, RIGHT, [1, 1], seen=[0])])
    for folder in (results, long_name):
        text = output("leaderboard", folder)
        assert max(map(len, text.splitlines())) <= 100
        for row in rows("leaderboard", folder):
            assert interval("", "accuracy").text(row) in text and row["pipeline"] in text


def test_a_clear_winner_has_no_star_and_a_tie_has(tmp_path):
    winner = invented_row("winner", RIGHT, [1, 1])
    clear = output("leaderboard", written(tmp_path / "clear", [winner, invented_row("loser", ~RIGHT, [0, 0])]))
    assert "*" not in clear and "It clearly leads" in " ".join(clear.split())
    tied = output("leaderboard", written(tmp_path / "tied", [winner, invented_row("twin", RIGHT, [0, 0])]))
    assert tied.count("1*") == 2 and "no clear lead over twin" in " ".join(tied.split())


def test_replayed_times_say_so(tmp_path):
    replayed, measured = invented_row("old", RIGHT, [1, 1], replay=True), invented_row("new", RIGHT, [1, 1])
    assert "Search CPU s (est.)" in output("leaderboard", written(tmp_path / "alone", [replayed]))
    text = output("leaderboard", written(tmp_path / "mixed", [replayed, measured]))
    assert "(1) old: Its searches were replayed" in text and "old (1)" in text and "new (1)" not in text
    assert [row["replayed"] for row in rows("show", "jobs", tmp_path / "mixed")] == [True, True, False, False]


def test_a_run_of_several_pipelines_ends_in_one_screen(results):
    board = read_boards([Store(results)])[0]
    write(after_run([board], brief=True), "table", screen := io.StringIO())
    verdict, _, standings = screen.getvalue().partition("\n\n")
    assert "ssa is " in verdict and len(standings.splitlines()) <= 22
    assert len(after_run([board], brief=False).sections) > 1


@pytest.mark.quick
def test_several_folders_make_one_leaderboard(tmp_path):
    for name in ("lbp", "hog"):
        run_jobs(tmp_path / name, settings=[f"features={name}"])
    assert sorted(row["rank"] for row in rows("leaderboard", tmp_path / "lbp", tmp_path / "hog", tmp_path / "lbp")) == [
        1,
        2,
    ]
    assert "two samplers" in refusal("compare", tmp_path / "lbp")
    assert "there are no results" in refusal("leaderboard", tmp_path / "none")


def test_samplers_that_ran_in_different_sweeps_are_compared_in_time(tmp_path):
    for name in ("ssa", "grid"):
        run_jobs(tmp_path / name, settings=[f"samplers={name}"])
    assert "grid in CPU time" in rows("compare", tmp_path / "ssa", tmp_path / "grid")[0]["verdict"]


def test_names_stay_text_in_the_terminal_csv_and_markdown(odd_results):
    assert all(name in output("leaderboard", odd_results) for name in ODD_NAMES)
    table = csv.DictReader(io.StringIO(output("leaderboard", odd_results, "--format", "csv")))
    assert {row["pipeline"] for row in table} == {*ODD_NAMES, "'=1+1"} - {"=1+1"}
    assert "&lt;b&gt;x&lt;/b&gt;" in output("leaderboard", odd_results, "--format", "markdown")
