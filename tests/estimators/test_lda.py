import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import KFold

from fer_bench import SearchCV
from fer_bench.estimators import KernelSVM, LDAOrSVM, ShrinkageLDA


@given(st.integers(2, 80), st.integers(2, 5), st.floats(0.01, 1), st.integers(0, 99))
def test_scores_are_scikit_learns_on_wide_and_tall_data(width, classes, shrinkage, seed):
    generator = np.random.default_rng(seed)
    y = np.r_[np.arange(2 * classes) % classes, generator.integers(classes, size=25)]
    X = generator.normal(size=(len(y), width)) + generator.normal(size=(classes, width))[y] + 5
    ours = ShrinkageLDA(shrinkage).fit(X, y).decision_function(X)
    theirs = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(X, y).decision_function(X)
    if classes > 2:
        # With an offset for each image, an ROC over all images would be too low.
        assert np.exp(ours).sum(axis=1) == pytest.approx(1)
        ours, theirs = ours - ours[:, :1], theirs - theirs[:, :1]
    assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "plain", "values"),
    [
        (ShrinkageLDA(), ShrinkageLDA, [1, 0.01, 0.5]),
        (LDAOrSVM("svm", gamma=0.5), lambda C: KernelSVM(C, 0.5), [0.1, 10]),
        (LDAOrSVM("lda", 0.9), lambda C: ShrinkageLDA(0.9), [0.1, 10]),
    ],
)
def test_a_path_gives_what_separate_fits_do(labelled, estimator, plain, values):
    X, y = labelled[0] / labelled[0].std(axis=0).sum() * 10, labelled[1]
    expected = [plain(value).fit(X[::3], y[::3]).predict(X) for value in values]
    assert np.array_equal(estimator.predict_path(X[::3], y[::3], X, values), expected)
    assert np.array_equal(
        estimator.set_params(**{estimator.path_parameter: values[1]}).fit(X[::3], y[::3]).predict(X), expected[1]
    )


def test_the_search_takes_lda_for_few_wide_rows_and_the_svm_for_a_curved_border():
    generator = np.random.default_rng(0)
    y = np.arange(60) % 2
    wide = generator.normal(size=(60, 3)) @ generator.normal(size=(3, 200)) + y[:, None] * 0.2
    wide += generator.normal(size=wide.shape) / 10
    plane = generator.normal(size=(300, 2))
    space = {"method": ["lda", "svm"], "shrinkage": [0.1, 0.5], "gamma": [0.5, 1]}
    for X, labels, method in ((wide, y, "lda"), (plane, np.hypot(*plane.T) > 1, "svm")):
        search = SearchCV(LDAOrSVM(), space, cv=KFold(3)).fit(X, labels)
        assert (search.best_params_["method"], search.best_score_ > 0.9) == (method, True)
