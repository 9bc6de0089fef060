"""Protocols whose split is given, by the set or by a second set, and the choice of a default."""

from dataclasses import replace

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.traits import ProtocolTraits
from fer_bench.datasets.face_set import FaceSet
from fer_bench.people.lookalikes import lookalike_groups
from fer_bench.protocols._drawn import subject_kfold, within_person_kfold
from fer_bench.protocols._folds import Fold, Folds, Protocol, Split, named_protocol, nested
from fer_bench.protocols._leaks import (
    Finding,
    copies_in_training,
    explaining_joined_ids,
    leaks_of,
    lookalikes_in_training,
    people_in_training,
    repeats_training,
    shares_pictures,
    shares_subjects,
)
from fer_bench.protocols._lookalikes import lookalike_kfold, tuned_by_lookalikes


def official(faces: FaceSet, seed: int, inner_folds: Folds = None) -> Protocol:
    """The set's own split: fit on train, tune on validation, report all of test.

    Parameters
    ----------
    faces, seed : the set, and the seed of the inner folds.
    inner_folds : tune on this many folds of train instead, as is done for a set with no validation part.

    Examples
    --------
    >>> official(load_faces("fer2013"), 0).name  # doctest: +SKIP
    'official (no subject ids)'
    """
    train, validation, test = faces.official_parts()
    if not (len(train) and len(test)):
        raise InputError("the set has no official split: no train and test folders, and no split column.")
    findings = leaks_of(faces, [(train, test)], keeps_copies=not repeats_training(faces, train, test))
    if not any(each.leaks for each in findings) and (alike := lookalikes_in_training(faces, train, test)):
        findings.append(Finding("may leak subjects", f"The split seems to share people: {alike}.", leaks=True))
    if shares_pictures(faces, train, test):
        findings.append(Finding(note=f"{copies_in_training(faces, train, test)}."))
    if inner_folds or not len(validation) or shares_subjects(faces, train, validation):
        return named_protocol(
            "official", with_inner_folds(faces, Split(train, test), inner_folds, seed), findings, inner_folds
        )

    fresh = _fresh(faces, validation, np.r_[train, test])
    folds = (
        [Fold(train, test, [Split(train, fresh)])]
        if len(fresh)
        else with_inner_folds(faces, Split(train, test), None, seed)
    )
    if len(fresh) < len(validation):
        instead = f"uses the other {len(fresh):,}" if len(fresh) else "uses folds of the training part instead"
        left_out = f"{len(validation) - len(fresh):,} validation images" if len(fresh) else "Many validation images"
        findings.append(Finding(note=f"{left_out} repeat a picture or person of train or test; tuning {instead}."))
    return named_protocol("official", folds, findings)


@ProtocolTraits(tests_another_set=True)
def cross_dataset(faces: FaceSet, seed: int, test: str | None = None, inner_folds: Folds = None) -> Protocol:
    """Train on all of this set and test on another, or on its official test part if it has one.

    Parameters
    ----------
    faces, seed : the two sets, joined over their common classes, and the seed of the inner folds.
    test : the other set's name in the sweep; by default each other set in turn.
    inner_folds : how many folds of the training set tune.

    Examples
    --------
    >>> cross_dataset(joined(ckplus, jaffe)[0], 0).leaks  # doctest: +SKIP
    False
    """
    split, findings = Split(faces.in_split("train"), faces.in_split("test")), []
    if repeats_training(faces, *split):
        raise InputError(
            f"the two sets hold the same images, so one is no test of the other: {copies_in_training(faces, *split)}."
        )
    if shared := people_in_training(faces):
        findings.append(Finding("leaks subjects", f"The sets share people: {shared}.", leaks=True))
    elif shares_subjects(faces, *split):
        findings.append(Finding("leaks subjects", "The two sets are forms of one, and share people.", leaks=True))
    if shares_pictures(faces, *split):
        findings.append(Finding("leaks copies", f"The sets overlap: {copies_in_training(faces, *split)}.", leaks=True))
    named = named_protocol("cross_dataset", with_inner_folds(faces, split, inner_folds, seed), findings, inner_folds)
    return named if faces.has_ids_for(split.test) else replace(named, lookalikes=lookalike_groups(faces, split.test))


def default(faces: FaceSet, seed: int) -> Protocol:
    """The official split if there is one and it does not leak; else the strictest k-fold that the set allows.

    Parameters
    ----------
    faces, seed : the set, and the seed of its folds.

    Examples
    --------
    >>> default(load_faces("CK+48"), 0).kind  # doctest: +SKIP
    'subject_kfold'
    """
    train, validation, test = faces.official_parts()
    k_fold = within_person_kfold if faces.is_identity else lookalike_kfold if faces.subjects is None else subject_kfold
    # The set's own notes give these reasons, with the rows at fault.
    if not (len(train) and len(test)) or shares_subjects(faces, np.r_[train, validation], test):
        return k_fold(faces, seed)
    # With ids, a single copy shows that a person is on both sides.
    has_people = faces.subjects is not None and not faces.is_identity
    is_unfit = shares_pictures if has_people else repeats_training
    fault = (copies_in_training if is_unfit(faces, train, test) else lookalikes_in_training)(faces, train, test)
    if not fault:
        return official(faces, seed)
    reason = f"The set's own split is not used: {fault}. `protocol: official` gives its score all the same."
    chosen = k_fold(faces, seed)
    return replace(chosen, notes=(reason, *chosen.notes))


def everything(faces: FaceSet, seed: int, inner_folds: int | None = None) -> Fold:
    """All images for training and none for testing, for a model that will be used and not scored.

    Parameters
    ----------
    faces, seed : the set, and the seed of the inner folds.
    inner_folds : how many, if the set has no validation split.

    Examples
    --------
    >>> len(everything(faces, 0).train) == len(faces)  # doctest: +SKIP
    True
    """
    members, (train, validation, _) = np.arange(len(faces)), faces.official_parts()
    if len(train) and len(fresh := _fresh(faces, validation, train)):
        return Fold(members, members[:0], [Split(train, fresh)])
    return with_inner_folds(faces, Split(members, members[:0]), inner_folds, seed)[0]


def _fresh(faces: FaceSet, validation: Array, others: Array) -> Array:
    """The validation images with no copy or person among `others`; none if they are too few to stand for the rest."""
    groups = kept_together(faces)
    fresh = validation[~np.isin(groups[validation], groups[others])]
    is_enough = 2 * len(fresh) >= len(validation) and set(faces.labels[fresh]) == set(faces.labels[validation])
    return fresh if is_enough else fresh[:0]


def with_inner_folds(faces: FaceSet, split: Split, inner_folds: int | None, seed: int) -> list[Fold]:
    if not faces.has_ids_for(split.train):
        return [tuned_by_lookalikes(faces, split, inner_folds, seed)]
    with explaining_joined_ids(faces):
        return nested(faces, [split], kept_together(faces), inner_folds, seed)


def kept_together(faces: FaceSet) -> Array:
    """In an identity set a person is a class, and must be on both sides."""
    return faces.near_groups if faces.is_identity else faces.groups
