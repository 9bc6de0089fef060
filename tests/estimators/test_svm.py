import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from fer_bench.estimators import KernelSVM, svm
from fer_bench.estimators.solvers import kernels
from fer_bench.learners.chain.memo import Memo


def problem(count=300, classes=4, seed=0):
    X, y = make_classification(
        count + 200,
        12,
        n_informative=8,
        n_classes=classes,
        weights=[0.4, *[0.6 / (classes - 1)] * (classes - 1)],
        flip_y=0.1,
        random_state=seed,
    )
    X /= np.sqrt(X.var(axis=0).sum())
    return X[:count], y[:count], X[count:]


def assert_like_svc(X, y, X_test, cache_size=1024, **options):
    ours = KernelSVM(tol=1e-5, cache_size=cache_size, **options).fit(X, y)
    theirs = SVC(tol=1e-5, **options).fit(X, y)
    assert np.mean(ours.predict(X_test) == theirs.predict(X_test)) >= 0.99
    assert np.quantile(np.abs(ours.decision_function(X_test) - theirs.decision_function(X_test)), 0.95) < 2e-3


@given(
    st.integers(-6, 8), st.integers(-4, 3), st.integers(2, 5), st.integers(0, 99), st.sampled_from([None, "balanced"])
)
def test_matches_svc(log_c, log_gamma, classes, seed, class_weight):
    assert_like_svc(*problem(150, classes, seed), C=2.0**log_c, gamma=2.0**log_gamma, class_weight=class_weight)


@pytest.mark.parametrize("options", [{"kernel": "linear"}, {"gamma": "scale"}, {"gamma": "auto"}])
def test_other_kernels_match_svc(options):
    assert_like_svc(*problem(), C=3, **options)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("cache_size", [8, 0.3], ids=["pair by pair", "working sets"])
def test_little_memory_gives_the_same_machine(cache_size, kernel):
    assert_like_svc(*problem(1400), cache_size, C=4, gamma=2, kernel=kernel, class_weight="balanced")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("conflicting", [False, True])
@pytest.mark.parametrize("cache_size", [1024, 0.1])
def test_duplicates_converge(conflicting, cache_size):
    X, y, X_test = problem(200)
    assert_like_svc(np.r_[X, X[:80]], np.r_[y, (y[:80] + conflicting) % 4], X_test, cache_size, C=64, gamma=1)


@pytest.mark.parametrize("gamma", [0.03, 0.5])
def test_slow_problems_reach_the_same_optimum(gamma):
    """With noisy labels and a large C, most steps are taken among few multipliers, and over-relaxed."""
    assert_like_svc(*problem(900, 2), C=200, gamma=gamma)


def test_columns_that_never_vary_change_nothing():
    X, y, X_test = problem(600)
    wider = [np.c_[np.full((len(each), 3), 2.0), each] for each in (X, X_test)]
    assert_like_svc(wider[0], y, wider[1], 2, C=4, gamma=2)


def test_identical_points_give_the_commonest_class():
    assert KernelSVM().fit(np.ones((9, 3)), list("aaaaabbcc")).predict(np.ones((1, 3))) == ["a"]


@pytest.mark.parametrize("cache_size", [1024, 0.5, 0.05])
def test_the_path_matches_separate_fits(cache_size):
    X, y, X_test = problem()
    Cs = np.random.default_rng(0).permutation(2.0 ** np.linspace(-6, 8, 15))
    path = KernelSVM(gamma=1, cache_size=cache_size).predict_path(X, y, X_test, Cs)
    assert np.mean(path == [SVC(C=C, gamma=1).fit(X, y).predict(X_test) for C in Cs]) >= 0.998


@pytest.mark.parametrize("cache_size", [1024, 0.5])
def test_tables_in_float32_and_in_parts_match_svc_whatever_ran_before(cache_size, monkeypatch):
    """As on a large set of wide rows. The largest gamma needs float64 all the same."""
    monkeypatch.setattr(svm, "_FEW_PRODUCTS", 0)
    monkeypatch.setattr(svm, "_CHUNK_VALUES", 20_000)
    (X, y, X_test), memo, Cs = problem(), Memo(2**30), [0.5, 8]
    X_test = np.r_[X_test, X + 1e-3]
    for gamma in (1, 1e5, 2):
        machine = KernelSVM(gamma=gamma, cache_size=cache_size)
        path = machine.predict_path(X, y, X_test, Cs, memo.get)
        assert np.array_equal(path, machine.predict_path(X, y, X_test, Cs))
        assert np.mean(path == [SVC(C=C, gamma=gamma).fit(X, y).predict(X_test) for C in Cs]) >= 0.998


@given(st.floats(1e-3, 300), st.integers(1, 1200))
def test_kernels_match_scikit_learns(gamma, count):
    points, square = np.random.default_rng(count).normal(0, 0.3, (count, 5)), np.zeros((count, count), np.float32)
    kernels.fill_square(points, gamma, square)
    for found in (square, kernels.kernel(points, points, gamma)):
        assert np.abs(found - rbf_kernel(points, gamma=gamma)).max() < 1e-6


@pytest.mark.parametrize("linear", [False, True])
def test_a_table_of_rows_with_themselves_is_as_with_others(linear):
    X = problem(1100)[0]
    assert np.abs(kernels.table(X, X, linear) - kernels.table(X.copy(), X, linear)).max() < 1e-5


def test_a_margin_is_the_worst_of_a_classs_pairwise_decisions(labelled):
    X, y = labelled
    pairwise = np.zeros((len(X), 7, 7))
    pairwise[:, *np.triu_indices(7, 1)] = (
        SVC(C=4, tol=1e-6, decision_function_shape="ovo").fit(X, y).decision_function(X)
    )
    expected = (pairwise - pairwise.transpose(0, 2, 1) + np.diag([np.inf] * 7)).min(axis=2)
    assert KernelSVM(C=4, tol=1e-6).fit(X, y).margins(X) == pytest.approx(expected, abs=1e-3)
