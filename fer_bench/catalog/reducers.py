"""The built-in steps between a feature and the classifier."""

from fer_bench import estimators
from fer_bench.catalog.entry import CatalogEntry
from fer_bench.core.windows import CHANNELS
from fer_bench.estimators import plain

REDUCERS = {
    "pca": CatalogEntry(estimators.ExactPCA, {"n_components": 0.95}, {"n_components": {"int": [10, 150], "step": 10}}),
    "within_class_pca": CatalogEntry(
        estimators.WithinClassPCA, {"n_components": 10}, {"n_components": {"int": [2, 30], "step": 2}}
    ),
    "channel_pca": CatalogEntry(
        estimators.BlockPCA,
        {"blocks": [len(channel) for channel in CHANNELS], "n_components": 0.9},
        about="A PCA within each of GAAES-Net's five channels.",
        takes="windows",
    ),
    "autoencoder": CatalogEntry(estimators.Autoencoder),
    "window_kernels": CatalogEntry(estimators.WindowKernels, takes="face image", gives=lambda options: "windows"),
    "lda": CatalogEntry(plain.lda),
    "standardize": CatalogEntry(plain.standardize, gives=None),
    "unit_variance": CatalogEntry(estimators.UnitVariance, gives=None),
}
