"""Learned steps. Each is a scikit-learn estimator and is fitted inside the fold.

Their parameters are dataclass fields, which gives the constructor that scikit-learn requires: one that only stores.
"""

from fer_bench.estimators.autoencoder import Autoencoder
from fer_bench.estimators.blocks import BlockPCA
from fer_bench.estimators.bp import BPNetwork
from fer_bench.estimators.elm import ELM
from fer_bench.estimators.kernel_elm import KernelELM
from fer_bench.estimators.lda import ShrinkageLDA
from fer_bench.estimators.lda_or_svm import LDAOrSVM
from fer_bench.estimators.mask import Mask
from fer_bench.estimators.neighbours import NearestNeighbour
from fer_bench.estimators.pca import ExactPCA, PCAUpToRank
from fer_bench.estimators.scaling import UnitVariance, Weight
from fer_bench.estimators.svm import KernelSVM
from fer_bench.estimators.window_kernels import WindowKernels
from fer_bench.estimators.within_class_pca import WithinClassPCA

__all__ = [
    "ELM",
    "Autoencoder",
    "BPNetwork",
    "BlockPCA",
    "ExactPCA",
    "KernelELM",
    "KernelSVM",
    "LDAOrSVM",
    "Mask",
    "NearestNeighbour",
    "PCAUpToRank",
    "ShrinkageLDA",
    "UnitVariance",
    "Weight",
    "WindowKernels",
    "WithinClassPCA",
]
