import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score
from support.commands import output, refusal, rows
from support.invented import invented_row, written
from support.sweeps import records

from fer_bench import load_results
from fer_bench.analysis.boards import read_boards
from fer_bench.analysis.curves import class_rates, size_scores
from fer_bench.analysis.details import DETAILS
from fer_bench.results.store import Store

NAMES = ["dataset", "protocol", "pipeline", "sampler"]


@pytest.fixture(scope="module")
def frames(results):
    return load_results(results)


def test_the_frames_agree_with_each_other_and_with_scikit_learn(frames):
    accuracy = frames.leaderboard.set_index(NAMES).accuracy
    classes, people = frames.per_class.groupby(NAMES), frames.per_subject.groupby(NAMES)
    for names, own in frames.predictions.groupby(NAMES):
        assert own.correct.mean() == pytest.approx(accuracy[names])
        scores = classes.get_group(names)
        expected = precision_recall_fscore_support(own.label, own.predicted, labels=scores.label, zero_division=np.nan)
        np.testing.assert_allclose(scores[["precision", "recall", "f1", "tested"]].T.astype(float), expected)
        by_person = people.get_group(names).set_index("subject").accuracy
        assert by_person.to_dict() == pytest.approx(own.groupby("subject").correct.mean().to_dict())
    assert frames.mistakes.equals(frames.predictions.query("not correct").reset_index(drop=True))


def test_each_jobs_chosen_candidate_has_its_tuning_score(frames, results):
    assert len(frames.candidates) == sum(record.outcome.history.proposals for record in records(results))
    chosen = frames.candidates.query("chosen").merge(frames.jobs, on=[*NAMES, "seed", "fold"])
    assert len(chosen) == len(frames.jobs)
    assert list(chosen.tuning_score_x) == pytest.approx(list(chosen.tuning_score_y))
    for _, job in chosen.iterrows():
        assert {name: job[f"param_{name}"] for name in job.best_params} == job.best_params


def test_mistakes_name_the_file_and_the_person(tmp_path):
    hits = np.ones((2, 3, 4), bool)
    hits[1, 2, 1] = False
    written(tmp_path, [invented_row("a", hits, [1, 1]), invented_row("b", hits | True, [1, 1])])
    (mistake,) = rows("show", "mistakes", tmp_path)
    assert [mistake[key] for key in ("image", "subject", "label", "predicted")] == [
        "21.png",
        "S5",
        "happiness",
        "anger",
    ]
    assert rows("show", "per_subject", tmp_path, "--pipeline", "a")[0]["subject"] == "S5"
    assert rows("show", "mistakes", tmp_path, "--pipeline", "b") == []
    assert "Choose from: b, a" in refusal("show", "jobs", tmp_path, "--pipeline", "c")
    assert list(load_results(tmp_path).candidates.tuning_score) == []


@pytest.mark.parametrize("name", DETAILS)
def test_the_command_line_prints_each_frame(frames, results, name):
    assert name in output("show", "--help") and name in refusal("show", "nothing", results) and name in dir(frames)
    only = ["--dataset", frames.leaderboard.dataset.iloc[-1], "--pipeline", "poor", "--sampler", "grid"]
    expected = getattr(frames, name).query("dataset == @only[1] and pipeline == 'poor' and sampler == 'grid'")
    assert len(rows("show", name, results, *only)) == len(expected) > 0
    assert max(map(len, output("show", name, results, *only).splitlines())) <= 100


def test_the_curves_agree_with_a_plain_computation(results, frames):
    board = read_boards([Store(results)])[0]
    row = next(row for row in board.ranked if row.plan.sampler == "grid")
    found = row.records()
    scores = np.concatenate([record.outcome.test.scores.unpacked() for record in found])
    areas = [roc_auc_score(row.predictions().truth == at, scores[:, at]) for at in range(len(row.classes))]
    assert [rates.area for rates in class_rates(found).values()] == pytest.approx(areas)

    own = frames.candidates.merge(frames.leaderboard.query("not leaks")[NAMES]).query(
        "dataset == @row.plan.dataset and pipeline == @row.plan.pipeline and sampler == 'grid'"
    )
    by_size = own.groupby(["param_pca__n_components", "seed", "fold"]).tuning_score.max().groupby(level=0)
    expected = by_size.agg(["mean", "std", "count"]).reset_index()
    np.testing.assert_allclose(size_scores(found, "pca__n_components"), expected)
