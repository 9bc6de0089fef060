"""The plainest feature."""

from collections.abc import Mapping
from typing import Any

from fer_bench.core.arrays import Array
from fer_bench.core.traits import FeatureTraits, Structure
from fer_bench.core.windows import SIDE
from fer_bench.faces.regions import Region, cut
from fer_bench.features._images import Size, flattened, resized, standardised
from fer_bench.features.layouts import pixels_layout


def _structure(options: Mapping[str, Any]) -> Structure:
    return "face image" if options["size"] in (SIDE, f"{SIDE}x{SIDE}") and options["region"] == "face" else "vector"


@FeatureTraits(gives=_structure, layout=pixels_layout)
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
