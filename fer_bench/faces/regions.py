"""The parts of an aligned face. They are placed for the crop that alignment makes."""

from typing import Literal, TypeAlias

from fer_bench.core.arrays import Array

Region: TypeAlias = Literal["face", "brows", "eyes", "mouth"]

# Top and bottom, as fractions of the height.
BANDS = {"face": (0, 1), "brows": (0.05, 0.2), "eyes": (0.2, 0.4), "mouth": (0.65, 0.95)}


def rows_of(region: Region, height: int) -> slice:
    top, bottom = (round(fraction * height) for fraction in BANDS[region])
    return slice(top, max(bottom, top + 1))


def cut(faces: Array, region: Region) -> Array:
    """That band of (n, height, width) faces."""
    return faces[:, rows_of(region, faces.shape[1])]
