"""The leading principal axes of a table, from the smaller of its covariance and Gram matrices.

There are two short cuts: starting from inner products that are known already, and float32 for a large matrix.
Their result is kept only if the last axis stands well clear of their rounding. Otherwise the plain way is taken.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers.symmetric import Tridiagonal

_BLOCK = 2048
# An eigenvalue this far below the largest is rounding noise.
_RANK_TOLERANCE = 1e-12
# A smaller matrix is soon decomposed in float64.
_LARGE_SIDE = 1000
# The least eigenvalue that a short cut may keep: beside the largest in float32, and beside the uncentred rows' energy.
_LEAST_IN_FLOAT32, _LEAST_FROM_PRODUCTS = 1e-5, 1e-10


class PrincipalAxes(NamedTuple):
    # The sum of squares along every axis up to the rank, largest first.
    spectrum: Array
    # (features, kept)
    axes: Array
    # (rows, kept), where they come for nothing, as on wide data.
    scores: Array | None


class _Centred(NamedTuple):
    X: Array
    mean: Array
    precision: type[np.floating]

    @property
    def is_wide(self) -> bool:
        return self.X.shape[1] > len(self.X)

    def blocks(self) -> Iterator[Array]:
        """Along the longer axis, which comes first, so X is never copied whole."""
        # A mean in float32 is off by no more than the rows themselves may be.
        mean = self.mean.astype(np.result_type(self.X, self.precision))
        for start in range(0, max(self.X.shape), _BLOCK):
            part = slice(start, start + _BLOCK)
            block = (self.X[:, part] - mean[part]).T if self.is_wide else self.X[part] - mean
            yield block.astype(self.precision, copy=False)

    def scatter(self) -> Array:
        total = np.zeros((min(self.X.shape),) * 2, self.precision)
        for block in self.blocks():
            total += block.T @ block
        return total


def principal_axes(
    X: Array, mean: Array, width: Callable[[Array], int], is_count: bool, products: Array | None = None
) -> PrincipalAxes:
    """`width` says how many axes to keep, given the spectrum. `products` is `X @ X.T` in float64.

    Only a count of axes may be found in float32, whose noise would blur the rank and the shares of the variance.
    """
    plain = _Centred(X, mean, np.float64)
    rows = plain._replace(precision=np.float32) if is_count and min(X.shape) > _LARGE_SIDE else plain
    products = products if plain.is_wide else None
    if products is not None or rows is not plain:
        # Noise can also make the rank seem too low for the count.
        with suppress(ValueError):
            return _by_short_cut(rows, products, width)
    return _from_scatter(plain, plain.scatter(), width)


def _by_short_cut(rows: _Centred, products: Array | None, width: Callable[[Array], int]) -> PrincipalAxes:
    scatter = rows.scatter() if products is None else _centred_products(products).astype(rows.precision, copy=False)
    found = _from_scatter(rows, scatter, width)
    last = found.spectrum[found.axes.shape[1] - 1]
    if rows.precision is np.float32 and last < _LEAST_IN_FLOAT32 * found.spectrum[0]:
        raise ValueError("the last axis is lost in float32")
    if products is not None and last < _LEAST_FROM_PRODUCTS * np.trace(products):
        raise ValueError("the last axis is lost beside the mean")
    return found


def _centred_products(products: Array) -> Array:
    """Those that the rows would have without their mean."""
    offsets = products.mean(axis=1) - products.mean() / 2
    centred = products - offsets
    centred -= offsets[:, None]
    return centred


def _from_scatter(rows: _Centred, scatter: Array, width: Callable[[Array], int]) -> PrincipalAxes:
    reduced = Tridiagonal.of(scatter)
    values, vectors = reduced.eigen()
    spectrum = values[values > max(values[0], 0) * _RANK_TOLERANCE]
    kept = width(spectrum)
    axes, scores = reduced.rotated(vectors[:, :kept]), None
    if rows.is_wide:
        lengths = np.sqrt(spectrum[:kept])
        scores, weights = axes * lengths, (axes / lengths).astype(rows.precision)
        axes = np.concatenate([block @ weights for block in rows.blocks()])
    # The sign of an eigenvector is arbitrary; this is scikit-learn's choice.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(kept)]).astype(np.float64)
    return PrincipalAxes(spectrum, axes * signs, None if scores is None else scores * signs)
