"""A symmetric matrix, reduced once to tridiagonal form, from which eigenvectors and shifted solutions are cheap.

`scipy.linalg.eigh` starts in the same way, but then spends more than as long again on vectors that nobody needs.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigh_tridiagonal, get_lapack_funcs, solve_banded

from fer_bench.core.arrays import Array

# LAPACK's block size, which sets its working space.
_BLOCK = 64


class Tridiagonal(NamedTuple):
    """The matrix is Q T Q', where T has this diagonal and off-diagonal. Q is kept as LAPACK's reflectors."""

    diagonal: Array
    off_diagonal: Array
    reflectors: Array
    factors: Array

    @classmethod
    def of(cls, matrix: Array) -> Self:
        """In the precision of `matrix`, which is overwritten."""
        reduce = get_lapack_funcs("sytrd", [matrix])
        packed, diagonal, off_diagonal, factors, _ = reduce(matrix.T, 1, _BLOCK * len(matrix), overwrite_a=True)
        return cls(diagonal, off_diagonal, np.asfortranarray(packed[1:, :-1]), factors)

    def eigen(self) -> tuple[Array, Array]:
        """The eigenvalues, largest first, and T's eigenvectors as columns, which `rotated` makes the matrix's own."""
        values, vectors = eigh_tridiagonal(self.diagonal, self.off_diagonal, check_finite=False)
        return values[::-1].astype(np.float64), vectors[:, ::-1]

    def solve(self, right_sides: Array, scale: float, ridge: float) -> Array:
        """X such that (scale * T + ridge * I) X = `right_sides`."""
        beside = scale * self.off_diagonal
        bands = np.array([np.r_[0, beside], scale * self.diagonal + ridge, np.r_[beside, 0]])
        return solve_banded((1, 1), bands, right_sides, check_finite=False)

    def rotated(self, columns: Array, back: bool = False) -> Array:
        """Q times `columns`, or with `back` its transpose times them."""
        if len(columns) == 1:
            return columns
        multiply = get_lapack_funcs("ormqr", [self.reflectors])
        room = _BLOCK * (columns.shape[1] + _BLOCK + 1)
        rest, _, _ = multiply("L", "T" if back else "N", self.reflectors, self.factors, columns[1:], room)
        return np.vstack([columns[:1], rest])
