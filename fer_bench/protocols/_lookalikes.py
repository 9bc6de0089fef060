"""Folds for images that come with no subject ids, in which groups of look-alikes stand in for people."""

from dataclasses import replace

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, some
from fer_bench.datasets.face_set import FaceSet
from fer_bench.people.axes import numbered
from fer_bench.people.lookalikes import lookalike_groups
from fer_bench.protocols._folds import (
    INNER_FOLDS,
    OUTER_FOLDS,
    Fold,
    Folds,
    Protocol,
    Split,
    k_fold,
    named_protocol,
    require_spread,
)
from fer_bench.protocols._leaks import Finding, leaks_of


def lookalike_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """For sets with no subject ids: nested k-fold that keeps faces together that look alike, and copies and clips.

    Parameters
    ----------
    faces, seed : the set, and the seed of its folds. Subject ids, if it has any, stay whole too.
    folds, inner_folds : by default 10 and 3, or as many as there are groups of look-alikes.

    Examples
    --------
    >>> lookalike_kfold(faces, 0).name  # doctest: +SKIP
    'lookalike_kfold (10 folds, no subject ids)'
    """
    if faces.is_identity:
        raise InputError("each class is one person, who cannot be held out. Use within_person_kfold.")
    require_spread(faces, faces.groups, 2, "unlike images", "Add images to it or remove it.")
    everyone, found = np.arange(len(faces)), lookalike_groups(faces)
    outer, groups, parted = _splits(faces, everyone, found, folds or OUTER_FOLDS, seed)
    if len(outer) < (folds or 2):
        raise InputError(
            f"folds is {folds}, but the set has enough groups of look-alikes for only {len(outer)}. Lower folds."
        )
    findings = [*leaks_of(faces, outer, keeps_copies=True), Finding(note=_what_was_done(faces, found))]
    if parted:
        note = (
            f"The images of {some(parted)} all look alike, so they are spread over the folds to keep that class in "
            "training. If they show one person, its score is too good: add other people."
        )
        findings.append(Finding("may leak subjects", note, leaks=True))
    nested = [Fold(*split, _tuning_splits(faces, split.train, groups, inner_folds, seed)) for split in outer]
    named = named_protocol(
        "lookalike_kfold", nested, findings, inner_folds, f"{len(outer)} folds", {"folds": len(outer)}
    )
    return replace(named, lookalikes=groups)


def tuned_by_lookalikes(faces: FaceSet, split: Split, inner_folds: int | None, seed: int) -> Fold:
    """A given split with its inner folds, which owe nothing to its test images."""
    return Fold(*split, _tuning_splits(faces, split.train, lookalike_groups(faces, split.train), inner_folds, seed))


def _tuning_splits(faces: FaceSet, train: Array, groups: Array, folds: int | None, seed: int) -> list[Split]:
    # No test depends on these, so a lone group is split for want of another.
    if len(np.unique(groups[train])) < 2:
        return k_fold(faces, train, faces.groups, folds or INNER_FOLDS, seed)
    return _splits(faces, train, groups, folds or INNER_FOLDS, seed)[0]


def _splits(
    faces: FaceSet, members: Array, groups: Array, folds: int, seed: int
) -> tuple[list[Split], Array, list[str]]:
    """Splits that train on every class; the groups that they keep whole; and the classes that had to leave theirs."""
    classes, parted = set(faces.labels[members].tolist()), list[str]()
    # Numbered by content, as the look-alikes are.
    order = np.argsort(faces.pixel_digests, kind="stable")
    while True:
        is_one = len(np.unique(groups[members])) < 2
        splits = [] if is_one else k_fold(faces, members, groups, folds, seed)
        lost = {label for train, _ in splits for label in classes - set(np.unique(faces.labels[train]).tolist())}
        if not (lost := (lost if splits else classes) - set(parted)):
            return splits, groups, parted
        parted += sorted(lost)
        leaves = np.isin(faces.groups, faces.groups[members[np.isin(faces.labels[members], parted)]])
        groups = numbered(np.where(leaves, -2 - faces.groups, groups)[order])[np.argsort(order)]


def _what_was_done(faces: FaceSet, groups: Array) -> str:
    sizes = np.bincount(groups)
    copies = len(faces) - len(np.unique(faces.near_groups))
    return (
        f"Faces that look alike stay in one fold: {len(sizes):,} groups of {sizes.min():,} to {sizes.max():,} images. "
        "A person whose photos differ much can still be in two groups, which only subject ids rule out. "
        "`fer-bench data check` draws the groups."
        + (f" Copies of another image: {copies:,}. Each stays in the fold of its original." if copies else "")
    )
