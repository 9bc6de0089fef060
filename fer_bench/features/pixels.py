"""The plainest feature."""

from fer_bench.core.arrays import Array
from fer_bench.faces.regions import Region, cut
from fer_bench.features._images import Size, flattened, resized, standardised


def pixels(images: Array, size: Size = 48, standardize: bool = True, region: Region = "face") -> Array:
    """Grey levels, by default with each image at mean 0 and variance 1.

    Parameters
    ----------
    images : uint8 grey faces, (n, height, width).
    size : the side to which they are resized, or width and height as in "25x30".
    standardize : whether to remove each image's brightness and contrast.
    region : the band of the face's rows to describe.

    Examples
    --------
    >>> pixels(np.zeros((2, 48, 48), np.uint8)).shape
    (2, 2304)
    """
    faces = cut(resized(images, size), region)
    return flattened(standardised(faces) if standardize else faces)
