from dataclasses import replace

import numpy as np
import pytest
from support.commands import output, refusal, rows
from support.invented import in_memory, invented_row, written

from fer_bench.analysis.best import choice
from fer_bench.analysis.boards import Board, read_boards
from fer_bench.analysis.selection import choose_for_export, select
from fer_bench.core.errors import InputError
from fer_bench.results.store import Store

RIGHT, WRONG = np.ones((2, 6, 4), bool), np.zeros((2, 6, 4), bool)


@pytest.mark.slow
def test_among_equal_pipelines_the_top_row_is_optimistic_and_best_is_not():
    """Twenty pipelines are right 70% of the time. People differ, for all pipelines and for each."""
    generator, shape = np.random.default_rng(0), (5, 6, 8)
    rows = [in_memory(*invented_row(str(number), np.ones(shape, bool), [0] * 5)) for number in range(20)]
    tops, estimates = [], []
    for _ in range(400):
        ease = generator.uniform(-0.15, 0.15, (5, 6, 1)) + generator.uniform(-0.15, 0.15, (20, 5, 6, 1))
        hits = (generator.random((20, *shape)) < 0.7 + ease).reshape(20, 5, -1)
        # A fold is tuned on the other folds' people, so its score shares their luck.
        by_fold = hits.mean(axis=2)
        tuning = (by_fold.sum(axis=1, keepdims=True) - by_fold) / 4 + generator.normal(0, 0.02, (20, 5))
        drawn = [
            replace(
                row,
                jobs=[
                    replace(job, tuning_score=score, predicted=job.predicted ^ ~right)
                    for job, right, score in zip(row.jobs, own_hits, own_tuning, strict=True)
                ],
            )
            for row, own_hits, own_tuning in zip(rows, hits, tuning, strict=True)
        ]
        tops.append(by_fold.mean(axis=1).max())
        estimates.append(select(Board(drawn)).scores.accuracy)
    value, low, high = np.array(estimates).T
    assert np.mean(tops) > 0.75
    assert value.mean() == pytest.approx(0.7, abs=0.006)
    assert 0.92 <= np.mean((low <= 0.7) & (high >= 0.7)) <= 0.985


def test_each_fold_takes_the_row_that_tuned_best_whatever_it_scored(tmp_path):
    written(tmp_path, [invented_row("lucky", RIGHT, [0.5, 0.7]), invented_row("tuned", WRONG, [0.9, 0.6])])
    (best,) = rows("best", tmp_path)
    assert (best["pipeline"], best["accuracy"], best["share_of_folds_won"]) == ("tuned", 0.5, 0.5)
    assert best["accuracy_low"] < 0.5 < best["accuracy_high"]
    assert "clearly behind lucky / grid" in best["answer"]
    assert "Best by tuning score: tuned / grid. Expect 50.0%" in " ".join(output("leaderboard", tmp_path).split())


@pytest.mark.parametrize("tuning", [[0.8, 0.8], [None, None]])
def test_ties_and_missing_scores_go_to_the_first_listed_not_to_the_test_score(tmp_path, tuning):
    (best,) = rows("best", written(tmp_path, [invented_row("a", WRONG, tuning), invented_row("b", RIGHT, tuning)]))
    assert (best["pipeline"], best["accuracy"]) == ("a", 0)
    assert ("No row has a tuning score" in best["answer"]) == (tuning[0] is None)


def test_rows_that_cannot_be_compared_are_left_out_and_named(tmp_path):
    plan, records = invented_row("unfinished", RIGHT, [1, 1])
    left_out = [
        invented_row("other", RIGHT, [1, 1], metric="macro_f1"),
        invented_row("untuned", RIGHT, [None, None]),
        (plan, records[:1]),
    ]
    kept = [invented_row("a", WRONG, [0.5, 0.5]), invented_row("b", WRONG, [0.6, 0.6], seeds=(3, 4))]
    (best,) = rows("best", written(tmp_path / "all", left_out + kept))
    assert (best["pipeline"], best["accuracy"], best["rows_compared"]) == ("b", 0, 2)
    for words in ("another metric: other", "no tuning score: untuned", "jobs missing: unfinished"):
        assert words in best["answer"]
    assert "Finish the sweep" in refusal("best", written(tmp_path / "none", left_out[2:]))


def test_export_prefers_a_protocol_that_does_not_leak(tmp_path):
    found = [
        invented_row("leaky", RIGHT, [1, 1], leaks=True),
        invented_row("lucky", RIGHT, [0.5, 0.5]),
        invented_row("tuned", WRONG, [0.6, 0.6]),
    ]
    boards = read_boards([Store(written(tmp_path, found))])
    for wanted, chosen, accuracy in ((None, "tuned", 0), ("lucky", "lucky", 1), ("leaky", "leaky", 1)):
        selection = choose_for_export(boards, None, wanted, None)
        assert (selection.row.plan.pipeline, selection.scores.accuracy.value) == (chosen, accuracy)


@pytest.mark.parametrize("finished", [0, 1])
def test_export_names_a_row_with_jobs_missing(tmp_path, finished):
    plan, records = invented_row("better", RIGHT, [1, 1])
    boards = read_boards([Store(written(tmp_path, [(plan, records[:finished]), invented_row("a", WRONG, [0, 0])]))])
    words = choice(choose_for_export(boards, None, None, None))
    assert words == "a / grid is taken. Left out, with jobs missing: better / grid."
    assert words in rows("best", tmp_path)[0]["answer"]
    with pytest.raises(InputError, match=r"better / grid\. Finish the sweep"):
        choose_for_export(boards, None, "better", None)


def test_across_two_sets_the_score_without_what_they_share_leads(tmp_path):
    remembers, learns = WRONG.copy(), WRONG.copy()
    remembers[:, :4], learns[:, 4:] = True, True
    across = {"seen": range(16), "protocol_kind": "cross_dataset"}
    written(tmp_path, [invented_row("a", remembers, [1, 1], **across), invented_row("b", learns, [0, 0], **across)])
    first, second = rows("leaderboard", tmp_path)
    assert (first["pipeline"], first["accuracy_unseen"], first["accuracy"]) == ("b", 1, pytest.approx(1 / 3))
    assert (first["ranked_by"], second["tied_with_best"]) == ("accuracy_unseen", False)
    text = output("leaderboard", tmp_path)
    assert text.index("Unshared %") < text.index("All %")
    (best,) = rows("best", tmp_path)
    assert best["estimate"] == 0 and "Expect 0.0% [" in best["answer"] and "shared ones it is 66.7%" in best["answer"]


def test_the_copy_free_score_and_every_note_are_shown(tmp_path):
    hits = WRONG.copy()
    hits[:, :3] = True
    notes = {"protocol_notes": ["Of the folds."], "pipeline_notes": ["Of the network."]}
    found = [invented_row("a", hits, [1, 1], seen=range(12), **notes)]
    written(tmp_path, found, framing="cropped already", notes=["Of the set."])
    (best,) = rows("best", tmp_path)
    assert (best["accuracy"], best["accuracy_unseen"]) == (0.5, 0)
    text = " ".join(output("leaderboard", tmp_path).split())
    for words in (
        "48 images tested",
        "Copy-free",
        "Of the folds.",
        "a (1) grid",
        "(1) a: Of the network.",
        "cropped already",
        "Of the set.",
    ):
        assert words in text
