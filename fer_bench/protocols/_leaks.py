"""What crosses from training to test, and the words for it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.datasets.face_set import FaceSet
from fer_bench.people.two_sets import share_of_lookalikes

# Above this share of test images with a copy in training, a split mostly measures recall. FER2013's is 28%.
MOST_TEST_COPIES = 1 / 3
# Above this share of test faces that look like somebody in training, a split was drawn over images, not people.
_MOST_TEST_LOOKALIKES = 0.5
# An id that shares pictures with this many others is likelier a placeholder than a person.
_PLACEHOLDER_PARTNERS = 3


class Finding(NamedTuple):
    """A `mark` for the protocol's name, a `note` that explains it, and whether it makes the scores too good."""

    mark: str = ""
    note: str = ""
    leaks: bool = False


def shares_subjects(faces: FaceSet, train: Array, test: Array) -> bool:
    """Whether a person is on both sides. In an identity set that is the task, and does not count."""
    known = faces.clips if faces.subjects is None else faces.subjects
    return known is not None and not faces.is_identity and not set(known[train]).isdisjoint(known[test])


def shares_pictures(faces: FaceSet, train: Array, test: Array) -> bool:
    """Whether a test image that shows anything has a copy in training."""
    return bool(faces.seen_in(train, test[~faces.blank[test]]).any())


def copies_in_training(faces: FaceSet, train: Array, test: Array) -> str:
    """Counts the test images that have a copy in training, of which there must be one, and names a pair."""
    seen = test[faces.seen_in(train, test)]
    example = seen[faces.blank[seen].argmin()]
    original = train[faces.near_groups[train] == faces.near_groups[example]][0]
    return (
        f"{len(seen):,} of {len(test):,} test images have a copy in training, "
        f"such as {_placed(faces, example)} = {_placed(faces, original)}"
    )


def people_in_training(faces: FaceSet) -> str:
    """Of two joined sets: counts the test images whose person is in training, if any, and names a pair."""
    if faces.met_in_training is None or not len(met := np.flatnonzero(faces.met_in_training >= 0)):
        return ""
    return (
        f"{len(met):,} of {len(faces.in_split('test')):,} test images seem to show somebody in training, "
        f"such as {_placed(faces, met[0])} and {_placed(faces, faces.met_in_training[met[0]])}"
    )


def lookalikes_in_training(faces: FaceSet, train: Array, test: Array) -> str:
    """For a set with no ids: says so if most test faces look like somebody in training."""
    if faces.subjects is not None or (share := share_of_lookalikes(faces, train, test)) <= _MOST_TEST_LOOKALIKES:
        return ""
    return f"about {share:.0%} of the test faces look like somebody in training"


def repeats_training(faces: FaceSet, train: Array, test: Array) -> bool:
    """Whether so much of the test side is copied from training that it is no test."""
    return bool(faces.seen_in(train, test).mean() > MOST_TEST_COPIES)


def leaks_of(faces: FaceSet, splits: Iterable[tuple[Array, Array]], keeps_copies: bool) -> list[Finding]:
    """All that may make these (train, test) splits of one set flatter a pipeline."""
    splits, findings = list(splits), []
    if faces.subjects is None:
        findings.append(Finding("no subject ids"))
        if not keeps_copies or any(shares_subjects(faces, *split) for split in splits):
            findings.append(Finding("may leak subjects", leaks=True))
    elif any(shares_subjects(faces, *split) for split in splits):
        findings.append(Finding("leaks subjects", leaks=True))
    elif any(repeats_training(faces, *split) for split in splits):
        findings.append(Finding("leaks copies", leaks=True))
    if doubt := doubt_of_ids(faces):
        findings.append(Finding("copies span ids", doubt, leaks=True))
    return findings


def doubt_of_ids(faces: FaceSet) -> str:
    """Why the subject ids cannot all be people, if the pixels say so. Other images of one person may then cross."""
    if faces.subjects is None or faces.is_identity or not faces.copies_across_subjects:
        return ""
    ids = [set(faces.subjects[members].tolist()) for members in faces.copies_across_subjects]
    pair = faces.copies_across_subjects[0][:2]
    words = (
        f"Copies of one picture have different subject ids, so the ids do not tell people apart: "
        f"{' = '.join(f'{faces.names[at]} (subject {faces.subjects[at]})' for at in pair)}. "
        f"{len(set().union(*ids)):,} ids are affected."
    )
    ((commonest, _),) = Counter(person for each in ids for person in sorted(each)).most_common(1)
    partners = len(set().union(*(each for each in ids if commonest in each))) - 1
    if partners >= _PLACEHOLDER_PARTNERS:
        words += f" '{commonest}' shares pictures with {partners:,} others, and may stand for a missing id."
    return f"{words} Correct the ids, or remove them all. `fer-bench data check --format json` lists the files."


@contextmanager
def explaining_joined_ids(faces: FaceSet) -> Iterator[None]:
    """Ids that share a picture count as one person, which can be why a set has too few."""
    try:
        yield
    except InputError:
        if doubt := doubt_of_ids(faces):
            raise InputError(
                f"too few people are left to split once ids with a picture in common are joined. {doubt}"
            ) from None
        raise


def _placed(faces: FaceSet, position: int) -> str:
    return f"{faces.names[position]}" + ("" if faces.splits is None else f" ({faces.splits[position]})")
