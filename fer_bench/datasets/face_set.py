"""A loaded data set."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fer_bench.arrays import Array
from fer_bench.cache import fingerprint
from fer_bench.datasets import duplicates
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
    # How each face was placed, if the set was aligned; see `fer_bench.faces.alignment`.
    placements: Array | None = None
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
        return len(set(zip(self.labels, self.subjects, strict=True))) == len(set(self.labels)) == len(set(self.subjects))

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
