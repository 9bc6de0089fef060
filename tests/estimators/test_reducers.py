import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from fer_bench.estimators import BlockPCA, ExactPCA, PCAUpToRank, UnitVariance, WithinClassPCA


def spread(rows, columns):
    return np.random.default_rng([rows, columns]).normal(size=(rows, columns)) * np.linspace(1, 4, columns) + 5


@given(
    st.sampled_from([8, 40, 2100]), st.sampled_from([7, 50]), st.sampled_from([1, 5, 0.8]), st.booleans(), st.booleans()
)
def test_exact_pca_matches_a_full_svd(long, short, size, whiten, wide):
    X = spread(short, long) if wide else spread(long, short)
    expected = PCA(size, whiten=whiten, svd_solver="full").fit(X).transform(X[:5] + 1)
    assert ExactPCA(size, whiten).fit(X).transform(X[:5] + 1) == pytest.approx(expected, abs=1e-7)


def test_a_size_above_the_rank_is_refused_not_clipped():
    with pytest.raises(ValueError, match="rank, 9"):
        ExactPCA(10).fit(spread(10, 30))


@pytest.mark.parametrize("reducer", [ExactPCA, WithinClassPCA])
def test_a_smaller_fit_is_a_prefix(labelled, reducer):
    whole, part = reducer().fit(*labelled), reducer(4).fit(*labelled)
    assert part.transform(labelled[0]) == pytest.approx(whole.transform(labelled[0])[:, : whole.prefix_width(4)])


def test_within_class_pca_projects_every_sample_on_every_class(labelled):
    X, y = labelled
    found = WithinClassPCA(2).fit(X, y).transform(X)
    for label in range(7):
        assert found[:, label::7] == pytest.approx(PCA(2, svd_solver="full").fit(X[y == label]).transform(X))


def test_block_pca_keeps_blocks_apart():
    X = spread(30, 12)
    expected = np.hstack([PCA(2).fit_transform(block) for block in (X[:, :4], X[:, 4:])])
    assert BlockPCA([1, 2], 2).fit_transform(X) == pytest.approx(expected)


def test_pca_up_to_rank_gives_what_there_is():
    assert PCAUpToRank(50).fit_transform(spread(10, 30)) == pytest.approx(ExactPCA(9).fit_transform(spread(10, 30)))


def test_unit_variance_keeps_proportions():
    X = spread(30, 5)
    assert UnitVariance().fit_transform(X).var(axis=0) == pytest.approx(X.var(axis=0) / X.var(axis=0).sum())
