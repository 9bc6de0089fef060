import pickle

import numpy as np
import pandas as pd
import pytest
from optuna.samplers import TPESampler
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fer_bench import SearchCV
from fer_bench.estimators import ExactPCA, KernelSVM, UnitVariance


def several_scores(model, X, y):
    return {"right": model.score(X, y), "rows": len(X)}


MODEL = Pipeline([("pca", ExactPCA(20)), ("scale", UnitVariance()), ("svm", KernelSVM(tol=1e-6))])
GRID = {"svm__gamma": [0.25, 1], "svm__C": [0.5, 4, 32], "pca__n_components": [5, 20]}
CASES = {
    "pipeline": (MODEL, GRID, {}),
    "train scores": (MODEL, GRID, {"scoring": "f1_macro", "return_train_score": True, "n_jobs": 2}),
    "several scorers": (MODEL, GRID, {"scoring": ["accuracy", "balanced_accuracy"], "refit": "balanced_accuracy"}),
    "callable scorer": (MODEL, GRID, {"scoring": make_scorer(recall_score, average="macro")}),
    "a scorer of several scores": (
        MODEL,
        GRID,
        {"scoring": several_scores, "refit": "right"},
    ),
    "a step that works in place": (
        Pipeline([("scale", StandardScaler(copy=False)), ("svm", SVC())]),
        {"scale__with_std": [True, False], "svm__C": [1, 9]},
        {},
    ),
    "bare estimator": (KernelSVM(tol=1e-6), {"C": np.array([1, 10.0])}, {}),
    "regressor": (Ridge(), {"alpha": (0.1, 10)}, {}),
    "steps as values": (
        MODEL,
        [{"svm": [SVC()], "svm__C": [1, 9]}, {"svm": [KNeighborsClassifier()], "scale": ["passthrough"]}],
        {},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "grid", "options"), CASES.values(), ids=CASES)
def test_is_a_drop_in_for_grid_search(faces, labelled, model, grid, options):
    X, y = pd.DataFrame(labelled[0]).rename(columns=str), labelled[1]
    ours, theirs = (
        clone(search(model, grid, cv=GroupKFold(3), **options)).fit(X.copy(), y, groups=faces.subjects)
        for search in (SearchCV, GridSearchCV)
    )
    assert set(ours.cv_results_) >= set(theirs.cv_results_)
    for key, column in theirs.cv_results_.items():
        if "test_" in key or "train_" in key:
            assert ours.cv_results_[key] == pytest.approx(column), key
    assert (ours.best_index_, ours.n_splits_) == (theirs.best_index_, 3)
    assert {key: str(value) for key, value in ours.best_params_.items()} == {
        key: str(value) for key, value in theirs.best_params_.items()
    }
    assert pickle.loads(pickle.dumps(ours)).predict(X.copy()) == pytest.approx(theirs.predict(X.copy()))
    assert ours.score(X.copy(), y) == pytest.approx(theirs.score(X.copy(), y))
    assert len(pd.DataFrame(ours.cv_results_)) == len(theirs.cv_results_["params"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "sampler", ["auto", "ssa", "ssa_recentred", "ga", "random", "tpe", TPESampler(seed=0)], ids=str
)
def test_every_sampler_searches_ranges(labelled, sampler):
    space = {"svm__C": {"log2": [-8, 8], "step": 0.2}, "svm__gamma": {"log": [1e-2, 1e2]}}
    first, again = (SearchCV(MODEL, space, sampler=sampler, budget=40, cv=3).fit(*labelled) for _ in range(2))
    assert 20 <= len(first.cv_results_["params"]) <= 40
    assert first.best_params_ == again.best_params_
    assert first.best_score_ > 0.4


def test_nests_in_cross_validation(labelled):
    assert cross_val_score(SearchCV(MODEL, GRID, cv=2), *labelled, cv=2).min() > 0.3


def test_failures_are_told(labelled):
    with pytest.warns(FitFailedWarning, match="above the training data's rank"):
        search = SearchCV(MODEL, {"pca__n_components": [500, 5]}, cv=2).fit(*labelled)
    assert search.best_params_ == {"pca__n_components": 5}
    with pytest.raises(ValueError, match="Did you mean 'svm__C'"):
        SearchCV(MODEL, {"svm__c": [1]}).fit(*labelled)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", ["one failed split", "precomputed kernel", "column of labels"])
def test_unusual_input_gives_what_grid_search_gives(labelled, case):
    X, y = labelled
    splits = [(np.arange(8), np.arange(100, 168)), (np.arange(100), np.arange(100, 168))]
    model, grid, options, X, y = {
        "one failed split": (MODEL, {"pca__n_components": [5, 20]}, {"error_score": 0, "cv": splits}, X, y),
        "precomputed kernel": (SVC(kernel="precomputed"), {"C": [0.01, 1]}, {"cv": 3}, X @ X.T, y),
        "column of labels": (MODEL, GRID, {"cv": 3}, X, y[:, None]),
    }[case]
    ours, theirs = (search(model, grid, **options).fit(X, y).cv_results_ for search in (SearchCV, GridSearchCV))
    for key in ("split0_test_score", "split1_test_score", "rank_test_score"):
        assert ours[key] == pytest.approx(theirs[key])
