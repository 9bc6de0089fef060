"""The plainest feature."""

from fer_bench.core.arrays import Array
from fer_bench.features._images import Size, flattened, resized, standardised
from fer_bench.features.regions import Region, cut


def pixels(images: Array, size: Size = 48, standardize: bool = True, region: Region = "face") -> Array:
    """Grey levels, by default with each image at mean 0 and variance 1."""
    faces = cut(resized(images, size), region)
    return flattened(standardised(faces) if standardize else faces)
