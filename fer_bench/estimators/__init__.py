"""Learned steps. Each is a scikit-learn estimator and is fitted inside the fold."""

from fer_bench.estimators.elm import ELM
from fer_bench.estimators.pca import ExactPCA
from fer_bench.estimators.scaling import UnitVariance
from fer_bench.estimators.svm import KernelSVM

__all__ = ["ELM", "ExactPCA", "KernelSVM", "UnitVariance"]
