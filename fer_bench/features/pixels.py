"""The plainest feature."""

from fer_bench.arrays import Array
from fer_bench.features._images import Size, flattened, resized, standardised


def pixels(images: Array, size: Size = 48, standardize: bool = True) -> Array:
    """Grey levels, by default with each image at mean 0 and variance 1."""
    faces = resized(images, size)
    return flattened(standardised(faces) if standardize else faces)
