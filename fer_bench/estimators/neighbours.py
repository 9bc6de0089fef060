"""Nearest-neighbour matching with graded scores, which an ROC needs."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.metrics import pairwise_distances_chunked

from fer_bench.core.arrays import Array
from fer_bench.core.traits import ClassifierTraits
from fer_bench.estimators import _base


@ClassifierTraits(writes_to_input=False)
@dataclass(eq=False, repr=False)
class NearestNeighbour(_base.ScoringClassifier):
    """The class of the closest training sample. A class's score is minus the distance to its closest.

    Parameters
    ----------
    metric : how distance is measured.

    Examples
    --------
    >>> NearestNeighbour().fit([[0.0], [1.0], [5.0], [6.0]], ["a", "a", "b", "b"]).predict([[4.0]]).tolist()
    ['b']
    """

    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean"

    def fit(self, X: Any, y: Any) -> Self:
        X, y = _base.labelled_input(self, X, y)
        self.classes_, codes = _base.encode_labels(y)
        order = np.argsort(codes, kind="stable")
        self.points_, self.starts_ = X[order], np.searchsorted(codes[order], range(len(self.classes_)))
        return self

    def _outputs(self, X: Array) -> Array:
        blocks = pairwise_distances_chunked(X, self.points_, metric=self.metric, working_memory=128)
        return -np.concatenate([np.minimum.reduceat(block, self.starts_, axis=1) for block in blocks])
