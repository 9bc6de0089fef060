"""The built-in classifiers."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from fer_bench import estimators
from fer_bench.catalog.entry import CatalogEntry
from fer_bench.estimators import plain, svm

_WIDE = {"log2": [-8, 8], "step": 0.2}
_SHRINKAGE = [0.02, 0.1, 0.3, 0.6, 0.9, 0.99]


def _svm_kernel_bytes(options: Mapping[str, Any], images: int) -> int:
    return int(min(4 * images**2, 2**20 * options["cache_size"]))


_svm = partial(CatalogEntry, estimators.KernelSVM, kernel_bytes=_svm_kernel_bytes, warm_up=svm.warm_up)

CLASSIFIERS = {
    "svm": _svm({}, {"C": _WIDE, "gamma": _WIDE}, "An SVM with the RBF kernel."),
    "linear_svm": _svm({"kernel": "linear"}, {"C": _WIDE}, "An SVM with the linear kernel."),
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
        kernel_bytes=_svm_kernel_bytes,
        warm_up=svm.warm_up,
    ),
    "elm": CatalogEntry(estimators.ELM, {}, {"hidden": {"int": [50, 1000], "step": 50}}),
    "kernel_elm": CatalogEntry(
        estimators.KernelELM,
        ranges={"C": {"log2": [-4, 10], "step": 1}, "gamma": {"log2": [-5, 3], "step": 1}},
        kernel_bytes=lambda options, images: 16 * images**2,
    ),
    "bp": CatalogEntry(estimators.BPNetwork),
    "knn": CatalogEntry(plain.knn, {}, {"n_neighbors": {"int": [1, 15], "step": 2}}),
    "nearest": CatalogEntry(estimators.NearestNeighbour),
    "softmax": CatalogEntry(plain.softmax, {}, {"C": {"log2": [-2, 14], "step": 1}}),
    "ridge": CatalogEntry(plain.ridge, {}, {"alpha": {"log2": [-10, 4], "step": 1}}),
}
