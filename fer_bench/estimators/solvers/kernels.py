"""RBF and linear kernels in float32.

A *table* is the part of a kernel that does not depend on gamma: squared distances for the RBF kernel,
dot products for the linear one. A gamma of LINEAR selects the linear kernel.
"""

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators.solvers.smo import compiled, inlined

LINEAR = 0.0
BLOCK_ROWS = 512
_MOST_ROWS_AT_ONCE = 1024

# 2**r on [-0.5, 0.5] as a Taylor series, highest power first; the error is below float32's own.
_SERIES = tuple(np.float32(np.log(2) ** power / np.prod(np.arange(1, power + 1))) for power in range(7, -1, -1))
# Smaller values become 0, because arithmetic on subnormal numbers is many times slower.
_LOWEST_POWER = np.float32(-100)
_LOG2_E = float(np.log2(np.e))


@inlined
def _exp2(power: np.float32) -> np.float32:
    """2**power for power <= 0, in a form that compiles to vector code, as libm's does not."""
    whole = np.floor(power + np.float32(0.5))
    rest = power - whole
    a, b, c, d, e, f, g, h = _SERIES
    series = ((((((a * rest + b) * rest + c) * rest + d) * rest + e) * rest + f) * rest + g) * rest + h
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return series * scale if power > _LOWEST_POWER else np.float32(0)


@compiled
def fill_kernel(table: Array, gamma: float, out: Array) -> None:
    """Write the kernel values of a flat `table` into `out`."""
    if gamma == LINEAR:
        for t in range(len(table)):
            out[t] = table[t]
    else:
        factor = np.float32(-gamma * _LOG2_E)
        for t in range(len(table)):
            out[t] = _exp2(factor * table[t])


@compiled
def _fill_distances(products: Array, row_norms: Array, column_norms: Array, out: Array) -> None:
    for s in range(len(row_norms)):
        for t in range(len(column_norms)):
            distance = row_norms[s] + column_norms[t] - products[s, t] - products[s, t]
            out[s, t] = distance if distance > 0 else 0


def table(rows: Array, columns: Array, linear: bool) -> Array:
    """The (len(rows), len(columns)) float32 table, computed in the precision of its inputs."""
    out = np.empty((len(rows), len(columns)), np.float32)
    column_norms = np.einsum("ij,ij->i", columns, columns)
    # NumPy multiplies a whole array by its own transpose in half the time.
    stride = _MOST_ROWS_AT_ONCE if rows is columns and len(rows) <= _MOST_ROWS_AT_ONCE else BLOCK_ROWS
    for start in range(0, len(rows), stride):
        block, target = rows[start : start + stride], out[start : start + stride]
        if linear:
            target[:] = block @ columns.T
        else:
            _fill_distances(block @ columns.T, np.einsum("ij,ij->i", block, block), column_norms, target)
    return out


def exact_table(rows: Array, columns: Array, linear: bool) -> Array:
    """`table` from float64, which is precise enough for any gamma."""
    exact = columns.astype(np.float64, copy=False)
    return table(exact if rows is columns else rows.astype(np.float64, copy=False), exact, linear)


def from_table(values: Array, gamma: float) -> Array:
    out = np.empty_like(values)
    fill_kernel(values.ravel(), gamma, out.ravel())
    return out


def kernel(rows: Array, columns: Array, gamma: float) -> Array:
    return from_table(table(rows, columns, gamma == LINEAR), gamma)


def fill_square(points: Array, gamma: float, out: Array, known: int = 0) -> None:
    """Write the kernel of `points` with themselves into `out`, whose first `known` rows and columns are done.

    It goes by tiles that fit the processor's cache, and computes only those up to the diagonal.
    """
    norms = np.einsum("ij,ij->i", points, points)
    for top in range(known, len(points), BLOCK_ROWS):
        bottom = min(top + BLOCK_ROWS, len(points))
        for left in range(0, bottom, BLOCK_ROWS):
            rows, columns = slice(top, bottom), slice(left, min(left + BLOCK_ROWS, bottom))
            products = points[rows] @ points[columns].T
            tile = products.astype(np.float32, copy=False)
            if gamma != LINEAR:
                distances = np.empty_like(tile)
                _fill_distances(products, norms[rows], norms[columns], distances)
                fill_kernel(distances.ravel(), gamma, tile.ravel())
            out[rows, columns] = tile
            out[columns, rows] = cv2.transpose(tile)


def cheapest_precision(points: Array, gamma: float) -> Array:
    """`points` in float32, unless gamma is so large that rounding in the distances would show."""
    reach = gamma * np.einsum("ij,ij->i", points, points).max()
    return points.astype(np.float32 if reach < 1e3 else np.float64, copy=False)
