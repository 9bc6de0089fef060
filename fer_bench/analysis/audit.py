"""What is in a data set, and what is wrong with it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.datasets.copies.duplicates import mixed_groups, repeated_groups
from fer_bench.datasets.listing import SPLITS
from fer_bench.faces.geometry import NO_EYES, UNPLACED
from fer_bench.faces.loading import Faces
from fer_bench.faces.view import View
from fer_bench.planning.datasets import split_faces


@dataclass(frozen=True)
class Audit:
    """What `data check` finds. Lists name files, and a list of lists holds groups of them."""

    layout: str
    images: int
    # Width and height.
    size: tuple[int, int]
    subjects: int | None
    classes: dict[str, int]
    images_by_subject: dict[str, int]
    splits: dict[str, int]
    alignment: dict[str, int]
    # How many images repeat an earlier one exactly, and how many more are altered copies.
    duplicates: int
    near_duplicates: int
    # For each held-out split, its images with an "identical" or "near" copy in train, and the "subjects" it shares.
    overlap: dict[str, dict[str, int]]
    # The default protocol, or else the problem that leaves the set with none.
    protocol: str | None
    problem: str | None
    notes: list[str]
    blank: list[str]
    without_eyes: list[str]
    without_face: list[str]
    skipped: list[dict[str, str]]
    conflicting_labels: list[list[str]]
    duplicate_groups: list[list[str]]
    # The first two of a group are never identical.
    near_duplicate_groups: list[list[str]]
    copies_across_subjects: list[list[str]]
    # Those that the default protocol keeps in one fold, the largest first. Empty if it goes by something else.
    lookalike_groups: list[list[str]]


def audit(faces: Faces) -> Audit:
    """Count a set's images, and find its copies, blanks and leaks.

    Parameters
    ----------
    faces : the set, from `load_faces`.

    Examples
    --------
    >>> audit(load_faces("fer2013")).overlap["test"]["identical"]  # doctest: +SKIP
    288
    """
    try:
        default = split_faces(faces, 0)
        protocol, problem, notes, lookalikes = default.name, None, default.notes, default.lookalikes
    except InputError as error:
        protocol, problem, notes, lookalikes = None, str(error), (), None

    def names(groups: list[Array]) -> list[list[str]]:
        return [faces.names[members].tolist() for members in groups]

    exact = repeated_groups(faces.exact_groups)
    distinct, unlike = (len(np.unique(groups)) for groups in (faces.exact_groups, faces.near_groups))
    height, width = faces.framing.resolve(View()).shape
    return Audit(
        layout=faces.layout,
        images=len(faces),
        size=(width, height),
        subjects=faces.people,
        classes=dict(sorted(_counts(faces.labels).items())),
        images_by_subject=_counts(faces.subjects),
        splits={split: count for split in SPLITS if (count := len(faces.in_split(split)))},
        alignment=_counts(faces.placements),
        duplicates=len(faces) - distinct,
        near_duplicates=distinct - unlike,
        overlap=_overlap(faces),
        protocol=protocol,
        problem=problem,
        notes=[*faces.notes, *notes],
        blank=faces.names[faces.blank].tolist(),
        without_eyes=_placed(faces, NO_EYES),
        without_face=_placed(faces, *UNPLACED),
        skipped=[each._asdict() for each in faces.skipped],
        conflicting_labels=names(mixed_groups(faces.exact_groups, faces.labels)),
        duplicate_groups=names(exact),
        near_duplicate_groups=names(faces.altered_copies),
        copies_across_subjects=names(faces.copies_across_subjects),
        lookalike_groups=[] if lookalikes is None else names(_largest_first(lookalikes)),
    )


def _largest_first(groups: Array) -> list[Array]:
    return [np.flatnonzero(groups == each) for each in np.argsort(-np.bincount(groups), kind="stable")]


def _counts(values: Array | None) -> dict[str, int]:
    return {} if values is None else dict(Counter(values.tolist()))


def _placed(faces: Faces, *ways: str) -> list[str]:
    return [] if faces.placements is None else faces.names[np.isin(faces.placements, ways)].tolist()


def _overlap(faces: Faces) -> dict[str, dict[str, int]]:
    train, overlap = faces.in_split("train"), {}
    for split in SPLITS[1:]:
        if len(held := faces.in_split(split)):
            exact, near = (
                int(np.isin(groups[held], groups[train]).sum()) for groups in (faces.exact_groups, faces.near_groups)
            )
            overlap[split] = {"identical": exact, "near": near - exact}
            if faces.subjects is not None:
                overlap[split]["subjects"] = len(np.intersect1d(faces.subjects[held], faces.subjects[train]))
    return overlap
