"""Test faces that a pipeline has met before the sweep, because it builds on an exported network."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.faces.loading import Faces
from fer_bench.models.files import acquaintance_of
from fer_bench.protocols import Protocol


class Overlap(NamedTuple):
    # For each image of the set, whether an export was trained on it, on a copy of it or on its person.
    is_met: Array
    # Whether that adds to the test images that the protocol itself has in training.
    leaks: bool
    notes: list[str]


class Overlaps:
    """Of one data set. The search takes seconds, and so is made once for each export."""

    def __init__(self, faces: Faces) -> None:
        self._faces, self._met = faces, cache(self._met_by)

    def of(self, exports: list[Path], protocol: Protocol) -> Overlap:
        faces, found = self._faces, Overlap(np.zeros(len(self._faces), bool), False, [])
        if not exports:
            return found
        is_tested, is_new, is_tuned_on = np.zeros((3, len(faces)), bool)
        for fold in protocol.folds:
            is_tested[fold.test] = is_new[fold.test[~faces.familiar(fold.train, fold.test)]] = True
            is_tuned_on[np.concatenate([split.test for split in fold.inner])] = True
        for path in dict.fromkeys(exports):
            is_met = self._met(path, is_tested.tobytes())
            if leaked := int((is_met & is_new).sum()):
                found.notes.append(
                    f"{path.name} was trained on {leaked:,} of the {is_tested.sum():,} test images, or on their "
                    "people, so this score is too good. The copy-free score leaves them out."
                )
            elif (self._met(path, (is_tuned_on & ~is_tested).tobytes())).any():
                found.notes.append(f"{path.name} was trained on the faces that tune, so tuning scores are too good.")
            found = Overlap(found.is_met | is_met, found.leaks or leaked > 0, found.notes)
        return found

    def _met_by(self, path: Path, among: bytes) -> Array:
        """`among` is a mask of the images to look at, in a form that can be a key."""
        is_met, asked = np.zeros(len(self._faces), bool), np.flatnonzero(np.frombuffer(among, bool))
        if len(asked):
            is_met[asked] = np.any(acquaintance_of(path).familiar(self._faces, asked), axis=0)
        return is_met
