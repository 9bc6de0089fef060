"""The built-in steps between a feature and the classifier."""

from fer_bench import estimators
from fer_bench.catalog.entry import CatalogEntry
from fer_bench.core.windows import CHANNELS
from fer_bench.estimators import plain

REDUCERS = {
    "pca": CatalogEntry(
        estimators.ExactPCA,
        {"n_components": 0.95},
        {"n_components": {"int": [10, 300], "step": 10, "up_to_rank": True}},
    ),
    "within_class_pca": CatalogEntry(
        estimators.WithinClassPCA,
        {"n_components": 10},
        {"n_components": {"choice": [2, 5, 10, 20, 40, 80, 160], "up_to_rank": True}},
    ),
    "channel_pca": CatalogEntry(
        estimators.BlockPCA,
        {"blocks": [len(channel) for channel in CHANNELS], "n_components": 0.9},
        about="A PCA within each of GAAES-Net's five channels.",
        traits={"takes": "windows"},
    ),
    "autoencoder": CatalogEntry(estimators.Autoencoder, revision=1),
    "window_kernels": CatalogEntry(estimators.WindowKernels, revision=1),
    "lda": CatalogEntry(plain.lda),
    "standardize": CatalogEntry(plain.standardize),
    "unit_variance": CatalogEntry(estimators.UnitVariance),
}
