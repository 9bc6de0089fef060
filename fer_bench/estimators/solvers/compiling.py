"""How the solvers are compiled, and the layout that their vector loops rely on."""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from fer_bench.core.arrays import Array

# Rows are padded with finite values to a multiple of this, so that no loop needs a scalar tail.
LANES = 32
_CACHE_LINE_VALUES = 16

_FAST_MATH = {"contract", "nsz", "nnan"}
compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH)
# A sum becomes vector code only if its terms may be added in another order.
compiled_sum = njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH | {"reassoc"})
# For a function that only compiled code calls. It becomes part of its caller, which is also quicker to compile.
inlined = njit(inline="always", error_model="numpy")


@register_jitable
def padded(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


def aligned_zeros(count: int) -> Array:
    """float32, starting on a cache line, so that no vector straddles two."""
    values = np.zeros(count + _CACHE_LINE_VALUES, np.float32)
    return values[-values.ctypes.data // values.itemsize % _CACHE_LINE_VALUES :][:count]
