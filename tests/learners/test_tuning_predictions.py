"""The chosen candidate's out-of-fold predictions."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from support.sweeps import SMALL, records, run_jobs

from fer_bench.api import planned
from fer_bench.estimators import KernelSVM, LDAOrSVM, ShrinkageLDA, lda
from fer_bench.faces.samples import Samples
from fer_bench.features import hog
from fer_bench.learners.chain.evaluator import ChainEvaluator
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.evaluator import Data
from fer_bench.results.predictions import TEST, TUNING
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
    monkeypatch.setattr(ChainEvaluator, "seconds_alone", lambda *arguments: 0.0)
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
