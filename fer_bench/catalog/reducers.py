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
        rank_limits={"n_components": lambda class_sizes: class_sizes.sum() - 1},
    ),
    "within_class_pca": CatalogEntry(
        estimators.WithinClassPCA,
        {"n_components": 10},
        {"n_components": {"choice": [2, 5, 10, 20, 40, 80, 160], "up_to_rank": True}},
        rank_limits={"n_components": lambda class_sizes: class_sizes.max() - 1},
    ),
    "channel_pca": CatalogEntry(
        estimators.BlockPCA,
        {"blocks": [len(channel) for channel in CHANNELS], "n_components": 0.9},
        about="A PCA within each of GAAES-Net's five channels.",
        takes="windows",
    ),
    "autoencoder": CatalogEntry(estimators.Autoencoder, revision=1),
    "window_kernels": CatalogEntry(
        estimators.WindowKernels, revision=1, takes="face image", gives=lambda options: "windows"
    ),
    "lda": CatalogEntry(plain.lda),
    "standardize": CatalogEntry(plain.standardize, gives=None),
    "unit_variance": CatalogEntry(estimators.UnitVariance, gives=None),
}
