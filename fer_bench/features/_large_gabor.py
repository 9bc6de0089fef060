"""Separable Gabor filtering of images that are much larger than the filter, where a matrix would be mostly zeros.

A strip of rows is filtered down and then across while it is in the processor's cache. The strip is taken as one long
row, borders included, which suits vector instructions; what is computed on the borders is never read.
"""

import numpy as np
from numba import njit

from fer_bench.core.arrays import Array

_STRIP_ROWS = 4

_compiled = njit(cache=True, fastmath=True, nogil=True, error_model="numpy")


@_compiled
def _filter(source: Array, centre: int, step: int, taps: Array, cosine: Array, sine: Array) -> None:
    """Both parts of a 1-D filter whose taps lie `step` apart, for the pixels from `centre` on.

    The cosine part is even and the sine part odd, so two opposite pixels cost one product for each.
    """
    cosine[:], sine[:] = 0, 0
    for k in range(0, taps.shape[1], 2):
        near_cos, far_cos, near_sin, far_sin = taps[0, k], taps[0, k + 1], taps[1, k], taps[1, k + 1]
        near_after, near_before = source[centre + k * step :], source[centre - k * step :]
        far_after, far_before = source[centre + (k + 1) * step :], source[centre - (k + 1) * step :]
        for x in range(len(cosine)):
            a, b, c, d = near_after[x], near_before[x], far_after[x], far_before[x]
            cosine[x] += near_cos * (a + b) + far_cos * (c + d)
            sine[x] += near_sin * (a - b) + far_sin * (c - d)


@_compiled
def filter_face(padded: Array, downs: Array, acrosses: Array, dc: float, out: Array) -> None:
    """Write one wave number's magnitudes into `out`, which is (orientations, height, width).

    `downs` and `acrosses` are (angles from 0 to pi / 2, cosine and sine, taps from the centre on), and `padded` has
    a border of that many pixels. `dc` is the share of the blurred face to take from the real part.
    """
    (orientations, height, width), columns, border = out.shape, padded.shape[1], downs.shape[2]
    pixels, buffers = padded.ravel(), np.empty((7, _STRIP_ROWS * columns), np.float32)
    for top in range(0, height, _STRIP_ROWS):
        rows = min(_STRIP_ROWS, height - top)
        cosine, sine, inner = buffers[0][: rows * columns], buffers[1][: rows * columns], rows * columns - 2 * border
        cos_cos, cos_sin, sin_cos = buffers[2][:inner], buffers[3][:inner], buffers[4][:inner]
        sin_sin, blur = buffers[5][:inner], buffers[6][:inner]
        for turn in range(len(downs)):
            _filter(pixels, (top + border) * columns, columns, downs[turn], cosine, sine)
            if turn == 0:
                # At angle 0 the filter down the columns is the bare envelope, which has no sine part.
                _filter(cosine, border, 1, downs[0], blur, sin_cos)
                sin_sin[:] = 0
            else:
                _filter(sine, border, 1, acrosses[turn], sin_cos, sin_sin)
            _filter(cosine, border, 1, acrosses[turn], cos_cos, cos_sin)
            # The mirrored angle differs only in signs.
            for side in range(2 if 0 < 2 * turn < orientations else 1):
                sign, angle = np.float32(1 - 2 * side), orientations - turn if side else turn
                for row in range(rows):
                    lengths, start = out[angle, top + row], row * columns
                    a, b, c, d, e = cos_cos[start:], blur[start:], sin_sin[start:], sin_cos[start:], cos_sin[start:]
                    for x in range(width):
                        real, imaginary = a[x] - dc * b[x] - sign * c[x], d[x] + sign * e[x]
                        lengths[x] = np.sqrt(real * real + imaginary * imaginary)
