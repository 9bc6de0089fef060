"""Folds, and the rules that every protocol shares."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.datasets.face_set import FaceSet
from fer_bench.protocols._leaks import Finding

OUTER_FOLDS = 10
INNER_FOLDS = 3

# None is the default number, or as many as the set allows.
Folds: TypeAlias = Annotated[int, Field(ge=2, le=10_000)] | None


class Split(NamedTuple):
    """Positions in the whole set."""

    train: Array
    test: Array


class Fold(NamedTuple):
    """One outer fold and the inner splits that tune for it. All are positions in the whole set."""

    train: Array
    test: Array
    inner: list[Split]


@dataclass(frozen=True)
class Protocol:
    """A set's folds. `name` is for people to read; code goes by `kind`, `options` and `leaks`."""

    name: str
    folds: list[Fold]
    leaks: bool
    # The protocol's name in the catalog (never `default`), and the options that tell it from others of its kind.
    kind: str
    options: Mapping[str, Any]
    # What a reader of its numbers must know.
    notes: tuple[str, ...]
    # A number for each image, if groups of look-alikes stand in for the tested people.
    lookalikes: Array | None = None
    # The share of each fold's training people that is used; see `with_train_size`.
    train_size: float = 1

    @property
    def by_lookalikes(self) -> bool:
        return self.lookalikes is not None

    def groups_in(self, faces: FaceSet) -> Array:
        """A number for each image. Intervals take the test images that share one for a single draw."""
        return faces.groups if self.lookalikes is None else self.lookalikes


def k_fold(faces: FaceSet, members: Array, groups: Array | None, folds: int, seed: int) -> list[Split]:
    """Stratified splits of `members` that keep `groups` whole; fewer than `folds` if the data allows no more."""
    labels = np.unique(faces.labels[members], return_inverse=True)[1]
    if groups is not None and len(np.unique(groups[members])) == len(members):
        groups = None
    folds = min(folds, np.bincount(labels).max(), len(members if groups is None else np.unique(groups[members])))
    if folds < 2:
        raise InputError(
            "a training fold is too small to split again for tuning. "
            "It needs 2 people, or 2 images of a class; add images or use fewer folds."
        )
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(folds, shuffle=True, random_state=seed)
    # A class with fewer images than folds is fine, because predictions are pooled over the folds.
    with warnings.catch_warnings(action="ignore"):
        parts = list(splitter.split(members, labels, None if groups is None else groups[members]))
    return [Split(members[train], members[test]) for train, test in parts if len(test) and len(train)]


def nested(
    faces: FaceSet, outer: Iterable[Split], groups: Array | None, inner_folds: int | None, seed: int
) -> list[Fold]:
    return [Fold(*split, k_fold(faces, split.train, groups, inner_folds or INNER_FOLDS, seed)) for split in outer]


def require_spread(faces: FaceSet, groups: Array | None, least: int, unit: str, remedy: str) -> None:
    """Refuse a class that is in fewer than `least` groups, or has fewer images if there are no groups."""
    units = np.arange(len(faces)) if groups is None else groups
    counts = {str(label): len(np.unique(units[faces.labels == label])) for label in np.unique(faces.labels)}
    rarest = min(counts, key=counts.__getitem__)
    if counts[rarest] < least:
        example = faces.names[faces.labels == rarest][0]
        raise InputError(
            f"the class '{rarest}' ({example}) is too small for the folds: it needs {least} {unit} "
            f"and has {counts[rarest]}. {remedy}"
        )


def named_protocol(
    kind: str,
    folds: list[Fold],
    findings: list[Finding],
    inner_folds: int | None = None,
    shape: str = "",
    options: Mapping[str, Any] | None = None,
) -> Protocol:
    """Name the protocol, with whatever a reader of its numbers must know. `shape` is `options` in words."""
    inner = "" if inner_folds in (None, INNER_FOLDS) else f"{inner_folds} inner"
    details = ", ".join(filter(None, [shape, inner, *(finding.mark for finding in findings)]))
    return Protocol(
        name=f"{kind} ({details})" if details else kind,
        folds=folds,
        leaks=any(finding.leaks for finding in findings),
        kind=kind,
        options={**(options or {}), **({"inner_folds": inner_folds} if inner_folds else {})},
        notes=tuple(finding.note for finding in findings if finding.note),
    )
