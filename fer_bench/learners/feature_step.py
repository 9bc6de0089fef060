"""The first step of every branch, and what it reads from while a job runs.

The step asks its input for a feature's rows. In a job the input looks them up, and in a model it computes them
from photos, so that both run the same chain.
"""

import json
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fer_bench.core.arrays import Array
from fer_bench.core.row_cache import Rows
from fer_bench.jobs import Feature

# By `table_key`: the images' rows and, if the pipeline mirrors, the mirrored images' rows.
Tables: TypeAlias = Mapping[str, Sequence[Rows | Array]]


def table_key(feature: Feature, options: Mapping[str, Any]) -> str:
    return json.dumps([feature.name, feature.source, feature.view, options], sort_keys=True)


class FeatureInput(Protocol):
    def rows(self, feature: Feature, options: Mapping[str, Any]) -> Array:
        """float32 (faces, width), which the caller may change."""


class FeatureStep(TransformerMixin, BaseEstimator):
    """Its parameters are the feature's options."""

    def __init__(self, feature: Feature) -> None:
        self.feature, self.options = feature, feature.options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.options)

    def set_params(self, **options: Any) -> Self:
        self.options = self.options | options
        return self

    def __sklearn_clone__(self) -> Self:
        return copy(self)

    def fit(self, X: FeatureInput, y: Any = None) -> Self:
        return self

    def transform(self, X: FeatureInput) -> Array:
        return X.rows(self.feature, self.options)


@dataclass(frozen=True)
class NumberedFaces:
    """Faces by their place in a set. With n images, number n + i is the mirror image of number i."""

    tables: Tables
    numbers: Array

    def rows(self, feature: Feature, options: Mapping[str, Any]) -> Array:
        sides = self.tables[table_key(feature, options)]
        is_mirrored, images = np.divmod(self.numbers, len(sides[0]))
        rows = np.empty((len(images), sides[0].shape[1]), np.float32)
        for side, table in enumerate(sides):
            # In pieces, because indexing makes a copy before it is assigned.
            for piece in np.array_split(np.flatnonzero(is_mirrored == side), 1 + rows.size // 2**22):
                rows[piece] = table[images[piece]]
        return rows
