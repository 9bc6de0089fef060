"""The first step of every branch, and what it reads from while a job runs.

The step asks its input for a feature's rows. In a job the input looks them up, and in a model it computes them
from photos, so that both run the same chain.
"""

import json
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fer_bench.core.arrays import Array
from fer_bench.core.traits import ReducerTraits
from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import MIRRORED, ORIGINAL
from fer_bench.features.tables import TableKey, Tables
from fer_bench.jobs import Feature


def feature_key(feature: Feature, options: Mapping[str, Any]) -> str:
    return json.dumps([feature.name, feature.source, feature.view, options], sort_keys=True)


class FeatureInput(Protocol):
    def rows(self, feature: Feature, options: Mapping[str, Any]) -> Array:
        """float32 (faces, width), which the caller may change."""


@ReducerTraits(writes_to_input=False)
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
class SampleRows:
    """Looks up the samples' rows in the tables."""

    tables: Tables
    samples: Samples

    def rows(self, feature: Feature, options: Mapping[str, Any]) -> Array:
        key, samples = feature_key(feature, options), self.samples
        rows = np.empty((len(samples), self.tables[TableKey(key, ORIGINAL)].shape[1]), np.float32)
        for variant, places in samples.by_variant():
            table = self.tables[TableKey(key, variant)]
            # In pieces, because indexing makes a copy before it is assigned.
            for piece in np.array_split(places, 1 + rows.size // 2**22):
                rows[piece] = table[samples.faces[piece]]
        return rows


def NumberedFaces(tables: Tables, numbers: Array) -> SampleRows:
    """Faces by their place in a set. With n images, number n + i is the mirror image of number i."""
    variant_numbers, faces = np.divmod(numbers, len(next(iter(tables.values()))))
    return SampleRows(tables, Samples(faces, variant_numbers, (ORIGINAL, MIRRORED)))
