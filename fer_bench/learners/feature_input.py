"""How a learner reads its features.

It asks its input for a feature's rows. In a job the input looks them up, and in a model it computes them from
photos, so that both run the same code.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import ORIGINAL
from fer_bench.features.tables import TableKey, Tables
from fer_bench.jobs import Feature
from fer_bench.learners.fold_fits import FoldFits
from fer_bench.learners.inner_products import InnerProducts


def feature_key(feature: Feature, options: Mapping[str, Any]) -> str:
    return json.dumps([feature.name, feature.source, feature.view, options], sort_keys=True)


class FeatureInput(Protocol):
    def rows(self, feature: Feature, options: Mapping[str, Any]) -> Array:
        """float32 (faces, width), which the caller may change."""

    def parts(self, size: int) -> Iterable["FeatureInput"]:
        """Its faces in order, about so many at a time, for a learner whose rows are too wide to hold at once."""


@dataclass(frozen=True)
class SampleRows:
    """Looks up the samples' rows in the tables."""

    tables: Tables
    samples: Samples
    # By `feature_key`, for those features that have them.
    products: Mapping[str, InnerProducts] = field(default_factory=dict)
    fold_fits: FoldFits | None = None

    def rows(self, feature: Feature, options: Mapping[str, Any]) -> Array:
        key, samples = feature_key(feature, options), self.samples
        rows = np.empty((len(samples), self.tables[TableKey(key, ORIGINAL)].shape[1]), np.float32)
        for variant, places in samples.by_variant():
            table = self.tables[TableKey(key, variant)]
            # In pieces, because indexing makes a copy before it is assigned.
            for piece in np.array_split(places, 1 + rows.size // 2**22):
                rows[piece] = table[samples.faces[piece]]
        return rows

    def decompose(self, feature: Feature, step: Any, rows: Array, y: Array) -> Array:
        """`step.fit_transform` of the feature's rows, from their inner products or an earlier job's fit if known."""
        key, samples = feature_key(feature, feature.options), self.samples

        def fit_transform() -> Array:
            known = {"products": self.products[key].among(samples)} if key in self.products else {}
            return step.fit_transform(rows, y, **known)

        if self.fold_fits is None:
            return fit_transform()
        which_rows = key, fingerprint(samples.faces, samples.variant_numbers), samples.variants
        which_step = type(step).__module__, type(step).__qualname__, repr(step.get_params())
        return self.fold_fits.fit_transform((which_rows, which_step), step, fit_transform)

    def part(self, which: Array | slice) -> "SampleRows":
        return replace(self, samples=self.samples[which])

    def parts(self, size: int) -> Iterator["SampleRows"]:
        return (self.part(slice(start, start + size)) for start in range(0, len(self.samples), size))
