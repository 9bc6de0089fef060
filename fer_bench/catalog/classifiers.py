"""The built-in classifiers."""

from fer_bench import estimators
from fer_bench.catalog.entry import CatalogEntry
from fer_bench.estimators import plain

_WIDE = {"log2": [-8, 8], "step": 0.2}
_SHRINKAGE = [0.02, 0.1, 0.3, 0.6, 0.9, 0.99]

CLASSIFIERS = {
    "svm": CatalogEntry(estimators.KernelSVM, {}, {"C": _WIDE, "gamma": _WIDE}, "An SVM with the RBF kernel."),
    "linear_svm": CatalogEntry(
        estimators.KernelSVM, {"kernel": "linear"}, {"C": _WIDE}, "An SVM with the linear kernel."
    ),
    "lda": CatalogEntry(estimators.ShrinkageLDA, ranges={"shrinkage": _SHRINKAGE}),
    "lda_or_svm": CatalogEntry(
        estimators.LDAOrSVM,
        # Room for the kernel of FER2013's two largest classes with their mirror images.
        settings={"cache_size": 2300},
        # A smaller gamma would make the SVM nearly linear, where LDA is the better of the two.
        ranges={
            "method": ["lda", "svm"],
            "shrinkage": _SHRINKAGE,
            "C": [0.25, 1, 4, 16, 64],
            "gamma": [0.5, 1, 2, 4],
        },
    ),
    "elm": CatalogEntry(estimators.ELM, {}, {"hidden": {"int": [50, 1000], "step": 50}}),
    "kernel_elm": CatalogEntry(
        estimators.KernelELM,
        ranges={"C": {"log2": [-4, 10], "step": 1}, "gamma": {"log2": [-5, 3], "step": 1}},
    ),
    "bp": CatalogEntry(estimators.BPNetwork),
    "knn": CatalogEntry(plain.knn, {}, {"n_neighbors": {"int": [1, 15], "step": 2}}),
    "nearest": CatalogEntry(estimators.NearestNeighbour),
    "softmax": CatalogEntry(plain.softmax, {}, {"C": {"log2": [-2, 14], "step": 1}}),
    "ridge": CatalogEntry(plain.ridge, {}, {"alpha": {"log2": [-10, 4], "step": 1}}),
}
