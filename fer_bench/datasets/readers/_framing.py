"""Knowing a set's framing from the sizes in which its makers give it."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from fer_bench.datasets.files.tree import even_sample
from fer_bench.datasets.listing import Listing

_PROBED_IMAGES = 16


def frame_by_size(listing: Listing, is_cropped: Mapping[tuple[int, int], bool]) -> None:
    """`is_cropped` goes by width and height. At any other size, users may have cropped the images themselves."""
    files = [image.source for image in even_sample(listing.images, _PROBED_IMAGES) if isinstance(image.source, Path)]
    framings = {is_cropped.get(size) for size in map(_size, files) if size}
    listing.cropped = framings.pop() if len(framings) == 1 else None


def drop_stale_boxes(listing: Listing) -> None:
    """Copies of a set are often cropped or resized, and still come with the makers' boxes."""
    sample = even_sample(listing.images, _PROBED_IMAGES)
    sizes = [(each.box, _size(each.source)) for each in sample if isinstance(each.source, Path)]
    fits = [box.fits(*size) for box, size in sizes if box and size]
    if 4 * fits.count(False) > len(fits):
        listing.images = [image._replace(box=None) for image in listing.images]
        listing.notes.append("The tables' face boxes do not fit these images, so they are not used.")


def _size(path: Path) -> tuple[int, int] | None:
    try:
        with Image.open(path) as image:
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        # Decoding will name the file.
        return None
