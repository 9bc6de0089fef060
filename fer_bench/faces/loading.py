"""Loading a data set: list it, choose from it, look at each image once, and settle its framing."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, some
from fer_bench.core.progress import Track, untracked
from fer_bench.datasets import face_set
from fer_bench.datasets.attributes import attribute_columns
from fer_bench.datasets.face_set import FaceSet
from fer_bench.datasets.files.images import shrunk_shape
from fer_bench.datasets.layouts import read_listing
from fer_bench.datasets.listing import Box, ListedImage, Listing, Skipped
from fer_bench.datasets.selection import select
from fer_bench.faces.cropping import photos_in_view
from fer_bench.faces.first_look import first_look
from fer_bench.faces.framing import Alignment, Framing, is_cropped
from fer_bench.faces.geometry import Geometry, locate_all, placements_of
from fer_bench.faces.photos import Photo, keys_of
from fer_bench.faces.suitability import LEFT_WHOLE, harm_of_view, suited_framing
from fer_bench.faces.view import View
from fer_bench.people.folders import checked_against_pixels
from fer_bench.people.two_sets import with_shared_people

Align: TypeAlias = bool | Literal["auto"] | Mapping[str, Any] | Alignment

# How far the classes may differ in their share of images with given eyes.
_MOST_EYES_IMBALANCE = 0.25
_UNREADABLE = "unreadable, or missed by its box"


@dataclass(frozen=True, eq=False, kw_only=True)
class Faces(FaceSet):
    """A data set whose faces keep their photos. `labels`, `names`, `subjects` and `splits` have a string per image."""

    photos: list[Photo]
    framing: Framing
    # The most pixels that any image has along its shorter side.
    resolution: int
    # Whether the user said to leave the images as they are.
    is_left_whole: bool = False
    # Keeps the files that were unpacked from archives.
    unpacked: object = field(default=None, repr=False)

    @cached_property
    def keys(self) -> Array:
        return keys_of(self.photos)

    @cached_property
    def digest(self) -> str:
        """A hash of all that a result depends on. Paths and file names are no part of it."""
        return fingerprint(self.keys, self.labels, self.subjects, self.splits, self.framing.model_dump())

    @cached_property
    def images(self) -> Array:
        """uint8 (n, height, width): the faces in grey, aligned unless they came cropped."""
        return self.in_view(View())

    @cached_property
    def placements(self) -> Array | None:
        """How each face was placed, if the set is aligned."""
        alignment = self.framing.alignment
        return placements_of(locate_all(self.photos, alignment.detector)) if alignment else None

    def in_view(self, view: View, positions: Array | None = None) -> Array:
        """The faces, or those at `positions`, as a feature that asks for `view` gets them."""
        if harm_of_view(view, self.framing, self.photos):
            view = view.model_copy(update={"align": False})
        resolved = self.framing.resolve(view)
        photos = self.photos if positions is None else [self.photos[position] for position in positions]
        geometries: Sequence[Geometry | None] = [None] * len(photos)
        if resolved.detector:
            geometries = [Geometry.from_row(row) for row in locate_all(photos, resolved.detector)[:]]
        return photos_in_view(photos, geometries, resolved).images


def load_faces(
    path: str | os.PathLike[str],
    *,
    layout: str | None = None,
    align: Align = "auto",
    classes: Sequence[str] | None = None,
    subset: int | None = None,
    task: Literal["identity"] | None = None,
    seed: int = 0,
    track: Track = untracked,
    **options: Any,
) -> Faces:
    """Read a data set.

    Parameters
    ----------
    path : a folder, an archive or a CSV file.
    layout : the name of its layout, if it should not be recognised from the content.
    align : True, False, "auto" (unless the images are cropped already), or settings such as `{"size": 96}`.
    classes : the classes to keep.
    subset : how many images to keep, drawn with `seed`.
    task : "identity" makes the subjects the labels.
    track : wraps the loop over the images, to show its progress.
    **options : the layout's own, such as `subject_pattern`, `columns` and `codes`.

    Examples
    --------
    >>> faces = load_faces("my_faces", classes=["anger", "happiness"])  # doctest: +SKIP
    >>> faces.images.shape, faces.labels[:2], faces.subjects[:2]  # doctest: +SKIP
    """
    listing = read_listing(Path(path).expanduser(), layout, options)
    return faces_of(select(listing, classes=classes, task=task, subset=subset, seed=seed), align, track)


def faces_of(listing: Listing, align: Align = "auto", track: Track = untracked) -> Faces:
    notes = list(listing.notes)
    eyes_are_fallback = _eyes_betray_class(listing.images)
    images, photos, facts, unreadable = first_look(listing.images, eyes_are_fallback, track)
    if unreadable:
        notes.append(f"Left out ({_UNREADABLE}): {some(unreadable, 10)}.")
    is_left_whole = align is False
    if align == "auto":
        align = not (is_cropped(photos) if listing.cropped is None else listing.cropped)
    alignment = None if align is False else Alignment.model_validate({} if align is True else align)
    if alignment:
        _require_eyes_inside(photos, facts["shape"])
        if eyes_are_fallback:
            notes.append(
                "Eyes are given for some classes more than for others, and a classifier could learn that "
                "from the crops. So given eyes are used only where none are detected."
            )
    shapes = Counter(map(shrunk_shape, facts["shape"].tolist()))
    shape = max(shapes, key=lambda shape: (shapes[shape], shape))
    framing, framing_notes = suited_framing(Framing(alignment=alignment, shape=shape), photos)
    faces = Faces(
        thumbnails=np.ascontiguousarray(facts["thumbnail"]),
        pixel_digests=facts["pixel_digest"].copy(),
        labels=np.array([image.label for image in images]),
        names=np.array([image.name for image in images]),
        subjects=np.array([image.subject for image in images]) if images[0].subject else None,
        scenes=np.array([photo.content_digest for photo in photos]) if any(photo.box for photo in photos) else None,
        splits=np.array([image.split for image in images]) if images[0].split else None,
        attributes=attribute_columns(images),
        layout=listing.layout,
        family=listing.family,
        skipped=[*listing.skipped, *(Skipped(name, _UNREADABLE) for name in unreadable)],
        notes=notes + framing_notes,
        photos=photos,
        framing=framing,
        resolution=int(facts["shape"].min(axis=1).max()),
        is_left_whole=is_left_whole,
        unpacked=listing.unpacked,
    )
    return checked_against_pixels(faces) if listing.subjects_are_guessed else faces


def joined(train: Faces, test: Faces) -> tuple[Faces, list[Array]]:
    """One set whose official split is the two, in one framing; and the positions taken from each."""
    both, kept = face_set.joined(train, test)
    both = with_shared_people(both)
    framing = _joint_framing(train, test)
    columns: dict[str, Any] = {column.name: getattr(both, column.name) for column in fields(FaceSet)}
    notes = [*train.notes, *test.notes, *both.notes]
    if not train.framing.alignment == test.framing.alignment == framing.alignment:
        alike = "aligned alike" if framing.alignment else "used as they came"
        notes = [note for note in notes if not (framing.alignment and note.endswith(LEFT_WHOLE))]
        notes.append(f"Both sets are {alike}, so that they are compared in one framing.")
    columns["notes"] = list(dict.fromkeys(notes))
    faces = Faces(
        **columns,
        photos=[side.photos[at] for side, positions in zip((train, test), kept, strict=True) for at in positions],
        framing=framing,
        resolution=max(train.resolution, test.resolution),
        unpacked=(train.unpacked, test.unpacked),
    )
    return faces, kept


def _joint_framing(train: Faces, test: Faces) -> Framing:
    """Two sets of crops are seldom cropped alike, so both are aligned, unless neither is and the user left one whole.

    Neither is aligned if that would harm both, or would harm one of two sets whose images have the same size.
    """
    one, other = train.framing, test.framing
    if (one.declined and other.declined) or ((one.declined or other.declined) and one.shape == other.shape):
        return Framing(alignment=None, shape=one.shape, declined=one.declined or other.declined)
    alignment = one.asked or other.asked
    if alignment is None and not (train.is_left_whole or test.is_left_whole):
        alignment = Alignment()
    return Framing(alignment=alignment, shape=one.shape)


def _require_eyes_inside(photos: list[Photo], shapes: Array) -> None:
    for photo, (height, width) in zip(photos, shapes.tolist(), strict=True):
        area = photo.box or Box(0, 0, width, height)
        if photo.eyes and not (area.holds(*photo.eyes[:2]) and area.holds(*photo.eyes[2:])):
            place = f"its {photo.box}" if photo.box else f"the {width} x {height} image"
            raise InputError(f"{photo.name}: its eyes {photo.eyes} are outside {place}. Correct them.")


def _eyes_betray_class(images: list[ListedImage]) -> bool:
    classes = np.unique([image.label for image in images], return_inverse=True)[1]
    shares = np.bincount(classes, [image.eyes is not None for image in images]) / np.bincount(classes)
    return bool(np.ptp(shares) > _MOST_EYES_IMBALANCE)
