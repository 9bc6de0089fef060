"""The face as it is, which a trained network reads."""

from fer_bench.core.arrays import Array
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.view import Side, View
from fer_bench.features.extractor import Extractor


@FeatureTraits(gives="vector")
class ColourPixels(Extractor):
    """Red, green and blue levels from 0 to 255, pixel by pixel. They are cached as bytes.

    Parameters
    ----------
    size : the side to which the face is resized.

    Examples
    --------
    >>> ColourPixels(size=32).known_width()
    3072
    """

    seconds_an_image = 5e-4

    def __init__(self, size: Side = 48) -> None:
        self.size, self.view = size, View(size=size, colour=True)

    def __call__(self, batch: FaceBatch) -> Array:
        images = batch.images if batch.images.ndim == 4 else batch.images.repeat(3)
        return images.reshape(len(batch), -1)

    def known_width(self) -> int:
        return 3 * self.size**2
