"""Groups of images that repeat one another, exactly or as altered copies."""

import time
from collections.abc import Callable

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.progress import step
from fer_bench.core.row_cache import RowCache
from fer_bench.core.threads import single_threaded
from fer_bench.datasets.copies.copy_search import REVISION, PeopleAndPoses, find_copies
from fer_bench.datasets.copies.thumbnails import SIDE

# Raise it with any change that alters a thumbnail.
THUMBNAIL_REVISION = 1

# Grey levels between an image's darkest and brightest pixels.
_BLANK_RANGE = 8


def thumbnail(image: Array) -> Array:
    """All that the search sees of a grey uint8 image. It is squashed square, so a stretched copy looks the same."""
    method = cv2.INTER_AREA if max(image.shape) > SIDE else cv2.INTER_LINEAR
    return cv2.resize(image, (SIDE, SIDE), interpolation=method)


def is_blank(thumbnails: Array) -> Array:
    """Which images are one shade all over."""
    return np.ptp(thumbnails, axis=(1, 2)) <= _BLANK_RANGE


def near_groups(thumbnails: Array, exact: Array, shown: PeopleAndPoses | None = None) -> Array:
    """Group numbers that join the `exact` groups of altered copies and of neighbouring video frames.

    Images are searched in the order of `exact`, so with digests there the set's own order does not matter.
    The answer is cached, so a set is searched once.
    """
    distinct = np.unique(exact, return_index=True)[1]
    distinct = distinct[~is_blank(thumbnails)[distinct]]
    leaders = np.arange(len(exact))
    if len(distinct) > 1:
        shown = PeopleAndPoses(*(column[distinct] for column in shown)) if shown else None
        digest = fingerprint(REVISION, thumbnails[distinct], *(shown or ()))
        found = searched_once("copies", digest, lambda: find_copies(thumbnails[distinct], shown), "copies of images")
        leaders[distinct] = distinct[found]
    return merged_groups(exact, leaders)


def merged_groups(*groupings: Array) -> Array:
    """The finest grouping that splits no group of any of `groupings`."""
    everyone = np.arange(len(groupings[0]))
    firsts = [np.unique(grouping, return_index=True, return_inverse=True) for grouping in groupings]
    leaders = np.concatenate([first[inverse] for _, first, inverse in firsts])
    links = np.ones(len(leaders), bool), (np.tile(everyone, len(groupings)), leaders)
    return connected_components(coo_array(links, shape=(len(everyone),) * 2), directed=False)[1]


def repeated_groups(groups: Array) -> list[Array]:
    """The positions in each group that has more than one."""
    shared = np.flatnonzero(np.bincount(groups)[groups] > 1)
    order = shared[np.argsort(groups[shared], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []


def mixed_groups(groups: Array, values: Array) -> list[Array]:
    """The positions in each group whose `values` differ, with two that differ in front."""
    found = []
    for members in repeated_groups(groups):
        if len(others := members[values[members] != values[members[0]]]):
            found.append(np.r_[members[0], others, members[values[members] == values[members[0]]][1:]])
    return found


def searched_once(kind: str, digest: str, search: Callable[[], Array], sought: str) -> Array:
    """The groups that `search` finds in a set, cached under the `digest` of all that it reads."""
    # The whole answer is one row, since what an image is joined to depends on all the others.
    cache = RowCache(kind, digest, np.array([digest]))
    if len(cache.missing):
        started = time.process_time()
        with step(f"Looking for {sought}"), single_threaded():
            cache.add(cache.missing, search()[None], time.process_time() - started)
    return cache.rows()[:][0]
