"""RBF and linear kernels in float32.

A *table* is the part of a kernel that does not depend on gamma: squared distances for the RBF kernel,
dot products for the linear one. A gamma of LINEAR selects the linear kernel.
"""

from collections.abc import Iterator
from typing import TypeAlias

import cv2
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers.compiling import compiled, inlined

LINEAR = 0.0
BLOCK_ROWS = 512

# A start and a stop.
Span: TypeAlias = tuple[int, int]

# (2**r - 1) / r on [-0.5, 0.5], as a polynomial with the highest power first; the error is below float32's own.
_FIT = Chebyshev.interpolate(lambda r: np.expm1(r * np.log(2)) / r, 5, domain=[-0.5, 0.5])
_SERIES = tuple(_FIT.convert(kind=Polynomial).coef[::-1].astype(np.float32))
# Smaller values become 0, because arithmetic on subnormal numbers is many times slower.
_LOWEST_POWER = np.float32(-100)
# Adding this rounds to a whole number, which is then the sum's lowest bits.
_ROUNDING = np.float32(1.5 * 2**23)
_LOG2_E = float(np.log2(np.e))


@inlined
def _exp2(power: np.float32) -> np.float32:
    """2**power for power <= 0, in a form that compiles to vector code, as libm's does not."""
    rounded = np.float32(power + _ROUNDING)
    rest = power - (rounded - _ROUNDING)
    a, b, c, d, e, f = _SERIES
    series = (((((a * rest + b) * rest + c) * rest + d) * rest + e) * rest + f) * rest + np.float32(1)
    scaled = np.int32(np.float32(series).view(np.int32) + (rounded.view(np.int32) << 23)).view(np.float32)
    return scaled if power > _LOWEST_POWER else np.float32(0)


@compiled
def _fill_powers(values: Array, factor: np.float32, out: Array) -> None:
    for t in range(len(values)):
        out[t] = _exp2(factor * values[t])


@compiled
def fill_block(table: Array, rows: Span, columns: Span, gamma: float, out: Array, corner: tuple[int, int]) -> None:
    """Write the kernel of those `rows` and `columns` of `table` into `out`, from its `corner` on."""
    # Unsigned, so that numba does not test them for counting from the end. Slices would cost more than a short row.
    read, write, factor = np.uintp(columns[0]), np.uintp(corner[1]), np.float32(-gamma * _LOG2_E)
    for s in range(rows[1] - rows[0]):
        source, target = np.uintp(rows[0] + s), np.uintp(corner[0] + s)
        for t in range(columns[1] - columns[0]):
            value = table[source, read + np.uintp(t)]
            out[target, write + np.uintp(t)] = value if gamma == LINEAR else _exp2(factor * value)


@compiled
def _distances(products: Array, row_norms: Array, column_norms: Array) -> Array:
    out = np.empty(products.shape, np.float32)
    for s in range(len(row_norms)):
        for t in range(len(column_norms)):
            distance = row_norms[s] + column_norms[t] - products[s, t] - products[s, t]
            out[s, t] = distance if distance > 0 else 0
    return out


def _tiles(rows: Array, columns: Array, linear: bool) -> Iterator[tuple[slice, slice, Array]]:
    """The table in tiles that fit the processor's cache. If `rows` is `columns`, only those up to the diagonal."""
    row_norms = squared_norms(rows)
    column_norms = row_norms if rows is columns else squared_norms(columns)
    for top in range(0, len(rows), BLOCK_ROWS):
        for left in range(0, top + 1 if rows is columns else len(columns), BLOCK_ROWS):
            down, across = slice(top, top + BLOCK_ROWS), slice(left, left + BLOCK_ROWS)
            products = rows[down] @ columns[across].T
            if linear:
                yield down, across, products.astype(np.float32, copy=False)
            else:
                yield down, across, _distances(products, row_norms[down], column_norms[across])


def squared_norms(points: Array) -> Array:
    return np.einsum("ij,ij->i", points, points)


def table(rows: Array, columns: Array, linear: bool, precision: type | None = None) -> Array:
    """The (len(rows), len(columns)) float32 table, computed in `precision`, or else in that of its inputs."""
    cast = np.asarray(columns, precision)
    rows, out = cast if rows is columns else np.asarray(rows, precision), np.empty((len(rows), len(cast)), np.float32)
    for down, across, tile in _tiles(rows, cast, linear):
        out[down, across] = tile
        if rows is cast and down != across:
            out[across, down] = cv2.transpose(tile)
    return out


def from_table(values: Array, gamma: float) -> Array:
    """The kernel. A linear one is the table itself, and no copy."""
    if gamma == LINEAR:
        return values
    out = np.empty(values.shape, np.float32)
    _fill_powers(values.ravel(), np.float32(-gamma * _LOG2_E), out.ravel())
    return out


def kernel(rows: Array, columns: Array, gamma: float) -> Array:
    return from_table(table(rows, columns, gamma == LINEAR), gamma)


def fill_mirrored(rows: Array, columns: Array, gamma: float, out: Array, mirror: Array) -> None:
    """Write the kernel of `rows` with `columns` into `out`, and its transpose into `mirror`."""
    for down, across, tile in _tiles(rows, columns, gamma == LINEAR):
        out[down, across] = values = from_table(tile, gamma)
        mirror[across, down] = cv2.transpose(values)


def fill_square(points: Array, gamma: float, out: Array) -> None:
    """Write the kernel of `points` with themselves into the first rows and columns of `out`."""
    square = out[: len(points), : len(points)]
    fill_mirrored(points, points, gamma, square, square)


def cheapest_precision(points: Array, gamma: float) -> type:
    """float32, unless gamma is so large that rounding in the distances would show."""
    return np.float32 if gamma * squared_norms(points).max() < 1e3 else np.float64
