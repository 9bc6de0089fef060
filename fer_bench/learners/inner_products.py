"""The inner products of a feature's rows, which are the same in every fold, and so are computed once for a set.

A fit reads only those among its own training samples, and an entry depends on its two rows alone. So no test row
reaches a fit, and it makes no difference which job computed the table.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.row_cache import Rows
from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import ORIGINAL, Variant
from fer_bench.features.tables import TableKey, Tables

# For all of a job's features together.
PRODUCTS_BYTES = 512 * 2**20
_BLOCK_COLUMNS = 2048

# This process's tables for its latest job, by a hash of the rows.
_kept: dict[str, Array] = {}


class InnerProducts(NamedTuple):
    # Among all of a set's faces in the first variant, then all of them in the next.
    table: Array
    variants: tuple[Variant, ...]

    def among(self, samples: Samples) -> Array:
        faces = len(self.table) // len(self.variants)
        starts = np.array([faces * self.variants.index(each) for each in samples.variants])
        places = starts[samples.variant_numbers] + samples.faces
        return self.table.take(places, axis=0).take(places, axis=1)


def shared_products(
    tables: Tables, features: Sequence[str], variants: tuple[Variant, ...], fit_sizes: Sequence[int]
) -> dict[str, InnerProducts]:
    """For those features that repay them, in a job whose fits train on so many faces each."""

    def rows(feature: str) -> Array:
        return np.concatenate([_with_zeros(tables[TableKey(feature, variant)]) for variant in variants])

    keys = {each: fingerprint(rows(each)) for each in _worth_sharing(tables, features, len(variants), fit_sizes)}
    for unused in _kept.keys() - keys.values():
        del _kept[unused]
    for feature, key in keys.items():
        if key not in _kept:
            _kept[key] = _products(rows(feature))
    return {feature: InnerProducts(_kept[key], variants) for feature, key in keys.items()}


def _worth_sharing(tables: Tables, features: Sequence[str], variants: int, fit_sizes: Sequence[int]) -> list[str]:
    """A PCA has a use for them only if the columns outnumber the rows. The widest gain most."""
    if not features:
        return []
    faces = len(tables[TableKey(features[0], ORIGINAL)])
    widths = {feature: tables[TableKey(feature, ORIGINAL)].shape[1] for feature in features}
    repaid = [
        feature
        for feature, width in widths.items()
        if sum(size**2 for size in fit_sizes if width > variants * size) >= faces**2
    ]
    return sorted(repaid, key=lambda feature: -widths[feature])[: PRODUCTS_BYTES // (8 * (variants * faces) ** 2)]


def _with_zeros(table: Rows | Array) -> Array:
    """In place of the rows that no job needs, so that the others are multiplied in the same way in any sweep."""
    held = table.held if isinstance(table, Rows) else slice(None)
    rows = np.zeros(table.shape, np.float32)
    rows[held] = table[held]
    return rows


def _products(rows: Array) -> Array:
    total = np.zeros((len(rows), len(rows)))
    for start in range(0, rows.shape[1], _BLOCK_COLUMNS):
        block = rows[:, start : start + _BLOCK_COLUMNS].astype(np.float64)
        total += block @ block.T
    return total
