"""What replayed jobs read from: every point of a space, scored on one split. A file holds each."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.files import replacing


class Surface(NamedTuple):
    """Points are in the grid's order. A series is a run of points that differ in the cheap parameter alone."""

    # On a tuning split, (points,) scores. On the outer split, (points, test images) class numbers.
    values: Array
    # For each point, its place in `reasons` if it could not be fitted, else -1.
    failures: Array
    reasons: Array
    # Of the steps that all the points share, and of each whole series.
    setup_seconds: float
    series_seconds: Array
    # One point's time as a share of its series': with the search's shared work, and fitted by itself.
    single_share: float
    alone_share: float

    def write(self, path: Path) -> None:
        with replacing(path) as file:
            np.savez_compressed(file, **self._asdict())

    @classmethod
    def read(cls, path: Path) -> "Surface | None":
        """None if the file is missing or damaged, which costs only the time to score it again."""
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                return cls(*(arrays[name][()] for name in cls._fields))
        except Exception:
            # Damage can make zipfile, zlib or NumPy's reader of headers raise almost anything.
            return None
