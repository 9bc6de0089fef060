"""The chosen candidate's out-of-fold predictions."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from support.sweeps import SMALL, records, run_jobs

from fer_bench import load_results
from fer_bench.api import planned
from fer_bench.estimators import KernelSVM, LDAOrSVM, ShrinkageLDA, lda
from fer_bench.faces.samples import Samples
from fer_bench.features import hog
from fer_bench.learners.chain.evaluator import ChainEvaluator
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.evaluator import Data
from fer_bench.learners.inputs import whole_tables
from fer_bench.protocols import Fold, Split
from fer_bench.results.predictions import TEST, TUNING
from fer_bench.search.job_run import JobRun
from fer_bench.search.prediction_sets import out_of_fold

LDA = SMALL | {"reduce": [], "scale": "none", "classifiers": "lda"}


@pytest.mark.parametrize("sampler", ["grid", "default"])
def test_they_are_those_of_plain_fits_and_give_the_tuning_score(tmp_path, sampler):
    sweep = LDA | {"samplers": sampler, "mirror": True}
    run_jobs(tmp_path, sweep)
    with planned(sweep, {}, ()) as (plan, _):
        (faces,) = plan.faces.values()
    X, mirrored, y = hog(faces.images, grid=4), hog(faces.images[:, :, ::-1].copy(), grid=4), faces.class_numbers
    for record in records(tmp_path):
        model = ShrinkageLDA(record.outcome.best_params.get("lda__shrinkage", 0.5))
        inner, tuning = plan.fold(record.job).inner, record.outcome.predictions[TUNING]
        scores = [
            model.fit(np.r_[X[train], mirrored[train]], np.r_[y[train], y[train]]).decision_function(X[test])
            for train, test in inner
        ]
        assert tuning.faces.unpacked().tolist() == [face for _, test in inner for face in test]
        assert tuning.scores.unpacked() == pytest.approx(np.vstack(scores), rel=1e-4, abs=1e-4)
        assert tuning.classes.unpacked().tolist() == np.vstack(scores).argmax(axis=1).tolist()
        accuracies = [np.mean(each.argmax(axis=1) == y[test]) for each, (_, test) in zip(scores, inner, strict=True)]
        assert record.outcome.tuning_score == pytest.approx(np.mean(accuracies))


@pytest.mark.parametrize("sampler", ["grid", "default"])
def test_they_cost_no_decomposition(tmp_path, monkeypatch, sampler):
    made, decompose = [], lda._Scatter.of
    monkeypatch.setattr(lda._Scatter, "of", lambda X, y: made.append(len(X)) or decompose(X, y))
    run_jobs(tmp_path, LDA | {"samplers": sampler})
    # For each of two jobs: three inner folds, and the whole training fold.
    assert len(made) == 2 * (3 + 1)
    assert all(set(each.outcome.predictions) == {TEST, TUNING} for each in records(tmp_path))


@pytest.mark.parametrize("final", [KernelSVM(), KernelSVM(kernel="linear"), ShrinkageLDA(), LDAOrSVM(method="svm")])
def test_a_fit_from_the_memo_is_the_plain_fit(labelled, final):
    (X, y), train, test = labelled, np.arange(100), np.arange(100, 168)
    evaluator = ChainEvaluator(Chain.of(make_pipeline(final)), Data.of(X, y), [(train, test)])
    evaluator.predictions(0, [{}])
    plain = clone(final).fit(X[train], y[train]).decision_function(X[test])
    assert np.array_equal(evaluator.predict(0, {}).scores().values, plain)


def test_a_class_that_a_fold_never_trained_on_has_no_score(labelled):
    X, y = labelled
    split = Samples.of(np.flatnonzero(y != 2)), Samples.of(np.flatnonzero(y == 2))
    data = Data(lambda train, test: Data.of(X, y).inputs(train.faces, test.faces), lambda side: y[side.faces])
    (held_out,) = out_of_fold(ChainEvaluator(Chain.of(make_pipeline(ShrinkageLDA())), data, [split]), 1, {}, y)
    assert (np.isnan(held_out.scores.values) == (np.arange(7) == 2)).all()


def test_a_job_that_fits_only_the_whole_fold_has_none(tmp_path):
    assert not run_jobs(tmp_path, LDA | {"classifiers": {"knn": {"n_neighbors": 18}}}).failures
    assert [(set(each.outcome.predictions), each.outcome.tuning_score) for each in records(tmp_path)] == [
        ({TEST}, None)
    ] * 2


def test_a_sets_own_validation_part_is_predicted_by_the_last_fit(monkeypatch):
    with planned(SMALL | {"samplers": "grid"}, {}, ()) as (plan, _):
        job, (faces,) = plan.jobs[0], plan.faces.values()
    tables, y = whole_tables(job.pipeline, plan.extractors[job.dataset], faces), faces.class_numbers
    train, validation, test = np.split(np.arange(len(y)), [21, 35])
    fits, fit = [], KernelSVM.fit_sharing
    monkeypatch.setattr(KernelSVM, "fit_sharing", lambda *arguments: fits.append(1) or fit(*arguments))
    run = JobRun(job, tables, y, Fold(train, test, [Split(train, validation)]))
    list(run.search())
    tuning = run.outcome().predictions[TUNING]
    assert len(fits) == 1
    plain = run.evaluator().predict(0, run.best_params)
    assert tuning.classes.unpacked().tolist() == plain.classes.tolist()
    assert tuning.scores.unpacked() == pytest.approx(plain.margins(), abs=1e-4)


def test_candidates_are_timed_alone_only_where_samplers_are_compared(tmp_path):
    def times():
        return dict(load_results(tmp_path).jobs[["sampler", "alone_seconds"]].fillna(0).values)

    run_jobs(tmp_path, SMALL | {"samplers": ["grid", "default"]})
    assert times() == {"grid": 0, "default": 0}
    run_jobs(tmp_path, SMALL | {"samplers": ["grid", "ssa"]})
    assert times()["ssa"] > 0 == times()["grid"]
    comparison = load_results(tmp_path).comparison
    assert comparison.speed_up_alone.isna().all() and comparison.speed_up.notna().any()
