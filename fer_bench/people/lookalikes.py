"""Groups of faces that look alike, which stand in for people where nobody says who is shown.

To split one person is a leak, and to join two costs little. So the groups are coarse, and many hold several people.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.datasets.copies.duplicates import searched_once
from fer_bench.datasets.face_set import FaceSet
from fer_bench.people.axes import discriminant_axes, group_means, numbered
from fer_bench.people.linkage import MOST_COMPARED_AT_ONCE, Groups, average_linkage
from fer_bench.people.textures import textures, unit_rows

# Raise it with any change that alters what is found.
REVISION = 2

_AXES = 100
# The axes are learned from at most this many images.
_SAMPLE = 3000
# Strangers have a mean cosine of 0. The first grouping asks for much more, and the final one for little.
_CAUTIOUS_COSINE, _LEAST_COSINE = 0.2, 0.06
# A group this much smaller than the median is likelier a person's odd photos than a person.
_STRAY_SHARE = 0.25


class _Fineness(NamedTuple):
    """How finely faces are told apart, and how many groups that must give to be taken."""

    # See `discriminant_axes`.
    whitening: float
    # Two groups' means must point the same way. That keeps people apart who are each a tight group.
    least_cosine_of_means: float
    fewest_groups: int


# Fine groups keep the folds of a large cast alike. They would cut each of a few people into parts.
_FINENESSES = (_Fineness(0.25, 0.2, 50), _Fineness(0.25, 0.15, 20), _Fineness(0.2, 0.15, 1))


def lookalike_groups(faces: FaceSet, members: Array | None = None) -> Array:
    """A number for each image, which its look-alikes, its copies and its clip share.

    Only `members` are looked at, and the other images get -1. The numbers do not depend on the images' names or
    order. The answer is cached, so a set is searched once.
    """
    members = np.arange(len(faces)) if members is None else members
    order = members[np.lexsort((faces.labels[members], faces.pixel_digests[members]))]
    labels, whole = numbered(faces.labels[order]), numbered(faces.groups[order])
    thumbnails = faces.thumbnails[order]
    digest = fingerprint(REVISION, thumbnails, labels, whole)
    found = searched_once("lookalikes", digest, lambda: find_lookalikes(thumbnails, labels, whole), "look-alikes")
    groups = np.full(len(faces), -1)
    groups[order] = found
    return groups


def find_lookalikes(thumbnails: Array, labels: Array, whole: Array, most_at_once: int = MOST_COMPARED_AT_ONCE) -> Array:
    """A group number for each image.

    Parameters
    ----------
    thumbnails : uint8 (n, 48, 48), in an order that has no meaning.
    labels : class numbers from 0. What a class has in common is taken away, so that expression groups no faces.
    whole : numbers of groups that must not be split, such as copies.
    most_at_once : up to this many groups are all compared with one another, in quadratic time.

    Examples
    --------
    >>> find_lookalikes(faces.thumbnails, faces.class_numbers, faces.near_groups)  # doctest: +SKIP
    array([0, 0, 1, ...])
    """
    rows = textures(thumbnails)
    rows -= rows.mean(axis=0)
    class_means = group_means(rows, labels)
    # A first, cautious grouping shows how one person's images vary, and the final one looks past such variation.
    sample = rows[:_SAMPLE] - class_means[labels[:_SAMPLE]]
    vectors = unit_rows(sample @ discriminant_axes(sample, np.arange(len(sample)), _AXES, _FINENESSES[0].whitening))
    cautious = average_linkage(vectors, whole[:_SAMPLE], lambda _, cosines: cosines > _CAUTIOUS_COSINE)

    # The mean of a class that few people show is mostly their looks, so less of it is taken away.
    shown_by = np.bincount(np.unique([labels[:_SAMPLE], cautious], axis=1)[0], minlength=len(class_means))
    for label, mean in enumerate(class_means):
        rows[labels == label] -= mean * np.float32(shown_by[label] / (shown_by[label] + 2))
    rows -= rows.mean(axis=0)
    for fineness in _FINENESSES:
        vectors = unit_rows(rows @ discriminant_axes(rows[:_SAMPLE], cautious, _AXES, fineness.whitening))
        groups = average_linkage(vectors, whole, partial(_are_alike, fineness), most_at_once)
        if groups.max() + 1 >= fineness.fewest_groups:
            break
    least_size = _STRAY_SHARE * np.median(np.bincount(groups))
    return average_linkage(vectors, groups, partial(_has_a_stray, least_size), most_at_once)


def _are_alike(fineness: _Fineness, groups: Groups, cosines: Array) -> Array:
    lengths = np.linalg.norm(groups.means, axis=1)
    return (cosines > _LEAST_COSINE) & (cosines > np.outer(fineness.least_cosine_of_means * lengths, lengths))


def _has_a_stray(least_size: float, groups: Groups, cosines: Array) -> Array:
    is_stray = groups.sizes < least_size
    return is_stray[:, None] | is_stray
