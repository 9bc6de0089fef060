from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from fer_bench import load_faces
from fer_bench.estimators import ELM, ExactPCA, KernelSVM, UnitVariance
from fer_bench.features import gabor
from fer_bench.search.evaluator import Evaluator, Failure
from fer_bench.search.fold_scorer import FoldScorer, score_share
from fer_bench.search.memo import Memo

POWERS = st.integers(-4, 6).map(lambda power: 2.0**power)
CANDIDATES = st.lists(
    st.fixed_dictionaries(
        {"pca__n_components": st.sampled_from([3, 10, 30]), "final__C": POWERS, "final__gamma": POWERS}
    ),
    min_size=1,
    max_size=8,
)


def pipeline(final, pca=None):
    return Pipeline([("pca", pca or ExactPCA()), ("scale", UnitVariance()), ("final", final)])


def folds(y, count=3):
    return list(StratifiedKFold(count, shuffle=True, random_state=0).split(y, y))


def plainly(model, X, y, split, candidates):
    return np.array(
        [clone(model).set_params(**each).fit(X[split[0]], y[split[0]]).predict(X[split[1]]) for each in candidates]
    )


@given(CANDIDATES, st.booleans(), st.sampled_from([0, 300_000, 2**28]))
def test_sharing_work_changes_no_prediction(labelled, candidates, sharing, memo_bytes):
    X, y = labelled
    evaluator = Evaluator(
        pipeline(KernelSVM(tol=1e-6)),
        X,
        y,
        folds(y),
        largest={"pca__n_components": 30},
        sharing=sharing,
        memo_bytes=memo_bytes,
    )
    expected = plainly(pipeline(SVC(tol=1e-6), PCA(svd_solver="full")), X, y, folds(y)[1], candidates)
    assert np.mean(evaluator.predictions(1, candidates) == expected) >= 0.99
    assert evaluator.memo.bytes <= memo_bytes


@pytest.mark.parametrize(("final", "name"), [(ELM(random_state=0), "hidden"), (KNeighborsClassifier(), "n_neighbors")])
def test_other_final_steps_match_a_plain_pipeline(labelled, final, name):
    X, y = labelled
    candidates = [{"pca__n_components": size, f"final__{name}": value} for value in (40, 5, 20) for size in (0.9, 8)]
    found = Evaluator(pipeline(final), X, y, folds(y)).predictions(0, candidates)
    assert (found == plainly(pipeline(final), X, y, folds(y)[0], candidates)).all()


def test_any_transformer_runs_once_a_fold(labelled):
    calls = []
    counting = FunctionTransformer(lambda X: calls.append(len(X)) or X)
    evaluator = Evaluator(pipeline(KNeighborsClassifier(), counting), *labelled, folds(labelled[1]))
    for fold, size in product(range(3), (1, 3, 5)):
        evaluator.accuracies(fold, [{"final__n_neighbors": size}])
    assert calls == [112, 56] * 3


def test_a_candidate_that_cannot_be_fitted_fails_alone_with_its_reason(labelled):
    evaluator = Evaluator(pipeline(KernelSVM()), *labelled, folds(labelled[1]), largest={"pca__n_components": 500})
    good, large, bad = evaluator.accuracies(
        0, [{"pca__n_components": n, "final__C": C} for n, C in ((9, 1), (500, 1), (9, -1))]
    )
    assert good > 0.3
    assert large == Failure("ValueError: n_components=500 is above the training data's rank, 111")
    assert "C is -1" in bad.reason


@given(CANDIDATES, st.integers(1, 4), st.sampled_from([None, 0.02]))
def test_helpers_change_no_score(labelled, candidates, helpers, margin):
    own, other = (Evaluator(pipeline(KernelSVM()), *labelled, folds(labelled[1])) for _ in range(2))
    spread = FoldScorer(own, [lambda share: lambda: score_share(other, share)] * helpers, margin)
    assert spread(candidates, [0.5] * 3).results == FoldScorer(own, (), margin)(candidates, [0.5] * 3).results


def test_only_a_candidate_far_behind_is_stopped_early(labelled):
    evaluator = Evaluator(pipeline(KernelSVM(), ExactPCA(30)), *labelled, folds(labelled[1]))
    candidates = [{"final__C": 8, "final__gamma": gamma} for gamma in (0.5, 256)]
    leader, poor = FoldScorer(evaluator)(candidates, None).results
    kept, stopped = FoldScorer(evaluator, margin=0.04)(candidates, leader).results
    assert kept == leader
    assert stopped == pytest.approx(np.mean(poor), abs=0.1)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 200_000)), max_size=60))
def test_the_memo_stays_within_its_bytes(requests):
    memo = Memo(400_000)
    for key in requests:
        assert len(memo.get(key, lambda key=key: np.zeros(key[1], np.uint8))) == key[1]
        assert memo.bytes <= 400_000


def test_agrees_with_scikit_learn_over_the_grid_on_fer2013_with_duplicates(real_data):
    faces = load_faces(real_data / "fer2013", subset=951)
    X, y = gabor(np.r_[faces.images, faces.images[:30]]).astype(np.float64), np.r_[faces.labels, faces.labels[15:45]]
    axis, (train, test) = 2 ** np.linspace(-8, 8, 81), folds(y, 5)[0]
    grid = [{"final__gamma": gamma, "final__C": C} for gamma, C in product(axis, axis)]
    sample = np.random.default_rng(0).permutation(len(grid))[:120]
    found = np.array(Evaluator(pipeline(KernelSVM(), ExactPCA(35)), X, y, [(train, test)]).predictions(0, grid))[sample]
    reduced = pipeline(SVC(), PCA(35, svd_solver="full"))[:-1].fit(X[train]).transform(X)
    expected = plainly(Pipeline([("final", SVC())]), reduced, y, (train, test), [grid[at] for at in sample])
    assert np.mean(found == expected) >= 0.999
