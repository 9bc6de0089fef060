"""scikit-learn estimators under the names and defaults that suit features of unit total variance."""

from typing import Literal

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from fer_bench.core.parameters import Count, Fraction, Positive
from fer_bench.core.traits import ReducerTraits


def knn(
    n_neighbors: Count = 5,
    weights: Literal["uniform", "distance"] = "uniform",
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean",
) -> KNeighborsClassifier:
    """k nearest neighbours."""
    return KNeighborsClassifier(n_neighbors, weights=weights, metric=metric, algorithm="brute")


def softmax(
    C: Positive = 10.0, class_weight: Literal["balanced"] | None = None, max_iter: Count = 1000
) -> LogisticRegression:
    """Multinomial logistic regression with an L2 penalty."""
    return LogisticRegression(C=C, class_weight=class_weight, max_iter=max_iter)


def ridge(alpha: Positive = 1.0, class_weight: Literal["balanced"] | None = None) -> RidgeClassifier:
    """Ridge regression on one-hot targets."""
    return RidgeClassifier(alpha, class_weight=class_weight)


@ReducerTraits(gives="vector")
def lda(n_components: Count | None = None, shrinkage: Fraction = 0.1) -> LinearDiscriminantAnalysis:
    """Fisher's discriminant axes, with a shrunk covariance. Put a PCA before it."""
    return LinearDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage, n_components=n_components)


@ReducerTraits(gives=None)
def standardize() -> StandardScaler:
    """Each feature at mean 0 and variance 1."""
    return StandardScaler()
