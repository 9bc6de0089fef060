"""Loading a data set: list it, choose a subset, decode, and align what is not cropped."""

import os
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import cached_rows, fingerprint
from fer_bench.core.errors import InputError, located
from fer_bench.core.progress import Track, untracked
from fer_bench.datasets.face_set import FaceSet
from fer_bench.datasets.images import read_grey, shrunk, stacked
from fer_bench.datasets.layouts import read_listing
from fer_bench.datasets.listing import ListedImage, Listing
from fer_bench.datasets.selection import select
from fer_bench.faces.alignment import PLACEMENTS, Alignment, align
from fer_bench.faces.cascades import find_face, warped

# Raise it with any change that alters an aligned face.
_REVISION = 1
_PROBED_IMAGES = 16
# Smaller images hold nothing but the face, or too little of it to find the eyes.
_LEAST_UNCROPPED_SIDE = 100
# The face box's share of the shorter side is about 0.6 in JAFFE and about 0.9 in cropped sets.
_MOST_UNCROPPED_SHARE = 0.76
# How far the classes may differ in their share of images with given eyes.
_MOST_EYES_IMBALANCE = 0.25


def load_faces(
    path: str | os.PathLike[str],
    *,
    layout: str | None = None,
    align: bool | Literal["auto"] | Mapping[str, Any] | Alignment = "auto",
    subset: int | None = None,
    task: Literal["identity"] | None = None,
    seed: int = 0,
    track: Track = untracked,
    **options: Any,
) -> FaceSet:
    """Read a folder, archive or CSV file. `options` are the layout's own, such as `subject_pattern`.

    `align` is True, False, "auto" (on unless the images are already cropped) or alignment settings.
    `subset` keeps that many images, drawn with `seed`. `task="identity"` makes the subjects the labels.
    """
    listing = select(read_listing(Path(path).expanduser(), layout, options), task=task, subset=subset, seed=seed)
    entries = listing.images
    if align == "auto":
        align = not _is_cropped(listing)
    placements = None
    settings = None if align is False else Alignment.model_validate({} if align is True else align)
    if settings is None:
        images = stacked([shrunk(_decode(entry)) for entry in track(entries, "Reading")])
    else:
        if detect_first := _eyes_betray_class(entries):
            listing.notes.append(
                "Eyes are given for some classes more than for others, and a classifier could learn that "
                "from the crops. So given eyes are used only where none are detected."
            )
        images, placements = _aligned(entries, settings, detect_first, track)
    return FaceSet(
        images=images,
        labels=np.array([entry.label for entry in entries]),
        names=np.array([entry.name for entry in entries]),
        subjects=np.array([entry.subject for entry in entries]) if entries[0].subject else None,
        splits=np.array([entry.split for entry in entries]) if entries[0].split else None,
        placements=placements,
        alignment=settings.model_dump() if settings else None,
        layout=listing.layout,
        skipped=listing.skipped,
        notes=listing.notes,
    )


def as_cropped(image: Array, shape: tuple[int, int]) -> tuple[Array | None, str]:
    """The image framed for a model of faces that came cropped to `shape`, and how; None if it shows no face."""
    if min(image.shape) < _LEAST_UNCROPPED_SIDE or shrunk(image).shape == shape:
        return shrunk(image), "already cropped"
    if (box := find_face(image)) is None:
        return None, ""
    height, width = shape
    scale = width / box.side
    transform = np.array([[scale, 0, -box.left * scale], [0, scale, (height - width) / 2 - box.top * scale]])
    return warped(image, transform, (width, height)), "face box"


def _decode(entry: ListedImage) -> Array:
    if not isinstance(entry.source, Path):
        return entry.source
    with located(entry.name):
        return read_grey(entry.source)


def _is_cropped(listing: Listing) -> bool:
    if listing.cropped is not None:
        return listing.cropped
    probes = np.unique(np.linspace(0, len(listing.images) - 1, _PROBED_IMAGES).astype(int))
    shares = []
    for image in (_decode(listing.images[position]) for position in probes):
        if min(image.shape) >= _LEAST_UNCROPPED_SIDE and (box := find_face(image)):
            shares.append(box.side / min(image.shape))
    return 4 * len(shares) < len(probes) or float(np.median(shares)) > _MOST_UNCROPPED_SHARE


def _eyes_betray_class(entries: list[ListedImage]) -> bool:
    classes = np.unique([entry.label for entry in entries], return_inverse=True)[1]
    shares = np.bincount(classes, [entry.eyes is not None for entry in entries]) / np.bincount(classes)
    return bool(np.ptp(shares) > _MOST_EYES_IMBALANCE)


def _aligned(entries: list[ListedImage], settings: Alignment, detect_first: bool, track: Track) -> tuple[Array, Array]:
    row = np.dtype([("face", np.uint8, (settings.size, settings.size)), ("placement", np.uint8)])

    def produce() -> Iterator[Array]:
        for entry in track(entries, "Aligning"):
            image = _decode(entry)
            if entry.eyes and not all(
                0 <= at <= end for at, end in zip(entry.eyes, image.shape[::-1] * 2, strict=True)
            ):
                height, width = image.shape
                raise InputError(
                    f"{entry.name}: its eyes {entry.eyes} are outside the {width} x {height} image. Correct them."
                )
            face, placement, _ = align(image, settings, entry.eyes, detect_first)
            yield np.array([(face, PLACEMENTS.index(placement))], row)

    contents = [(_content_hash(entry), entry.eyes) for entry in entries]
    key = fingerprint(_REVISION, settings.model_dump(), detect_first, contents)
    rows = cached_rows("faces", key, len(entries), produce).rows
    return np.ascontiguousarray(rows["face"]), np.array(PLACEMENTS)[rows["placement"]]


def _content_hash(entry: ListedImage) -> str:
    return sha256(entry.source.read_bytes() if isinstance(entry.source, Path) else entry.source.tobytes()).hexdigest()
