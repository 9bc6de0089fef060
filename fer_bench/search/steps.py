"""The two pipeline steps whose parameters are named by the sweep: which features, and how much of each."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fer_bench.core.arrays import Array
from fer_bench.estimators.blocks import split_blocks
from fer_bench.results.job import PipelineSpec, variant_key

# For each feature of a pipeline and each setting of its options: the images' rows and, if the pipeline
# mirrors, the mirrored images' rows.
Tables: TypeAlias = Sequence[Mapping[str, Sequence[Array]]]


class _OpenParameters(TransformerMixin, BaseEstimator):
    values: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.values)

    def set_params(self, **values: Any) -> Self:
        self.values = self.values | values
        return self

    def __sklearn_clone__(self) -> Self:
        return copy(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.values})"

    def fit(self, X: Any, y: Any = None) -> Self:
        return self


class FeatureLookup(_OpenParameters):
    """From image numbers to their features. With n images, number n + i is the mirror image of number i."""

    def __init__(self, spec: PipelineSpec, tables: Tables) -> None:
        self.spec, self.tables, self.values = spec, tables, {}

    @property
    def widths(self) -> list[int]:
        """The room for each feature, which is that of its widest setting."""
        return [max(sides[0].shape[1] for sides in table.values()) for table in self.tables]

    def options(self) -> list[dict[str, Any]]:
        """Each feature's options, with the tuned ones as they are set now."""
        return [
            feature.options
            | {name: self.values[key] for name in feature.ranges if (key := f"{label}_{name}") in self.values}
            for label, feature in self.spec.features.items()
        ]

    def transform(self, numbers: Array) -> Array:
        chosen = [table[variant_key(options)] for table, options in zip(self.tables, self.options(), strict=True)]
        widths = self.widths
        rows = np.zeros((len(numbers), sum(widths)), np.float32)
        mirrored, images = np.divmod(numbers, len(chosen[0][0]))
        for block, sides in zip(split_blocks(rows, widths), chosen, strict=True):
            for side, table in enumerate(sides):
                # In pieces, because indexing makes a copy before it is assigned.
                for piece in np.array_split(np.flatnonzero(mirrored == side), 1 + block.size // 2**22):
                    block[piece, : table.shape[1]] = table[images[piece]]
        return rows


class BlockWeights(_OpenParameters):
    """Multiplies each block by its weight, which is a parameter under the feature's name."""

    def __init__(self, blocks: Sequence[int], values: dict[str, float]) -> None:
        self.blocks, self.values = blocks, values

    def transform(self, X: Array) -> Array:
        weights = self.values.values()
        return np.hstack([weight * block for weight, block in zip(weights, split_blocks(X, self.blocks), strict=True)])
