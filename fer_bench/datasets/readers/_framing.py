"""Knowing a set's framing from the sizes in which its makers give it."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from fer_bench.datasets.listing import Listing
from fer_bench.datasets.tree import spread

_PROBED_IMAGES = 16


def frame_by_size(listing: Listing, is_cropped: Mapping[tuple[int, int], bool]) -> None:
    """`is_cropped` goes by width and height. At any other size, users may have cropped the images themselves."""
    files = [image.source for image in spread(listing.images, _PROBED_IMAGES) if isinstance(image.source, Path)]
    framings = {is_cropped.get(size) for size in map(_size, files) if size}
    listing.cropped = framings.pop() if len(framings) == 1 else None


def _size(path: Path) -> tuple[int, int] | None:
    try:
        with Image.open(path) as image:
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        # Decoding will name the file.
        return None
