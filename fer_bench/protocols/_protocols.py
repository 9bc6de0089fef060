"""The protocols. Each takes a face set and a split seed."""

from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field
from sklearn.model_selection import StratifiedShuffleSplit

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.parameters import Count, Fraction
from fer_bench.datasets.face_set import FaceSet
from fer_bench.protocols._folds import (
    INNER_FOLDS,
    OUTER_FOLDS,
    Fold,
    Protocol,
    Split,
    k_fold,
    nested,
    protocol,
    require_spread,
    shares_subjects,
)

# None is the default number, or as many as the set allows.
Folds: TypeAlias = Annotated[int, Field(ge=2, le=10_000)] | None
Repeats: TypeAlias = Annotated[int, Field(ge=1, le=10_000)]

_REMOVE = "Add images to it or remove it."
# FER2013 is at 28%; frames of a video dealt out at random are near 1.
_MOST_TEST_DUPLICATES = 1 / 3


def subject_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """Nested k-fold in which no person crosses an outer or an inner fold."""
    _require_subjects(faces)
    return _grouped(faces, "subject_kfold", faces.groups, "people", folds, inner_folds, seed)


def leave_one_subject_out(faces: FaceSet, seed: int, inner_folds: Folds = None) -> Protocol:
    """Each person is the test fold once; the inner folds are subject-wise too."""
    _require_subjects(faces)
    require_spread(faces, faces.groups, 2, "people", _REMOVE)
    tested = (faces.groups == group for group in np.unique(faces.groups))
    outer = [Split(np.flatnonzero(~test), np.flatnonzero(test)) for test in tested]
    folds = nested(faces, outer, faces.groups, inner_folds, seed)
    return protocol(faces, "leave_one_subject_out", _inner(inner_folds), folds, True)


def duplicate_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """For sets with no subject ids: nested k-fold that keeps duplicates and near-duplicates together."""
    return _grouped(faces, "duplicate_kfold", faces.near_groups, "unlike images", folds, inner_folds, seed)


def within_person_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """For identity: nested k-fold within each person's images, with exact duplicates kept together."""
    if not faces.is_identity:
        raise InputError("this protocol is for identity sets, where each class is one person.")
    most = int(np.unique(faces.labels, return_counts=True)[1].min())
    folds = folds or max(2, min(OUTER_FOLDS, most))
    return _grouped(faces, "within_person_kfold", faces.exact_groups, "images", folds, inner_folds, seed)


def stratified_kfold(faces: FaceSet, seed: int, folds: Folds = None, inner_folds: Folds = None) -> Protocol:
    """Nested k-fold over images, as many papers use. A person's images fall on both sides."""
    require_spread(faces, None, folds or 2, "images", "Add images to it, remove it or lower folds.")
    outer = k_fold(faces, np.arange(len(faces)), None, folds or OUTER_FOLDS, seed)
    details = [f"{len(outer)} folds", *_inner(inner_folds)]
    return protocol(faces, "stratified_kfold", details, nested(faces, outer, None, inner_folds, seed), False)


def holdout(
    faces: FaceSet, seed: int, test_size: Fraction = 0.2, repeats: Repeats = 5, inner_folds: Folds = None
) -> Protocol:
    """Repeated stratified random splits of the images, as many papers use."""
    require_spread(faces, None, 2, "images", _REMOVE)
    if min(test_size, 1 - test_size) * len(faces) < len(set(faces.labels)):
        raise InputError(f"test_size {test_size} leaves fewer images on one side than there are classes.")
    splitter = StratifiedShuffleSplit(repeats, test_size=test_size, random_state=seed)
    outer = [Split(np.sort(train), np.sort(test)) for train, test in splitter.split(faces.labels, faces.labels)]
    details = [f"{100 * (1 - test_size):g}:{100 * test_size:g} x {repeats}", *_inner(inner_folds)]
    return protocol(faces, "holdout", details, nested(faces, outer, None, inner_folds, seed), False)


def n_per_class(
    faces: FaceSet,
    seed: int,
    train: Annotated[int, Field(ge=2)] = 4,
    test: Count | None = None,
    repeats: Repeats = 5,
    inner_folds: Folds = None,
) -> Protocol:
    """Repeated random draws of `train` images a class; up to `test` of the others, or all, are tested."""
    require_spread(faces, None, train + 1, "images", "Add images to it, remove it or lower train.")
    generator, outer = np.random.default_rng(seed), []
    for _ in range(repeats):
        classes = [generator.permutation(np.flatnonzero(faces.labels == label)) for label in np.unique(faces.labels)]
        sides = [each[:train] for each in classes], [each[train:][:test] for each in classes]
        outer.append(Split(*(np.sort(np.concatenate(side)) for side in sides)))
    details = [f"{train}:{test or 'rest'} x {repeats}", *_inner(inner_folds)]
    return protocol(faces, "n_per_class", details, nested(faces, outer, None, inner_folds, seed), False)


def official(faces: FaceSet, seed: int, inner_folds: Folds = None) -> Protocol:
    """The set's own split: fit on train, tune on validation (or on inner folds), report test."""
    train, validation, test = _official_parts(faces)
    if not (len(train) and len(test)):
        raise InputError("the set has no official split: no train and test folders, and no split column.")
    if len(validation) and not inner_folds and (faces.is_identity or not shares_subjects(faces, train, validation)):
        folds = [Fold(train, test, [Split(train, validation)])]
    else:
        folds = nested(faces, [Split(train, test)], _kept_together(faces), inner_folds, seed)
    return protocol(faces, "official", _inner(inner_folds), folds, not _repeats_training(faces, train, test))


def cross_dataset(faces: FaceSet, seed: int, test: str | None = None, inner_folds: Folds = None) -> Protocol:
    """Train on all of this set and test on all of the set `test`, or on each other set in turn.

    `faces` is the two sets joined over their common classes.
    """
    train, tested = faces.in_split("train"), faces.in_split("test")
    folds = nested(faces, [Split(train, tested)], faces.groups, inner_folds, seed)
    shared = np.isin(faces.exact_groups[tested], faces.exact_groups[train]).mean() > _MOST_TEST_DUPLICATES
    if shared:
        raise InputError("the two sets hold the same images, so one is no test of the other.")
    return protocol(faces, "cross_dataset", _inner(inner_folds), folds, True)


def default(faces: FaceSet, seed: int) -> Protocol:
    """The official split if there is one and it does not leak; else the strictest k-fold that the set allows."""
    train, validation, test = _official_parts(faces)
    if len(train) and len(test):
        leaky = shares_subjects(faces, np.r_[train, validation], test) or _repeats_training(faces, train, test)
        if faces.is_identity or not leaky:
            return official(faces, seed)
    if faces.is_identity:
        return within_person_kfold(faces, seed)
    return (duplicate_kfold if faces.subjects is None else subject_kfold)(faces, seed)


def everything(faces: FaceSet, seed: int) -> Fold:
    """All images for training and none for testing, for a model that will be used and not scored."""
    members, (train, validation, _) = np.arange(len(faces)), _official_parts(faces)
    if len(train) and len(validation) and not shares_subjects(faces, train, validation):
        return Fold(members, members[:0], [Split(train, validation)])
    return nested(faces, [Split(members, members[:0])], _kept_together(faces), None, seed)[0]


def _kept_together(faces: FaceSet) -> Array:
    """In an identity set a person is a class, and must be on both sides."""
    return faces.exact_groups if faces.is_identity else faces.groups


def _official_parts(faces: FaceSet) -> tuple[Array, Array, Array]:
    train, validation, test = (faces.in_split(split) for split in ("train", "validation", "test"))
    # With only two parts, the held-out one is the test set whatever it is called.
    return (train, validation, test) if len(test) else (train, test, validation)


def _repeats_training(faces: FaceSet, train: Array, test: Array) -> bool:
    if faces.subjects is not None:
        return False
    return bool(np.isin(faces.near_groups[test], faces.near_groups[train]).mean() > _MOST_TEST_DUPLICATES)


def _grouped(
    faces: FaceSet, kind: str, groups: Array, unit: str, folds: int | None, inner_folds: int | None, seed: int
) -> Protocol:
    require_spread(faces, groups, 2, unit, _REMOVE)
    outer = k_fold(faces, np.arange(len(faces)), groups, folds or OUTER_FOLDS, seed)
    if len(outer) < (folds or 2):
        raise InputError(f"folds is {folds}, but the set has enough {unit} for only {len(outer)}. Lower folds.")
    details = [f"{len(outer)} folds", *_inner(inner_folds)]
    return protocol(faces, kind, details, nested(faces, outer, groups, inner_folds, seed), True)


def _inner(inner_folds: int | None) -> list[str]:
    return [] if inner_folds in (None, INNER_FOLDS) else [f"{inner_folds} inner"]


def _require_subjects(faces: FaceSet) -> None:
    if faces.subjects is None:
        raise InputError(
            "the set has no subject ids. Give a subject_pattern or a manifest with a subject column, "
            "or use duplicate_kfold."
        )
    if faces.is_identity:
        raise InputError("each class is one person, who cannot be held out. Use within_person_kfold.")
