"""What a reader finds, before any image is decoded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from fer_bench.core.arrays import Array
from fer_bench.core.errors import some

# x and y of the eye on the image's left, then of the other, in pixels.
Eyes: TypeAlias = tuple[float, float, float, float]

SPLITS = ("train", "validation", "test")


class Box(NamedTuple):
    """Where in a photo the face that is meant lies, in pixels from the photo's top left corner."""

    left: float
    top: float
    width: float
    height: float

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.left <= self.width and 0 <= y - self.top <= self.height

    def fits(self, width: int, height: int) -> bool:
        """Whether it could have been drawn on a photo of this size, whose edge may cut off part of a face."""
        across = min(self.left + self.width, width) - max(self.left, 0)
        down = min(self.top + self.height, height) - max(self.top, 0)
        return across > 0 and 2 * across * down >= self.width * self.height


class ListedImage(NamedTuple):
    name: str
    source: Path | Array
    label: str
    subject: str | None = None
    split: str | None = None
    eyes: Eyes | None = None
    # The line of the manifest that lists it.
    row: int | None = None
    box: Box | None = None
    # What else the set says of it, such as its pose.
    attributes: Mapping[str, str] = {}

    @property
    def place(self) -> str:
        """Where the user would look to correct it."""
        return f"row {self.row} ({self.name})" if self.row else self.name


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
    # Notes that count images, which wait until it is known which are used. Each goes on from "12 images", and has
    # the names of the images that it is about, with what to say of each as an example.
    counted_notes: dict[str, dict[str, str]] = field(default_factory=dict)
    # Guesses that could make a result wrong, each with its way out. A listing with any is refused.
    doubts: list[str] = field(default_factory=list)
    # Whether the labels look like people, whom an identity task can then use for want of subject ids.
    labels_are_people: bool = False
    # Whether the subjects are only folders that looked like people or clips, which the pixels must confirm.
    subjects_are_guessed: bool = False
    layout: str = ""
    # Shared by the forms of one data set, whose subject ids mean the same people. None for a user's own set.
    family: str | None = None
    # Files from an archive are deleted once no listing refers to this.
    unpacked: object = field(default=None, repr=False, compare=False)

    def skip(self, unwanted: Callable[[ListedImage], bool], reason: str, with_note: bool = False) -> None:
        """Move the `unwanted` images to `skipped`. `with_note` adds a note, for when the user may not expect it."""
        verdicts = list(map(unwanted, self.images))
        self.leave_out([image.name for image, out in zip(self.images, verdicts, strict=True) if out], reason, with_note)
        self.images = [image for image, out in zip(self.images, verdicts, strict=True) if not out]

    def leave_out(self, names: Sequence[str], reason: str, with_note: bool = False) -> None:
        """Record why files that are not among the images were skipped."""
        self.skipped += [Skipped(name, reason) for name in names]
        if with_note and names:
            folders = {name.rpartition("/")[0] or "the top folder" for name in names}
            where = f" They are in {some(folders, 8)}." if len(names) > 3 else ""
            self.notes.append(f"Left out ({reason}): {some(names)}.{where}")
