"""Protocols that draw their own splits."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field
from sklearn.model_selection import StratifiedShuffleSplit

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.parameters import Count, Fraction
from fer_bench.datasets.face_set import FaceSet
from fer_bench.protocols._folds import (
    OUTER_FOLDS,
    Folds,
    Protocol,
    Split,
    k_fold,
    named_protocol,
    nested,
    require_spread,
)
from fer_bench.protocols._leaks import Finding, explaining_joined_ids, leaks_of
from fer_bench.protocols._lookalikes import lookalike_kfold

Repeats: TypeAlias = Annotated[int, Field(ge=1, le=10_000)]

_REMOVE = "Add images to it or remove it."


def subject_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """Nested k-fold in which no person, and no copy of an image, crosses an outer or an inner fold.

    Parameters
    ----------
    faces, seed : the set, and the seed of its folds.
    folds, inner_folds : by default 10 and 3, or as many as the set allows.

    Folders that were taken for people and turn out to be clips get `lookalike_kfold` instead.

    Examples
    --------
    >>> subject_kfold(faces, 0, folds=5).name  # doctest: +SKIP
    'subject_kfold (5 folds)'
    """
    if faces.clips is not None:
        return lookalike_kfold(faces, seed, folds, inner_folds)
    _require_subjects(faces)
    with explaining_joined_ids(faces):
        return _grouped(faces, "subject_kfold", faces.groups, "people", folds, inner_folds, seed)


def leave_one_subject_out(faces: FaceSet, seed: int, inner_folds: Folds = None) -> Protocol:
    """Each person is the test fold once; the inner folds are subject-wise too.

    Parameters
    ----------
    faces, seed : the set, and the seed of the inner folds.
    inner_folds : by default 3, or as many as the set allows.

    Examples
    --------
    >>> len(leave_one_subject_out(load_faces("CK+48"), 0).folds)  # doctest: +SKIP
    118
    """
    _require_subjects(faces)
    with explaining_joined_ids(faces):
        require_spread(faces, faces.groups, 2, "people", _REMOVE)
        tested = (faces.groups == group for group in np.unique(faces.groups))
        outer = [Split(np.flatnonzero(~test), np.flatnonzero(test)) for test in tested]
        folds = nested(faces, outer, faces.groups, inner_folds, seed)
    return named_protocol("leave_one_subject_out", folds, leaks_of(faces, outer, keeps_copies=True), inner_folds)


def duplicate_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """Nested k-fold that keeps an image with its copies, however altered. Other photos of a person cross.

    Parameters
    ----------
    faces, seed : the set, and the seed of its folds.
    folds, inner_folds : by default 10 and 3, or as many as the set allows.

    Examples
    --------
    >>> duplicate_kfold(faces, 0).name  # doctest: +SKIP
    'duplicate_kfold (10 folds, no subject ids)'
    """
    return _grouped(
        faces, "duplicate_kfold", faces.with_scenes(faces.near_groups), "unlike images", folds, inner_folds, seed
    )


def within_person_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """For identity: nested k-fold within each person's images, which keeps an image with its copies.

    Parameters
    ----------
    faces, seed : the set, and the seed of its folds.
    folds, inner_folds : by default 10 and 3, or as many as the person with the fewest images allows.

    Examples
    --------
    >>> within_person_kfold(load_faces("orl"), 0).name  # doctest: +SKIP
    'within_person_kfold (10 folds)'
    """
    if not faces.is_identity:
        raise InputError("this protocol is for identity sets, where each class is one person.")
    fewest = min(len(np.unique(faces.near_groups[faces.labels == label])) for label in np.unique(faces.labels))
    folds = folds or max(2, min(OUTER_FOLDS, fewest))
    return _grouped(faces, "within_person_kfold", faces.near_groups, "unlike images", folds, inner_folds, seed)


def stratified_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """Nested k-fold over images, as many papers use. A person's images fall on both sides.

    Parameters
    ----------
    faces, seed : the set, and the seed of its folds.
    folds, inner_folds : by default 10 and 3, or as many as the set allows.

    Examples
    --------
    >>> stratified_kfold(faces, 0).name  # doctest: +SKIP
    'stratified_kfold (10 folds, leaks subjects)'
    """
    require_spread(faces, None, folds or 2, "images", "Add images to it, remove it or lower folds.")
    outer = k_fold(faces, np.arange(len(faces)), None, folds or OUTER_FOLDS, seed)
    return _ungrouped(faces, "stratified_kfold", outer, inner_folds, seed, f"{len(outer)} folds", folds=len(outer))


def holdout(
    faces: FaceSet, seed: int, test_size: Fraction = 0.2, repeats: Repeats = 5, inner_folds: Folds = None
) -> Protocol:
    """Repeated stratified random splits of the images, as many papers use.

    Parameters
    ----------
    faces, seed : the set, and the seed of its splits.
    test_size : the share of the images that is tested.
    repeats : how many splits are drawn.
    inner_folds : by default 3, or as many as the set allows.

    Examples
    --------
    >>> holdout(faces, 0, test_size=0.3).name  # doctest: +SKIP
    'holdout (70:30 x 5, leaks subjects)'
    """
    require_spread(faces, None, 2, "images", _REMOVE)
    if min(test_size, 1 - test_size) * len(faces) < len(set(faces.labels)):
        raise InputError(f"test_size {test_size} leaves fewer images on one side than there are classes.")
    splitter = StratifiedShuffleSplit(repeats, test_size=test_size, random_state=seed)
    outer = [Split(np.sort(train), np.sort(test)) for train, test in splitter.split(faces.labels, faces.labels)]
    shape = f"{100 * (1 - test_size):g}:{100 * test_size:g} x {repeats}"
    return _ungrouped(faces, "holdout", outer, inner_folds, seed, shape, test_size=test_size, repeats=repeats)


def n_per_class(
    faces: FaceSet,
    seed: int,
    train: Annotated[int, Field(ge=2)] = 4,
    test: Count | None = None,
    repeats: Repeats = 5,
    inner_folds: Folds = None,
) -> Protocol:
    """Repeated random draws of a few training images a class, as many papers use.

    Parameters
    ----------
    faces, seed : the set, and the seed of its draws.
    train : the training images of each class.
    test : the most test images of each class; by default all the others.
    repeats : how many draws are made.
    inner_folds : by default 3, or as many as the set allows.

    Examples
    --------
    >>> n_per_class(load_faces("orl"), 0, train=5).name  # doctest: +SKIP
    'n_per_class (5:rest x 5)'
    """
    require_spread(faces, None, train + 1, "images", "Add images to it, remove it or lower train.")
    generator, outer = np.random.default_rng(seed), []
    for _ in range(repeats):
        classes = [generator.permutation(np.flatnonzero(faces.labels == label)) for label in np.unique(faces.labels)]
        sides = [each[:train] for each in classes], [each[train:][:test] for each in classes]
        outer.append(Split(*(np.sort(np.concatenate(side)) for side in sides)))
    shape = f"{train}:{test or 'rest'} x {repeats}"
    return _ungrouped(faces, "n_per_class", outer, inner_folds, seed, shape, train=train, test=test, repeats=repeats)


def _grouped(
    faces: FaceSet, kind: str, groups: Array, unit: str, folds: int | None, inner_folds: int | None, seed: int
) -> Protocol:
    require_spread(faces, groups, 2, unit, _REMOVE)
    outer = k_fold(faces, np.arange(len(faces)), groups, folds or OUTER_FOLDS, seed)
    if len(outer) < (folds or 2):
        raise InputError(f"folds is {folds}, but the set has enough {unit} for only {len(outer)}. Lower folds.")
    findings = leaks_of(faces, outer, keeps_copies=True)
    if kind != "subject_kfold" and (copies := len(faces) - len(np.unique(faces.near_groups))):
        findings.append(Finding(note=f"Copies of another image: {copies:,}. Each stays in the fold of its original."))
    nested_folds = nested(faces, outer, groups, inner_folds, seed)
    return named_protocol(kind, nested_folds, findings, inner_folds, f"{len(outer)} folds", {"folds": len(outer)})


def _ungrouped(
    faces: FaceSet, kind: str, outer: list[Split], inner_folds: int | None, seed: int, shape: str, **options: Any
) -> Protocol:
    folds = nested(faces, outer, None, inner_folds, seed)
    return named_protocol(kind, folds, leaks_of(faces, outer, keeps_copies=False), inner_folds, shape, options)


def _require_subjects(faces: FaceSet) -> None:
    if faces.subjects is None:
        raise InputError(
            "the set has no subject ids. Give a subject_pattern or a manifest with a subject column, "
            "or use lookalike_kfold."
        )
    if faces.is_identity:
        raise InputError("each class is one person, who cannot be held out. Use within_person_kfold.")
