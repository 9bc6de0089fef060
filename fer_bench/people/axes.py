"""The directions in which a set's people differ, learned from the set itself."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from fer_bench.core.arrays import Array

# How much of an even spread in all directions is added to the measured spread within people.
_SHRINKAGE = 2


def discriminant_axes(rows: Array, groups: Array, count: int, whitening: float, floor: float = 1e-4) -> Array:
    """(length, at most `count`) axes along which centred `rows` differ much, and the rows of one group little.

    Each axis is divided by its variance to the power `whitening`. At 0 the strongest few decide, such as the
    backdrop; at 0.5 the weakest count as much, and those are noise. No variance counts as less than `floor`
    times the largest.
    """
    residues = rows - group_means(rows, groups)[groups]
    within = (residues.T @ residues).astype(np.float64)
    within *= len(within) / max(np.trace(within), 1e-6)
    within[np.diag_indices_from(within)] += _SHRINKAGE
    count = max(1, min(count, len(rows) - 1, len(within)))
    variances, axes = eigh(rows.T @ rows, within, subset_by_index=(len(within) - count, len(within) - 1))
    return (axes / np.maximum(variances, floor * variances[-1] + 1e-12) ** whitening).astype(np.float32)


def group_means(rows: Array, groups: Array, weights: Array | None = None) -> Array:
    """A row for each of `groups`, which are numbered from 0 with no gaps."""
    weights = np.ones(len(rows)) if weights is None else weights
    shares = (weights / np.bincount(groups, weights)[groups]).astype(np.float32)
    return csr_array((shares, (groups, np.arange(len(rows))))) @ rows


def numbered(values: Array) -> Array:
    """From 0 with no gaps, in the order of their first appearance."""
    _, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[places]
