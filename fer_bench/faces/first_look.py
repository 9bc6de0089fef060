"""Decoding each listed image once, so that every bad file and position is found before any work."""

from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, some
from fer_bench.core.progress import Track
from fer_bench.core.row_cache import KEY, RowCache
from fer_bench.datasets.copies import duplicates
from fer_bench.datasets.listing import ListedImage
from fer_bench.faces.photos import Photo

# Large sets are published with a broken file or two. More than this are a sign of a failed download.
_LARGE_SET, _FEW, _FEW_SHARE = 100, 3, 0.01


class FirstLook(NamedTuple):
    # The images that can be read, and a photo and a row of `facts` for each.
    images: list[ListedImage]
    photos: list[Photo]
    # The `shape`, `thumbnail` and `pixel_digest` of each photo, or of what lies in its box.
    facts: Array
    unreadable: list[str]


def first_look(images: list[ListedImage], eyes_are_fallback: bool, track: Track) -> FirstLook:
    """A few images of a large set that are unreadable, or that their box misses, are left out. More are refused."""
    photos: list[Photo] = []
    problems: dict[str, str] = {}
    for image in track(images, "Listing"):
        try:
            photos.append(Photo.of(image, eyes_are_fallback))
        except InputError as error:
            problems[image.name] = str(error)

    cache, damaged = _decoded(photos, track)
    problems |= damaged
    if len(problems) > (max(_FEW, _FEW_SHARE * len(images)) if len(images) >= _LARGE_SET else 0):
        first, *others = problems
        raise InputError(problems[first] + (f" Also unreadable: {some(others, 10)}." if others else ""))
    if damaged:
        photos = [photo for photo in photos if photo.name not in damaged]
        cache, _ = _decoded(photos, track)
    return FirstLook([image for image in images if image.name not in problems], photos, cache.rows()[:], list(problems))


def _decoded(photos: list[Photo], track: Track) -> tuple[RowCache, dict[str, str]]:
    """The photos' facts, and what is wrong with each photo that has none."""
    keys = np.array([photo._replace(eyes=None).key for photo in photos], KEY)
    cache, faults = RowCache("thumbnails", fingerprint(duplicates.THUMBNAIL_REVISION), keys), {}
    for position in track(cache.missing.tolist(), "Reading"):
        photo = photos[position]
        try:
            cache.add(np.array([position]), _facts(photo), 0)
        except InputError as error:
            faults[keys[position]] = str(error).removeprefix(f"{photo.name}: ")
    cache.save()
    # Files with the same bytes, such as all empty ones, are tried only once.
    return cache, {
        photo.name: f"{photo.name}: {faults[key]}" for photo, key in zip(photos, keys, strict=True) if key in faults
    }


def _facts(photo: Photo) -> Array:
    pixels = photo.pixels()
    height, width = pixels.shape
    if photo.box and not photo.box.fits(width, height):
        raise InputError(
            f"{photo.name}: its {photo.box} lies mostly outside the {width} x {height} image. Correct it. "
            "If the images were cropped or resized after the boxes were drawn, set columns: {box: null}."
        )
    face = photo.boxed(pixels)
    thumbnail = duplicates.thumbnail(face)
    columns = [("shape", "i4", 2), ("pixel_digest", KEY), ("thumbnail", "u1", thumbnail.shape)]
    return np.array([(face.shape, fingerprint(face), thumbnail)], columns)
