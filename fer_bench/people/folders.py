"""Checking against the pixels that folders which were taken for people are people, and not clips."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.threads import single_threaded
from fer_bench.datasets.face_set import FaceSet
from fer_bench.people.axes import group_means, numbered
from fer_bench.people.matching import group_vectors, nearest_outside
from fer_bench.people.textures import textures

AnyFaceSet = TypeVar("AnyFaceSet", bound=FaceSet)

# The share of a folder's classes that must look most like another class of the same folder.
_LEAST_AGREEMENT = 0.6
# Two folders that are this alike may show one person.
_SAME_PERSON = 0.42
# No more folders than this are asked about, which keeps the time linear.
_MOST_ASKED = 2000


def checked_against_pixels(faces: AnyFaceSet) -> AnyFaceSet:
    """The set as it is if its guessed subjects look like different people. Otherwise they are only its clips."""
    if faces.subjects is None or faces.is_identity:
        return faces
    with single_threaded():
        if _are_people(faces, numbered(faces.subjects)):
            return faces
    note = "By their pixels, one person may be in several of those folders. So they count as clips, not as subjects."
    return replace(faces, subjects=None, clips=faces.subjects, notes=[*faces.notes, note])


def _are_people(faces: FaceSet, folders: Array) -> bool:
    # A cell is one class of one folder. A folder with a single class is a clip, and has nothing to agree with.
    cells = numbered(folders * len(faces.classes) + faces.class_numbers)
    owners = folders[np.unique(cells, return_index=True)[1]]
    if np.median(np.bincount(owners)) < 2:
        return False
    rows = textures(faces.thumbnails)
    rows -= group_means(rows, faces.class_numbers)[faces.class_numbers]
    asked, nearest, _ = _nearest_other(group_vectors(rows, cells, cells))
    if np.mean(owners[asked] == owners[nearest]) < _LEAST_AGREEMENT:
        return False
    return bool(_nearest_other(group_vectors(rows, folders, folders))[2].max() < _SAME_PERSON)


def _nearest_other(vectors: Array) -> tuple[Array, Array, Array]:
    """The positions of some vectors, of the nearest other to each, and their cosines."""
    everyone = np.arange(len(vectors))
    asked = everyone[:: -(-len(vectors) // _MOST_ASKED)]
    return asked, *nearest_outside(vectors[asked], asked, vectors, everyone)
