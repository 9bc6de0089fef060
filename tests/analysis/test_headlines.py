from pathlib import Path

import numpy as np
from support.invented import invented_row, rare_class_row, sweep_of

from fer_bench.analysis.best import answer
from fer_bench.analysis.boards import Board
from fer_bench.analysis.headlines import headlines
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.comparison import comparisons
from fer_bench.analysis.samplers.findings import Findings
from fer_bench.analysis.selection import select
from fer_bench.results.schema import Claim
from fer_bench.results.store import Store

RIGHT = np.ones((2, 10, 4), bool)


def board_of(*found):
    return Board([Row.of(Store(Path("unread")), sweep_of([plan]), plan, records) for plan, records in found])


def searches(pipelines, samplers, runs=1):
    return board_of(
        *(rare_class_row(name, 0.5, "accuracy", sampler=each, runs=runs) for name in pipelines for each in samplers)
    )


def topics(board):
    return [each.topic for each in headlines([board])["faces"]]


def test_samplers_lead_only_where_the_sweep_is_about_them():
    assert topics(searches("ab", ["grid"])) == ["pipelines"]
    assert topics(searches("ab", ["grid", "ssa"])) == ["pipelines", "samplers"]
    for board in (searches("a", ["grid", "ssa"]), searches("ab", ["grid", "ssa"], 2), searches("ab", ["ga", "my:own"])):
        assert topics(board) == ["samplers", "pipelines"]


def test_against_a_grid_the_answer_is_speed_and_at_one_budget_it_is_the_runs():
    for rival, verdict in (("grid", "cost_verdict"), ("random", "runs_verdict")):
        board = searches("a", [rival, "ssa"], runs=2)
        assert headlines([board])["faces"][0].answer == getattr(Findings.of(comparisons([board])[0]), verdict)


def test_a_papers_claim_leads_with_its_leak_and_the_fair_score():
    half = RIGHT & (np.arange(4) < 2)
    boards = [board_of(invented_row("a", half, [1, 1])), board_of(invented_row("a", RIGHT, [1, 1], leaks=True))]
    boards[1].rows[0].sweep.claims.append(Claim(dataset="faces", pipeline="a", protocol="holdout", accuracy=0.9))
    paper, pipelines = headlines(boards)["faces"]
    assert paper.answer.startswith("The claim of 90.0% is reached: a / grid scores 100.0% [")
    assert "on a protocol that leaks, and 50.0% [" in paper.answer
    assert (paper.board, pipelines.board) == (boards[1], boards[0])


def test_an_estimate_that_is_not_the_rows_own_score_says_why():
    board = board_of(invented_row("a", RIGHT, [0.9, 0.5]), invented_row("b", ~RIGHT, [0.1, 0.6]))
    (found,) = headlines([board])["faces"]
    assert "a / grid. Expect 50.0% [" in found.answer and found.answer.endswith("from choosing by tuning score.")
    assert found.details.startswith("That is not this row's own 100.0%")
    assert f"{found.answer} {found.details}" == answer(select(board))
    assert "own" not in answer(select(Board(board.rows[:1])))
