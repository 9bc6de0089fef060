"""Ensembles of a sweep's rows, from their stored scores."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from support.commands import output, rows
from support.sweeps import SMALL, records, run_jobs

from fer_bench import load_results
from fer_bench.api import planned
from fer_bench.core.errors import InputError
from fer_bench.execution.pool import Pool
from fer_bench.models.blend import Blend, Opinion, cross_fitted, mixture_weights
from fer_bench.planning import plan as planning
from fer_bench.results.predictions import TEST, TUNING, PredictionSet
from fer_bench.results.store import Store

EDGES = {
    "name": "edges",
    "features": SMALL["features"],
    "reduce": SMALL["reduce"],
    "classifier": {"svm": {"C": [1, 8], "gamma": 1}},
}
SHADES = {"name": "shades", "features": {"pixels": {"size": 16}}, "classifier": {"lda": {"shrinkage": 0.5}}}
BOTH = {"name": "both", "ensemble": ["edges", "shades"]}
SWEEP = {"datasets": SMALL["datasets"], "samplers": "grid", "pipelines": [BOTH, EDGES, SHADES]}


def of(folder, pipeline):
    return [each for each in records(folder, skip_failed=True) if each.job.pipeline.name == pipeline]


def test_adding_one_to_a_finished_sweep_repeats_nothing(tmp_path, monkeypatch):
    run_jobs(tmp_path, SWEEP | {"pipelines": [EDGES, SHADES]})
    monkeypatch.setattr(Pool, "started", None)
    assert run_jobs(tmp_path, SWEEP) == (2, 4, [])
    assert run_jobs(tmp_path, SWEEP) == (0, 6, [])
    row = next(each for each in rows("leaderboard", tmp_path) if each["pipeline"] == "both")
    assert sum(row["best_params"].values()) == pytest.approx(1)
    assert list(row["best_params"]) == ["weight__edges", "weight__shades"]
    assert rows("best", tmp_path)[0]["rows_compared"] == 3


def test_it_is_the_mean_of_probabilities_calibrated_on_tuning_predictions(tmp_path):
    run_jobs(tmp_path, SWEEP)
    with planned(SWEEP, {}, ()) as (plan, _):
        (y,) = (each.class_numbers for each in plan.faces.values())
    for both, edges, shades in zip(*(of(tmp_path, name) for name in ("both", "edges", "shades")), strict=True):
        tuning = [Opinion.of(each.outcome.predictions[TUNING], 7) for each in (edges, shades)]
        assert not np.isin(both.tested.positions, [each.faces for each in tuning]).any()
        (first, second), weights = Blend.fitted(tuning, y)
        votes, scores = edges.outcome.test.margins.unpacked(), shades.outcome.test.scores.unpacked()
        scores = np.log(scores.clip(1e-6)) if shades.outcome.test.score_kind == "probability" else scores
        plain = weights[0] * softmax(votes / first, axis=1) + weights[1] * softmax(scores / second, axis=1)
        agree = votes.argmax(axis=1) == edges.outcome.test.classes.unpacked()
        assert agree.mean() > 0.8
        assert both.outcome.test.scores.unpacked()[agree] == pytest.approx(plain[agree], abs=1e-5)


def test_it_follows_a_members_changed_result_and_joins_the_sets_that_all_have(tmp_path):
    run_jobs(tmp_path, SWEEP)
    for record in (*of(tmp_path, "edges"), *of(tmp_path, "shades")):
        added = dict.fromkeys(("again", record.job.pipeline.name), record.outcome.test)
        outcome = record.outcome.model_copy(update={"predictions": record.outcome.predictions | added})
        Store(tmp_path).write_record(record.model_copy(update={"outcome": outcome}))
    assert run_jobs(tmp_path, SWEEP).ran == 2
    for record in of(tmp_path, "both"):
        assert set(record.outcome.predictions) == {TEST, TUNING, "again"}
        assert record.outcome.predictions["again"] == record.outcome.test


def test_each_sampler_and_seed_joins_its_own_members(tmp_path):
    run_jobs(tmp_path, SWEEP | {"samplers": ["grid", "random"], "runs": 2, "budget": 2})
    by_id = {each.id: each.job for each in records(tmp_path)}
    found = [each.job for each in of(tmp_path, "both")]
    assert [(job.sampler_name, job.seed) for job in found[::2]] == [("grid", 0), ("random", 0), ("random", 1)]
    for job in found:
        edges, shades = (by_id[each] for each in job.members)
        assert (edges.sampler_name, edges.seed, edges.fold, shades.fold) == (
            job.sampler_name,
            job.seed,
            *[job.fold] * 2,
        )


def test_a_member_that_fails_or_cannot_be_calibrated_fails_it_by_name(tmp_path):
    broken = SHADES | {"classifier": {"sklearn.svm.NuSVC": {"nu": 7}}}
    failures = run_jobs(tmp_path, SWEEP | {"pipelines": [EDGES, broken, BOTH]}).failures
    assert [each.reason for each in failures[2:]] == ["its member shades failed on this fold."] * 2
    for record in of(tmp_path, "edges"):
        old = record.outcome.model_copy(update={"predictions": {TEST: record.outcome.test}})
        Store(tmp_path).write_record(record.model_copy(update={"outcome": old}))
    assert all("edges has neither" in each.reason for each in run_jobs(tmp_path, SWEEP).failures)
    assert not of(tmp_path, "both")


def test_an_outside_member_needs_probabilities_and_keeps_it_from_being_chosen(tmp_path):
    run_jobs(tmp_path / "out", SWEEP)
    path, found = tmp_path / "theirs.csv", of(tmp_path / "out", "edges")
    classes = found[0].tested.classes
    pipelines = [EDGES, {"name": "theirs", "predictions": str(path)}, {"ensemble": ["edges", "theirs"]}]
    for columns in (2, 9):
        lines = [
            [name, classes[truth], *100 * np.eye(7)[truth]]
            for each in found
            for name, truth in zip(each.tested.names, each.tested.truth, strict=True)
        ]
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(line[:columns] for line in (["image", "predicted", *classes], *lines))
        if columns == 2:
            with pytest.raises(InputError, match=r"theirs.*probabilities"):
                run_jobs(tmp_path / "out", SWEEP | {"pipelines": pipelines})
    run_jobs(tmp_path / "out", SWEEP | {"pipelines": pipelines})
    row = load_results(tmp_path / "out").leaderboard.set_index("pipeline").loc["ensemble"]
    assert (row.accuracy, row.made_elsewhere, [*row.best_params.values()]) == (1, True, [0.5, 0.5])
    assert "Left out, made elsewhere: theirs / none, ensemble / grid" in " ".join(
        output("best", tmp_path / "out").split()
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pipelines": [EDGES, {"ensemble": ["edges", "edgse"]}]}, "unknown pipeline of this sweep 'edgse'"),
        ({"pipelines": [EDGES, {"ensemble": ["edges", "edges"]}]}, "each once"),
        ({"pipelines": [EDGES, SHADES, BOTH, {"ensemble": ["both", "edges"]}]}, "both is an ensemble too"),
        ({"replay": True}, "edges is replayed"),
    ],
)
def test_what_cannot_be_joined_is_refused_before_any_job(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run_jobs(tmp_path, SWEEP | changes)


def test_on_shuffled_labels_it_stays_at_chance(tmp_path, monkeypatch):
    load = planning.load_dataset

    def shuffled(*arguments):
        faces = load(*arguments)
        return replace(faces, labels=np.random.default_rng(0).permutation(faces.labels))

    monkeypatch.setattr(planning, "load_dataset", shuffled)
    data = {"faces": {"synthetic": {"people": 30, "takes": 2}, "protocol": {"subject_kfold": {"folds": 3}}}}
    nearest = SHADES | {"name": "nearest", "classifier": {"knn": {"n_neighbors": 1}}}
    pipelines = [EDGES, SHADES, nearest, {"name": "all", "ensemble": ["edges", "shades", "nearest"]}]
    run_jobs(tmp_path, SWEEP | {"datasets": data, "pipelines": pipelines})
    row = load_results(tmp_path).leaderboard.set_index("pipeline").loc["all"]
    # Three standard errors of 420 images.
    assert row.accuracy == pytest.approx(1 / 7, abs=0.05)
    assert row.tuning_score == pytest.approx(1 / 7, abs=0.05)


def opinions(generator, y, strengths, classes=4):
    noise = generator.normal(size=(len(strengths), len(y), classes))
    return [
        Opinion(np.arange(len(y)), each + np.eye(classes)[y] * strength)
        for each, strength in zip(noise, strengths, strict=True)
    ]


def test_no_label_of_a_person_bears_on_their_own_tuning_prediction():
    generator = np.random.default_rng(0)
    y, groups = generator.integers(4, size=200), np.arange(200) // 10
    tuning = opinions(generator, y, (1, 2))
    plain, changed = (cross_fitted(tuning, labels, groups)[1] for labels in (y, np.where(groups == 3, 0, y)))
    assert np.array_equal(plain[groups == 3], changed[groups == 3])
    assert not np.allclose(plain[groups == 4], changed[groups == 4])


def test_members_may_have_tuned_on_different_faces_and_the_better_counts_more():
    generator = np.random.default_rng(0)
    y, groups = generator.integers(4, size=5000), np.arange(5000) // 5
    weak, strong = opinions(generator, y, (1, 2))
    tuning = [weak, strong.on(np.arange(500))]
    blend = Blend.fitted(tuning, y)
    assert 0.55 < blend.weights[1] < 0.9
    # These make the probabilities exact.
    assert blend.temperatures == pytest.approx([1, 0.5], rel=0.2)
    assert cross_fitted(tuning, y, groups)[0].tolist() == list(range(500))
    assert cross_fitted([weak.on(np.arange(500, 900)), tuning[1]], y, groups) is None


def test_a_member_without_scores_is_as_sure_as_it_is_often_right():
    y = np.arange(400) % 4
    vote = Opinion.of(PredictionSet.of(np.arange(400), np.where(np.arange(400) < 280, y, (y + 1) % 4)), 4)
    assert Blend.fitted([vote], y).probabilities([vote]).max(axis=1) == pytest.approx(0.7, abs=0.01)


@given(seed=st.integers(0, 1000), members=st.integers(2, 5), faces=st.integers(0, 300))
def test_weights_add_up_and_do_not_depend_on_the_members_order(seed, members, faces):
    likelihoods = np.random.default_rng(seed).random((members, faces)) ** np.arange(1, members + 1)[:, None]
    weights = mixture_weights(likelihoods)
    assert weights.sum() == pytest.approx(1)
    assert weights.min() > 0
    assert mixture_weights(likelihoods[::-1]) == pytest.approx(weights[::-1])
