"""The table of inner products that folds share, and the PCA's short cuts, against the plain ways."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from support.sweeps import answers, run_jobs

from fer_bench.api import planned
from fer_bench.estimators import ExactPCA, PCAUpToRank
from fer_bench.estimators.solvers import principal_axes
from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import ORIGINAL, TRAINING_VARIANTS
from fer_bench.features.tables import TableKey
from fer_bench.learners import inner_products
from fer_bench.learners.inner_products import shared_products
from fer_bench.search.splits import pruner_of

VARIANTS = ORIGINAL, TRAINING_VARIANTS["mirrored"]
FUSED = {
    "datasets": {"faces": {"synthetic": {"people": 8, "takes": 1}, "protocol": {"subject_kfold": {"folds": 4}}}},
    "samplers": "grid",
    "pipelines": [
        {
            "name": "fused",
            "features": ["hog", "lbp"],
            "fuse": {"n_components": [4, 9]},
            "mirror": True,
            "classifier": "lda",
        },
        {"name": "single", "features": "hog", "reduce": {"pca": {"n_components": 0.8}}, "classifier": "lda"},
    ],
}


def fading(rows, columns, slope=0.7):
    """Its axes fade as a face feature's do."""
    return (np.random.default_rng(0).normal(size=(rows, columns)) / np.arange(1, columns + 1) ** slope + 1).astype("f")


def by_products(pca, X):
    return pca.fit_transform(X, products=X.astype(float) @ X.astype(float).T)


def tables_of(widths, faces=12):
    return {
        TableKey(name, each): fading(faces, width) + at
        for name, width in widths.items()
        for at, each in enumerate(VARIANTS)
    }


@given(st.integers(6, 30), st.integers(4, 60), st.sampled_from([1, 3, 0.8, None]), st.booleans())
def test_a_pca_from_inner_products_is_the_plain_one(rows, columns, size, whiten):
    X, quick = fading(rows, columns), ExactPCA(size, whiten)
    plain = ExactPCA(size, whiten).fit(X)
    assert by_products(quick, X) == pytest.approx(plain.transform(X), abs=1e-6)
    assert quick.transform(X + 1) == pytest.approx(plain.transform(X + 1), abs=1e-5)


def test_a_mean_that_drowns_the_inner_products_changes_nothing():
    X = fading(20, 40).astype(float) * 1e-3 + 1e4
    assert by_products(PCAUpToRank(30), X) == pytest.approx(ExactPCA().fit_transform(X), abs=1e-12)


@pytest.mark.parametrize("shape", [(60, 90), (90, 60)])
@pytest.mark.parametrize(("slope", "is_quick"), [(0.7, True), (3, False)])
def test_float32_serves_only_where_the_last_axis_survives_it(monkeypatch, shape, slope, is_quick):
    monkeypatch.setattr(principal_axes, "_LARGE_SIDE", 50)
    X = fading(*shape, slope)
    expected = PCA(20, whiten=True, svd_solver="full").fit_transform(X.astype(float))
    for found in (ExactPCA(20, True).fit_transform(X), by_products(ExactPCA(20, True), X)):
        assert 1e-7 < np.abs(found - expected).max() < 1e-2 if is_quick else np.abs(found - expected).max() < 1e-6


def test_samples_get_their_own_products_whatever_the_other_rows_hold():
    tables, train = tables_of({"wide": 50}), Samples.of(np.array([7, 2, 3]), VARIANTS[::-1])
    ruined = {key: np.where(np.isin(range(12), train.faces)[:, None], rows, np.nan) for key, rows in tables.items()}
    found, despite = (
        shared_products(each, ["wide"], VARIANTS, [10, 8])["wide"].among(train) for each in (tables, ruined)
    )
    rows = np.vstack([tables[TableKey("wide", each)][[7, 2, 3]] for each in VARIANTS[::-1]]).astype(float)
    assert found == pytest.approx(rows @ rows.T) and np.array_equal(found, despite)


def test_tables_are_made_only_where_they_repay_and_fit(monkeypatch):
    tables = tables_of({"narrow": 10, "wide": 50, "widest": 60})

    def shared(sizes):
        return list(shared_products(tables, ["narrow", "wide", "widest"], VARIANTS, sizes))

    assert shared([10, 8]) == ["widest", "wide"]
    monkeypatch.setattr(inner_products, "PRODUCTS_BYTES", 8 * 24**2)
    assert shared([10, 8]) == ["widest"] and len(inner_products._kept) == 1
    assert shared([4, 3]) == [] and not inner_products._kept


def test_a_sweep_makes_each_table_once_and_answers_as_without_them(tmp_path, monkeypatch):
    made, multiply, scatters, scatter = [], inner_products._products, [], principal_axes._Centred.scatter
    monkeypatch.setattr(inner_products, "_kept", {})
    monkeypatch.setattr(inner_products, "_products", lambda rows: made.append(len(rows)) or multiply(rows))
    monkeypatch.setattr(principal_axes._Centred, "scatter", lambda rows: scatters.append(1) or scatter(rows))
    run_jobs(tmp_path / "shared", FUSED)
    assert sorted(made) == [56, 112, 112] and not scatters
    monkeypatch.setattr(inner_products, "PRODUCTS_BYTES", 0)
    run_jobs(tmp_path / "plain", FUSED)
    assert scatters and answers(tmp_path / "shared") == answers(tmp_path / "plain")


def test_the_fusions_race_their_candidates_on_large_sets_alone():
    with planned("fusion", {}, ["datasets={faces: {synthetic: {people: 6, takes: 1}}}"]) as (plan, _):
        job = plan.jobs[0]
    rounds = [len(pruner_of(job).subsamples(np.arange(samples) % 7)) for samples in (1800, 16_000)]
    assert rounds == [0, 1]
