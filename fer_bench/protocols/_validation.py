"""One validation split in place of inner folds, for a learner that is too costly to train several times."""

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.face_set import FaceSet
from fer_bench.protocols._folds import Fold, Split, k_fold
from fer_bench.protocols._given import kept_together, with_inner_folds

_PARTS = 10


def validated_once(faces: FaceSet, fold: Fold, seed: int) -> Fold:
    """About a tenth of the training side is held out, with its people and copies whole if the inner folds keep them so.

    A fold that has one inner split already, such as a set's own validation part, stays as it is.
    """
    if len(fold.inner) == 1:
        return fold

    def are_whole(groups: Array) -> bool:
        return not any(np.isin(groups[test], groups[train]).any() for train, test in fold.inner)

    if not are_whole(kept_together(faces)):
        # A protocol that mixes people tests on faces of everybody, so nobody can be spared from training.
        splits = k_fold(faces, fold.train, faces.near_groups if are_whole(faces.near_groups) else None, _PARTS, seed)
    else:
        splits = with_inner_folds(faces, Split(fold.train, fold.test), _PARTS, seed)[0].inner

    def unfitness(split: Split) -> tuple[int, int, float]:
        trained, validated = (len(np.unique(faces.class_numbers[side])) for side in split)
        return -trained, -validated, abs(len(split.test) - len(fold.train) / _PARTS)

    return fold._replace(inner=[min(splits, key=unfitness)])


def everything_validated(faces: FaceSet, seed: int) -> Fold:
    """All images, whatever the set's own split, for a model that will be used and not scored."""
    members = np.arange(len(faces))
    return validated_once(faces, with_inner_folds(faces, Split(members, members[:0]), None, seed)[0], seed)
