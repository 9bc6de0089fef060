"""A loaded data set."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.datasets import duplicates
from fer_bench.datasets.images import stacked
from fer_bench.datasets.listing import Skipped


@dataclass(frozen=True, eq=False)
class FaceSet:
    """`images` is uint8 (n, height, width). The other arrays hold a string per image."""

    images: Array
    labels: Array
    names: Array
    subjects: Array | None = None
    # "train", "validation" or "test", if the set has an official split.
    splits: Array | None = None
    # How each face was placed, and with what settings, if the set was aligned; see `fer_bench.faces.alignment`.
    placements: Array | None = None
    alignment: dict[str, Any] | None = None
    layout: str = ""
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def is_identity(self) -> bool:
        """Whether the task is to tell who is shown: each class is one person."""
        if self.subjects is None:
            return False
        return (
            len(set(zip(self.labels, self.subjects, strict=True))) == len(set(self.labels)) == len(set(self.subjects))
        )

    @cached_property
    def image_digest(self) -> str:
        return fingerprint(self.images)

    @cached_property
    def digest(self) -> str:
        """A hash of all that a result depends on. Paths and file names are no part of it."""
        return fingerprint(self.image_digest, self.labels, self.subjects, self.splits)

    @cached_property
    def exact_groups(self) -> Array:
        return duplicates.exact_groups(self.images)

    @cached_property
    def near_groups(self) -> Array:
        return duplicates.near_groups(self.images, self.exact_groups)

    @cached_property
    def groups(self) -> Array:
        """The independent units: subjects, joined if they share an image, or else near-duplicates."""
        return self.near_groups if self.subjects is None else duplicates.merged(self.subjects, self.exact_groups)

    def in_split(self, split: str) -> Array:
        return np.empty(0, np.intp) if self.splits is None else np.flatnonzero(self.splits == split)


def joined(train: FaceSet, test: FaceSet) -> tuple[FaceSet, list[Array]]:
    """One set whose official split is the two, over their common classes; and the images taken from each."""
    common = np.intersect1d(train.labels, test.labels)
    if len(common) < 2:
        raise InputError(f"the two sets have {len(common)} classes in common, and at least 2 are needed.")
    sides = {"train": train, "test": test}
    kept = {side: np.flatnonzero(np.isin(faces.labels, common)) for side, faces in sides.items()}

    def column(values: Callable[[str, FaceSet], Array]) -> Array:
        return np.concatenate([values(side, faces)[kept[side]] for side, faces in sides.items()])

    def people(side: str, faces: FaceSet) -> Array:
        if faces.subjects is None:
            return np.char.add(f"{side} ", faces.groups.astype(str))
        # Ids mean the same people only in two forms of one data set, such as CK+ and CK+48.
        family = next((name for name in ("ckplus", "jaffe", "yale_b") if faces.layout.startswith(name)), side)
        return np.char.add(f"{family} ", faces.subjects)

    both = FaceSet(
        images=stacked([image for side, faces in sides.items() for image in faces.images[kept[side]]]),
        labels=column(lambda _, faces: faces.labels),
        names=column(lambda _, faces: faces.names),
        subjects=column(people),
        splits=column(lambda side, faces: np.full(len(faces), side)),
        layout=f"{train.layout} and {test.layout}",
    )
    return both, list(kept.values())
