"""The sweep's metric decides, on a set where always naming the common class is the more accurate."""

import numpy as np
import pytest
from support.commands import output, rows
from support.invented import rare_class_row, written

from fer_bench.analysis.boards import read_boards
from fer_bench.analysis.papers.orderings import tested_orderings as orderings_of
from fer_bench.analysis.samplers.styles import sampler_styles
from fer_bench.analysis.studies import STUDIES
from fer_bench.reports.figures import board_figures
from fer_bench.results.schema import Ordering
from fer_bench.results.store import Store


@pytest.fixture(params=["balanced_accuracy", "macro_f1"])
def metric(request):
    return request.param


@pytest.fixture
def folder(tmp_path, metric):
    found = [rare_class_row("always", 0.5, metric, finds_rare=False), rare_class_row("weighted", 0.9, metric)]
    return written(tmp_path, found)


def test_ranks_and_stars(folder, metric):
    first, second = rows("leaderboard", folder)
    assert first["accuracy"] < second["accuracy"]
    assert [(row["pipeline"], row["rank"], row["tied_with_best"], row["ranked_by"]) for row in (first, second)] == [
        ("weighted", 1, True, metric),
        ("always", 2, False, metric),
    ]
    assert f"{100 * first[metric]:.1f} [" in output("leaderboard", folder)


def test_best(folder, metric):
    (best,) = rows("best", folder)
    assert (best["pipeline"], best["clearly_leads"]) == ("weighted", True)
    assert f"Expect {100 * best[metric]:.1f}% [" in best["answer"] and "behind" not in best["answer"]


def test_paired_differences_orderings_and_figures(folder, metric):
    store = Store(folder)
    claim = Ordering(better="weighted", worse="always", dataset=["faces"], protocol="subject_kfold")
    store.write_sweep(store.sweep().model_copy(update={"orderings": [claim]}))
    (board,) = read_boards([store])
    first, second = (row.scores.of(metric).value for row in board.ranked)
    (line,), (ordering,) = STUDIES["differences"].values(board, board.ranked[0]), orderings_of([board])
    assert line["difference"] == ordering.lead.value == pytest.approx(first - second)
    assert ordering.verdict == "reproduced"
    ranking = next(board_figures.drawings(board, sampler_styles(row.plan for row in board.rows)))
    assert [point[metric] for point in ranking.data] == [first, second]


def test_compare(tmp_path, metric):
    found = [
        rare_class_row("svm", 0.5, metric, finds_rare=False, sampler="random", runs=7),
        rare_class_row("svm", 0.9, metric, sampler="ssa", runs=7),
    ]
    random, ssa = rows("compare", written(tmp_path, found))
    assert ssa["difference"] == random["focus_lead"] == pytest.approx(ssa[metric] - random[metric])
    assert ssa["difference_low"] > 0 and random["people_p"] < 0.05
    assert (random[f"{metric}_effect"], random["accuracy_effect"]) == (1, -1)
    assert np.isclose(ssa[f"{metric}_mean"], ssa[metric])
    assert "On new people it is more accurate than random, by " in ssa["verdict"]
