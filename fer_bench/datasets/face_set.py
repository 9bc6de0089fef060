"""A data set, as its protocols see it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.datasets.copies import duplicates
from fer_bench.datasets.copies.copy_search import PeopleAndPoses
from fer_bench.datasets.listing import SPLITS, Skipped


@dataclass(frozen=True, eq=False, kw_only=True)
class FaceSet:
    """Who and what each image shows, which is all that folds depend on. Every array has an item per image."""

    # Of the whole image, whatever part of it a feature will see; see `duplicates.thumbnail`.
    thumbnails: Array
    # Equal for images with identical pixels.
    pixel_digests: Array
    labels: Array
    names: Array
    subjects: Array | None = None
    # Without `subjects`: folders that each show one person, who may be in other folders too.
    clips: Array | None = None
    # If faces have boxes: the photo that each was cut from. Faces of one photo share its light and its moment.
    scenes: Array | None = None
    # "train", "validation" or "test", if the set has an official split.
    splits: Array | None = None
    # What else the set says of its faces, by name; see `attribute_columns`. No fold and no digest depends on them.
    attributes: dict[str, Array] = field(default_factory=dict)
    layout: str = ""
    # Shared by the forms of one data set, whose subject ids mean the same people.
    family: str | None = None
    # If a set with ids was joined to one without: the split whose `subjects` are made up.
    split_without_ids: str | None = None
    # If two sets were joined: for each test image, the position of a training image of its person, or -1.
    met_in_training: Array | None = None
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def classes(self) -> list[str]:
        return np.unique(self.labels).tolist()

    @cached_property
    def class_numbers(self) -> Array:
        """Each image's place in `classes`."""
        return np.searchsorted(self.classes, self.labels)

    @cached_property
    def is_identity(self) -> bool:
        """Whether the task is to tell who is shown: each class is one person."""
        if self.subjects is None:
            return False
        return (
            len(set(zip(self.labels, self.subjects, strict=True))) == len(set(self.labels)) == len(set(self.subjects))
        )

    @cached_property
    def people(self) -> int | None:
        """How many people the set shows, if that is known."""
        return None if self.subjects is None or self.split_without_ids else len(set(self.subjects))

    @cached_property
    def blank(self) -> Array:
        """Which images are one shade all over. Two such are no sign of a leak."""
        return duplicates.is_blank(self.thumbnails)

    @cached_property
    def exact_groups(self) -> Array:
        """A number for each image, which identical images share."""
        return duplicates.merged_groups(self.pixel_digests)

    @cached_property
    def near_groups(self) -> Array:
        """A number for each image, which its copies share, however they were altered."""
        poses = np.arange(len(self)) if self.is_identity else self.labels
        shown = None if self.subjects is None else PeopleAndPoses(self.subjects, poses)
        return duplicates.near_groups(self.thumbnails, self.pixel_digests, shown)

    @cached_property
    def groups(self) -> Array:
        """What is known to belong together: subjects or clips, joined if they share a picture, or else copies."""
        known = self.clips if self.subjects is None else self.subjects
        return self.with_scenes(self.near_groups if known is None else duplicates.merged_groups(known, self._pictures))

    def with_scenes(self, groups: Array) -> Array:
        return groups if self.scenes is None else duplicates.merged_groups(groups, self.scenes)

    @cached_property
    def altered_copies(self) -> list[Array]:
        """The positions in each group of copies that are not all identical."""
        return duplicates.mixed_groups(self.near_groups, self.exact_groups)

    @cached_property
    def copies_across_subjects(self) -> list[Array]:
        """The positions in each group of copies that has more than one subject id."""
        return [] if self.subjects is None else duplicates.mixed_groups(self._pictures, self.subjects)

    @cached_property
    def _pictures(self) -> Array:
        """As `near_groups`, but each blank image stands alone."""
        return np.where(self.blank, len(self) + np.arange(len(self)), self.near_groups)

    def seen_in(self, train: Array, test: Array) -> Array:
        """Which of the images at `test` have a copy at `train`."""
        return np.isin(self.near_groups[test], self.near_groups[train])

    def familiar(self, train: Array, test: Array) -> Array:
        """As `seen_in`, and across two sets also those whose person is in training."""
        seen = self.seen_in(train, test)
        return seen if self.met_in_training is None else seen | (self.met_in_training[test] >= 0)

    def has_ids_for(self, members: Array) -> bool:
        return self.subjects is not None and not np.isin(members, self.in_split(self.split_without_ids or "")).any()

    def in_split(self, split: str) -> Array:
        return np.empty(0, np.intp) if self.splits is None else np.flatnonzero(self.splits == split)

    def official_parts(self) -> tuple[Array, Array, Array]:
        """Train, validation and test. With only two parts, the held-out one is the test set whatever it is called."""
        train, validation, test = (self.in_split(split) for split in SPLITS)
        return (train, validation, test) if len(test) else (train, test, validation)


def joined(train: FaceSet, test: FaceSet) -> tuple[FaceSet, list[Array]]:
    """One set whose official split is the two, over their common classes; and the images taken from each.

    Of a `test` set that has an official split, only its test part is taken, as papers do.
    """
    its_train, _, its_test = test.official_parts()
    has_test_part = len(its_train) > 0 and len(its_test) > 0
    offered = {"train": np.arange(len(train)), "test": its_test if has_test_part else np.arange(len(test))}
    common = np.intersect1d(train.labels, test.labels[offered["test"]])
    if len(common) < 2:
        raise InputError(f"the two sets have {len(common)} classes in common, and at least 2 are needed.")
    sides = {"train": train, "test": test}
    kept = {side: each[np.isin(sides[side].labels[each], common)] for side, each in offered.items()}

    def column(values: Callable[[str, FaceSet], Array]) -> Array:
        return np.concatenate([values(side, faces)[kept[side]] for side, faces in sides.items()])

    def people(side: str, faces: FaceSet) -> Array:
        if train.is_identity and test.is_identity:
            return faces.labels
        if faces.subjects is None:
            return np.char.add(f"{side} ", np.arange(len(faces)).astype(str) if faces.clips is None else faces.clips)
        return np.char.add(f"{faces.family or side} ", faces.subjects)

    def scenes(side: str, faces: FaceSet) -> Array:
        return (faces.pixel_digests if faces.scenes is None else faces.scenes).astype(str)

    without_ids = [side for side, faces in sides.items() if faces.subjects is None]
    has_clips = train.clips is not None or test.clips is not None
    both = FaceSet(
        thumbnails=column(lambda _, faces: faces.thumbnails),
        pixel_digests=column(lambda _, faces: faces.pixel_digests),
        labels=column(lambda _, faces: faces.labels),
        names=column(lambda _, faces: faces.names),
        subjects=column(people) if len(without_ids) < 2 else None,
        clips=column(people) if len(without_ids) == 2 and has_clips else None,
        scenes=None if train.scenes is None and test.scenes is None else column(scenes),
        split_without_ids=without_ids[0] if len(without_ids) == 1 else None,
        splits=column(lambda side, faces: np.full(len(faces), side)),
        attributes={
            name: np.r_[np.full(len(kept["train"]), ""), values[kept["test"]]]
            for name, values in test.attributes.items()
        },
        layout=f"{train.layout} and {test.layout}",
        notes=["The second set is tested on its official test part."] if has_test_part else [],
    )
    return both, list(kept.values())
