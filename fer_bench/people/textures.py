"""A description of a thumbnail that changes more from person to person than with expression or light."""

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.copies.thumbnails import BATCH, SIDE, blurred

# Lengths are in pixels of the thumbnail.
_RADIUS, _GRAIN = 2, 0.6
_CELL, _CELL_BLUR = 8, 3.6
_CELLS = SIDE // _CELL
# Each pixel is compared with two crosses of four neighbours, given as steps down and across.
_CROSSES = (((0, 1), (0, -1), (1, 0), (-1, 0)), ((1, 1), (1, -1), (-1, 1), (-1, -1)))
_PATTERNS = np.arange(16, dtype=np.uint8)
# Grey levels by which a neighbour must be brighter, so that a plain backdrop has one pattern whatever its noise.
_MARGIN = 1.5

LENGTH = len(_CROSSES) * len(_PATTERNS) * _CELLS * _CELLS // 2


def textures(thumbnails: Array) -> Array:
    """float32 (n, LENGTH) unit rows: local binary patterns, counted in 6 x 6 cells. A mirror image has the same."""
    rows = np.empty((len(thumbnails), LENGTH), np.float32)
    for start in range(0, len(thumbnails), BATCH):
        batch = thumbnails[start : start + BATCH]
        both = _pattern_shares(batch) + _pattern_shares(batch[:, :, ::-1])
        # The right half repeats the left.
        rows[start : start + BATCH] = unit_rows(both[..., : _CELLS // 2].reshape(len(batch), -1))
    return rows


def unit_rows(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def _pattern_shares(thumbnails: Array) -> Array:
    """(n, patterns, cells, cells): the square root of each pattern's share of each cell."""
    smooth = blurred(thumbnails, _GRAIN)
    padded, to_beat = np.pad(smooth, ((0, 0), (_RADIUS,) * 2, (_RADIUS,) * 2), "edge"), smooth + _MARGIN
    shares = []
    for cross in _CROSSES:
        codes = np.zeros(smooth.shape, np.uint8)
        for down, across in cross:
            top, left = _RADIUS * (1 + down), _RADIUS * (1 + across)
            codes += codes + (padded[:, top : top + SIDE, left : left + SIDE] > to_beat)
        shares += [blurred(codes == pattern, _CELL_BLUR, _CELL) for pattern in _PATTERNS]
    return np.sqrt(np.stack(shares, axis=1))
