"""Decompositions that compared samplers share, against each job making its own."""

import time

import numpy as np
import pytest
from support.sweeps import answers, records, run_jobs

from fer_bench.estimators import ExactPCA
from fer_bench.learners import fold_fits
from fer_bench.learners.fold_fits import FoldFits

# Far more than any real fit or search here takes.
FIT_SECONDS = 1000
FOLDS, INNER_FOLDS = 2, 2
COMPARED = {
    "datasets": {"faces": {"synthetic": {"people": 8, "takes": 1}}},
    "protocol": {"subject_kfold": {"folds": FOLDS, "inner_folds": INNER_FOLDS}},
    "features": "hog",
    "reduce": {"pca": {"n_components": 6}},
    "classifiers": "svm",
    "samplers": ["ssa", "ga", "random"],
    "budget": 25,
}
FUSED = {"name": "fused", "features": ["hog", "lbp"], "fuse": {"n_components": [4, 9]}, "mirror": True}


@pytest.fixture(autouse=True)
def fits(monkeypatch):
    """The sizes of the PCAs that were made, each of which seems to take `FIT_SECONDS`."""
    made, fit, clock = [], ExactPCA._fit, time.process_time
    monkeypatch.setattr(ExactPCA, "_fit", lambda pca, X, *rest: made.append(len(X)) or fit(pca, X, *rest))
    monkeypatch.setattr(time, "process_time", lambda: clock() + FIT_SECONDS * len(made))
    fold_fits._fits_of.cache_clear()
    yield made
    fold_fits._fits_of.cache_clear()


def test_a_fold_is_decomposed_once_and_every_sampler_is_charged_for_it(tmp_path, fits):
    run_jobs(tmp_path, COMPARED)
    assert len(fits) == FOLDS * (INNER_FOLDS + 1)
    charged = {
        (round(each.outcome.search.cpu_seconds / FIT_SECONDS), round(each.outcome.fit_seconds / FIT_SECONDS))
        for each in records(tmp_path)
    }
    assert charged == {(INNER_FOLDS, 1)}


def test_a_budget_in_seconds_counts_what_was_borrowed(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "perf_counter", time.process_time)
    run_jobs(tmp_path, COMPARED | {"budget": f"{FIT_SECONDS}s"})
    assert {each.outcome.history.proposals for each in records(tmp_path)} == {20}


def test_sharing_them_changes_no_answer(tmp_path, monkeypatch, fits):
    sweep = {key: value for key, value in COMPARED.items() if key not in ("features", "reduce", "classifiers")}
    sweep["pipelines"] = [FUSED | {"classifier": "svm"}]
    run_jobs(tmp_path / "shared", sweep)
    shared = len(fits)
    monkeypatch.setattr(fold_fits, "FOLD_FITS_BYTES", 0)
    fold_fits._fits_of.cache_clear()
    run_jobs(tmp_path / "plain", sweep)
    assert len(fits) - shared > 2 * shared
    assert answers(tmp_path / "shared") == answers(tmp_path / "plain")


def test_a_job_pays_once_and_cannot_spoil_a_fit_for_the_next():
    X, first, second = np.random.default_rng(0).normal(size=(9, 4)), FoldFits("fold"), FoldFits("fold")
    expected = ExactPCA(2).fit_transform(X)
    for job in (first, first, second, second):
        pca = ExactPCA(2)
        output = job.fit_transform("key", pca, lambda pca=pca: pca.fit_transform(X))
        assert np.array_equal(output, expected) and np.array_equal(pca.transform(X), expected)
        output[:] = 0
        del pca.components_
    assert (first.borrowed_seconds, round(second.borrowed_seconds)) == (0, FIT_SECONDS)
