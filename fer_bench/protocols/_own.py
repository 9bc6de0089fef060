"""The user's protocols. They give splits; we check them, add inner folds, and find the leaks."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, located, some
from fer_bench.core.parameters import defaults
from fer_bench.core.plugins import users_code
from fer_bench.datasets.face_set import FaceSet
from fer_bench.people.lookalikes import lookalike_groups
from fer_bench.protocols._folds import Fold, Protocol, Split, named_protocol
from fer_bench.protocols._given import kept_together, with_inner_folds
from fer_bench.protocols._leaks import Finding, copies_in_training, leaks_of, shares_pictures

MAX_SPLITS = 10_000


@dataclass(frozen=True)
class FaceList:
    """A data set as the user's protocol gets it. Each array is a copy, with an item for each image.

    Parameters
    ----------
    names, labels : each image's path within the set, and its class.
    subjects, splits : its person's id, and its part of the set's own split; None if the set has none.
    groups : a number that must stay on one side: that of its person, its copies and, without ids, its look-alikes.

    Examples
    --------
    >>> def first_five(faces, seed):
    ...     yield faces.groups >= 5, faces.groups < 5
    """

    names: Array
    labels: Array
    subjects: Array | None
    splits: Array | None
    groups: Array

    def __len__(self) -> int:
        return len(self.labels)


def own_protocol(
    name: str, make: Callable[..., Any], options: Mapping[str, Any], faces: FaceSet, seed: int
) -> Protocol:
    """Its jobs are known by their splits, which every run asks for, so its code is no part of their ids."""
    lookalikes = lookalike_groups(faces) if faces.subjects is None else None
    groups = kept_together(faces) if lookalikes is None else lookalikes
    listed = FaceList(*deepcopy((faces.names, faces.labels, faces.subjects, faces.splits, groups)))
    with users_code(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        # A generator may fill the same arrays again for its next split.
        given = [_as_fold(each, faces) for each in islice(_splits(make, options, listed, seed), MAX_SPLITS + 1)]
    if not 0 < len(given) <= MAX_SPLITS:
        raise InputError(f"it must give 1 to {MAX_SPLITS:,} splits, and gave {'more' if given else 'none'}.")
    folds = []
    for number, fold in enumerate(given):
        with located(f"split {number}"):
            _check(fold, faces)
            folds += [fold] if fold.inner else with_inner_folds(faces, Split(fold.train, fold.test), None, seed)
    count = f"{len(folds)} split{'s' * (len(folds) > 1)}"
    shape = ", ".join([*(f"{key} {value}" for key, value in options.items()), count])
    named = named_protocol(name, folds, _findings(faces, groups, given), shape=shape, options=options)
    return replace(named, lookalikes=lookalikes)


def _splits(make: Any, options: Mapping[str, Any], faces: FaceList, seed: int) -> Iterable[Any]:
    is_class = inspect.isclass(make)
    if not is_class:
        found = make(faces, seed, **options)
    elif hasattr(make, "split"):
        # scikit-learn's splitters refuse a seed unless they shuffle.
        takes_seed = "random_state" in defaults(make) and {**defaults(make), **options}.get("shuffle", True)
        splitter = make(**{"random_state": seed, **options} if takes_seed else options)
        found = splitter.split(np.arange(len(faces))[:, None], faces.labels, faces.groups)
    else:
        found = make(**options)(faces, seed)
    if not isinstance(found, Iterable):
        raise InputError(f"it must yield its splits or return a list of them, and gave {type(found).__name__}.")
    return found


def _as_fold(given: Any, faces: FaceSet) -> Fold:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3) or np.isscalar(given[0]):
        raise InputError("each split is (train, test) or (train, test, inner splits). Put a single one in a list.")
    inner = [Split(*_as_fold(each, faces)[:2]) for each in (given[2] or () if len(given) == 3 else ())]
    return Fold(_positions(given[0], "train", len(faces)), _positions(given[1], "test", len(faces)), inner)


def _positions(given: Any, side: str, images: int) -> Array:
    positions = np.asarray(given if isinstance(given, np.ndarray) else list(given))
    if positions.dtype == bool and positions.shape == (images,):
        positions = np.flatnonzero(positions)
    if not positions.size:
        raise InputError(f"a {side} side is empty.")
    if positions.ndim != 1 or positions.dtype.kind not in "iu":
        raise InputError(f"a {side} side must be positions in the set, or a mask of its {images:,} images.")
    if len(outside := positions[(positions < 0) | (positions >= images)]):
        raise InputError(f"a {side} side has the position {outside[0]}, and the set's are 0 to {images - 1}.")
    if len(ordered := np.unique(positions)) < len(positions):
        raise InputError(f"a {side} side lists an image twice.")
    return ordered.astype(np.intp)


def _check(fold: Fold, faces: FaceSet) -> None:
    for train, test in (fold[:2], *fold.inner):
        if len(both := np.intersect1d(train, test)):
            raise InputError(f"it both trains and tests on {some(faces.names[both].tolist())}.")
    for split in fold.inner:
        if len(outside := np.setdiff1d(np.r_[split], fold.train)):
            raise InputError(
                f"an inner split has {some(faces.names[outside].tolist())}, outside its training side. "
                "Inner splits are positions in the whole set too."
            )
    if untrained := set(faces.classes) - set(faces.labels[fold.train].tolist()):
        raise InputError(f"it trains on no image of {some(untrained)}. To leave a class out, use the set's `classes`.")


def _findings(faces: FaceSet, groups: Array, folds: list[Fold]) -> list[Finding]:
    """Stricter than for a built-in protocol, whose way of drawing is known: whatever crosses is a leak."""

    def crosses(train: Array, test: Array) -> bool:
        return bool(np.isin(groups[test[~faces.blank[test]]], groups[train]).any())

    outer = [Split(fold.train, fold.test) for fold in folds]
    is_apart = not any(crosses(*split) for split in outer)
    findings = leaks_of(faces, outer, keeps_copies=is_apart)
    if not (is_apart or any(each.leaks for each in findings)):
        copied = next((split for split in outer if shares_pictures(faces, *split)), None)
        note = copies_in_training(faces, *copied) if copied else "Faces of one photo are on both sides"
        findings.append(Finding("leaks copies" if copied else "leaks photos", f"{note}.", leaks=True))
    if any(crosses(*split) for fold in folds for split in fold.inner):
        note = "Its inner splits have a person or a picture on both sides, so its tuning scores are too good."
        findings.append(Finding("inner splits leak", note, leaks=True))
    if (tested := len(np.unique(np.concatenate([fold.test for fold in folds])))) < len(faces):
        findings.append(Finding(note=f"Its splits test {tested:,} of the {len(faces):,} images."))
    return findings
