import time
from itertools import count, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from fer_bench import load_faces
from fer_bench.core.ranges import Range
from fer_bench.core.scores import CandidateScore, Failure
from fer_bench.estimators import ELM, ExactPCA, KernelSVM, UnitVariance
from fer_bench.features import gabor
from fer_bench.learners.chain.evaluator import ChainEvaluator
from fer_bench.learners.chain.memo import Memo
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.evaluator import Data
from fer_bench.pruners import FoldPruner, HalvingPruner, Pruner
from fer_bench.search.scorer import LabelMetric, Scorer

ACCURACY = LabelMetric("accuracy")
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


def folds(y, splits=3):
    return list(StratifiedKFold(splits, shuffle=True, random_state=0).split(y, y))


def evaluating(model, X, y, splits, **options):
    return ChainEvaluator(Chain.of(model), Data.of(X, y), splits, **options)


def plainly(model, X, y, split, candidates):
    return np.array(
        [clone(model).set_params(**each).fit(X[split[0]], y[split[0]]).predict(X[split[1]]) for each in candidates]
    )


@given(CANDIDATES, st.booleans(), st.sampled_from([0, 300_000, 2**28]))
def test_sharing_work_changes_no_prediction(labelled, candidates, sharing, memo_bytes):
    X, y = labelled
    evaluator = evaluating(
        pipeline(KernelSVM(tol=1e-6)),
        X,
        y,
        folds(y),
        space={"pca__n_components": Range.parse([1, 30])},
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
    found = evaluating(pipeline(final), X, y, folds(y)).predictions(0, candidates)
    assert (found == plainly(pipeline(final), X, y, folds(y)[0], candidates)).all()


def test_any_transformer_runs_once_a_fold(labelled):
    calls = []
    counting = FunctionTransformer(lambda X: calls.append(len(X)) or X)
    evaluator = evaluating(pipeline(KNeighborsClassifier(), counting), *labelled, folds(labelled[1]))
    for fold, size in product(range(3), (1, 3, 5)):
        evaluator.predictions(fold, [{"final__n_neighbors": size}])
    assert calls == [112, 56] * 3


def test_only_data_from_which_candidates_part_ways_is_kept(labelled):
    def kept_bytes(idle_steps):
        idle = [(f"idle{number}", UnitVariance()) for number in range(idle_steps)]
        model = Pipeline([*idle, *pipeline(KNeighborsClassifier()).steps])
        evaluator = evaluating(model, *labelled, folds(labelled[1]))
        evaluator.predictions(0, [{"pca__n_components": size} for size in (3, 10)])
        return evaluator.memo.bytes

    assert kept_bytes(4) == kept_bytes(1) > 0


def test_a_cheap_entry_does_not_push_out_the_dear_one_that_it_is_made_from(monkeypatch):
    memo, fits, ticks = Memo(1_500_000), [], count()
    monkeypatch.setattr(time, "process_time", lambda: len(fits) + next(ticks) / 1000)

    def dear():
        fits.append("a second")
        return np.zeros(120_000)

    for weight in (1, 2):
        memo.get(weight, lambda: memo.get("dear", dear)[:100_000].copy())
    assert len(fits) == 1


def test_a_candidate_that_cannot_be_fitted_fails_alone_with_its_reason(labelled):
    evaluator = evaluating(
        pipeline(KernelSVM()), *labelled, folds(labelled[1]), space={"pca__n_components": Range.parse([1, 500])}
    )
    good, large, bad = ACCURACY(
        evaluator, 0, [{"pca__n_components": n, "final__C": C} for n, C in ((9, 1), (500, 1), (9, -1))]
    )
    assert good > 0.3
    assert large == Failure("ValueError: n_components=500 is above the training data's rank, 111")
    assert "C is -1" in bad.reason


@given(CANDIDATES, st.integers(1, 4), st.sampled_from([Pruner, FoldPruner]))
def test_helpers_change_no_score(labelled, candidates, helpers, kind):
    own, other = (evaluating(pipeline(KernelSVM()), *labelled, folds(labelled[1])) for _ in range(2))
    pruner = kind()
    pruner.observe(CandidateScore("complete", 0.5, (0.5,) * 3))
    spread = Scorer(own, ACCURACY, 3, pruner, [lambda function: lambda: function(other)] * helpers)
    assert spread(candidates) == Scorer(own, ACCURACY, 3, pruner)(candidates)


@given(CANDIDATES, st.integers(1, 8))
def test_a_series_scores_the_same_whatever_is_measured_with_it(labelled, candidates, most):
    evaluator, sizes = evaluating(pipeline(KernelSVM()), *labelled, folds(labelled[1])), []
    series = list(evaluator.series(candidates))

    def counting(evaluator, split, together):
        sizes.append(len(together))
        return ACCURACY(evaluator, split, together)

    with patch("fer_bench.search.scorer._MOST_TOGETHER", most):
        scores = Scorer(evaluator, counting, 3)(candidates)
    for positions in series:
        assert [scores[at] for at in positions] == Scorer(evaluator, ACCURACY, 3)([candidates[at] for at in positions])
    assert max(sizes) <= max(most, *map(len, series))
    assert len(sizes) == 3 or len(candidates) > most


def test_only_a_candidate_far_behind_is_stopped_early(labelled):
    evaluator = evaluating(pipeline(KernelSVM(), ExactPCA(30)), *labelled, folds(labelled[1]))
    candidates, scorer = (
        [{"final__C": 8, "final__gamma": each} for each in (0.5, 256)],
        Scorer(evaluator, ACCURACY, 3, FoldPruner()),
    )
    leader, poor = scorer(candidates)
    scorer.observe(leader)
    kept, stopped = scorer(candidates)
    assert (kept, poor.state, stopped.state, len(stopped.splits)) == (leader, "complete", "stopped", 1)
    assert stopped.value == pytest.approx(poor.value, abs=0.1)


def test_halving_scores_few_in_full_and_those_as_without_it(labelled):
    pruner, splits = HalvingPruner(factor=2, least_images=20), folds(labelled[1])
    train, test = splits[0]
    subsamples = [(train[kept], test) for kept in pruner.subsamples(labelled[1][train])]
    evaluator = evaluating(pipeline(KernelSVM()), *labelled, splits + subsamples)
    candidates = [{"final__C": 8, "final__gamma": 2.0**power} for power in range(-7, 9)]
    raced, whole = (Scorer(evaluator, ACCURACY, 3, each)(candidates) for each in (pruner, None))
    finalists = {at: score.value for at, score in enumerate(raced) if score.state == "complete"}
    assert 1 <= len(finalists) <= 5
    assert finalists == {at: whole[at].value for at in finalists}
    assert max(finalists.values()) > max(score.value for score in whole) - 0.05


@pytest.mark.parametrize(("ours", "theirs"), [("accuracy",) * 2, ("balanced_accuracy",) * 2, ("macro_f1", "f1_macro")])
def test_every_metric_is_scikit_learns(labelled, ours, theirs):
    (X, y), model = labelled, pipeline(KernelSVM(), ExactPCA(9))
    train, test = np.arange(100), np.r_[100:150, 154:168:7]
    expected = get_scorer(theirs)(clone(model).fit(X[train], y[train]), X[test], y[test])
    assert LabelMetric(ours)(evaluating(model, X, y, [(train, test)]), 0, [{}]) == pytest.approx([expected])


class Scribbler(KNeighborsClassifier):
    def fit(self, X, y):
        X *= np.arange(X.shape[1])
        return super().fit(X, y)


def test_a_step_that_writes_to_its_input_spoils_no_later_candidate(labelled):
    model = Pipeline([("pca", ExactPCA(9)), ("scale", StandardScaler(copy=False)), ("final", Scribbler())])
    candidates = [{"scale__with_std": std, "final__n_neighbors": size} for std in (True, False) for size in (1, 3, 5)]
    found = evaluating(model, *labelled, folds(labelled[1])).predictions(0, candidates)
    assert (found == plainly(model, *labelled, folds(labelled[1])[0], candidates)).all()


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
    found = np.array(evaluating(pipeline(KernelSVM(), ExactPCA(35)), X, y, [(train, test)]).predictions(0, grid))[
        sample
    ]
    reduced = pipeline(SVC(), PCA(35, svd_solver="full"))[:-1].fit(X[train]).transform(X)
    expected = plainly(Pipeline([("final", SVC())]), reduced, y, (train, test), [grid[at] for at in sample])
    assert np.mean(found == expected) >= 0.999
