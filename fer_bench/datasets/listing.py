"""What a reader finds, before any image is decoded."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from fer_bench.core.arrays import Array

# x and y of the eye on the image's left, then of the other, in pixels.
Eyes: TypeAlias = tuple[float, float, float, float]

SPLITS = ("train", "validation", "test")


class ListedImage(NamedTuple):
    name: str
    source: Path | Array
    label: str
    subject: str | None = None
    split: str | None = None
    eyes: Eyes | None = None


class Skipped(NamedTuple):
    path: str
    reason: str


@dataclass
class Listing:
    images: list[ListedImage]
    skipped: list[Skipped] = field(default_factory=list)
    # Whether the images show the face alone, or None if only looking at them can tell.
    cropped: bool | None = None
    # Sentences for the user on what was decided.
    notes: list[str] = field(default_factory=list)
    layout: str = ""
    # Shared by the forms of one data set, whose subject ids mean the same people. None for a user's own set.
    family: str | None = None
    citation: str | None = None
    # Files from an archive are deleted once no listing refers to this.
    unpacked: object = field(default=None, repr=False, compare=False)
