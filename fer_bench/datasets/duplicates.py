"""Groups of images that repeat one another, exactly or as altered copies."""

from hashlib import sha256

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fer_bench.core.arrays import Array
from fer_bench.core.threads import single_threaded
from fer_bench.datasets.copy_search import Sittings, find_copies
from fer_bench.datasets.thumbnails import SIDE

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


def exact_groups(images: Array) -> Array:
    """A group number for each image; identical images share one."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(sha256(image.tobytes()).digest(), len(numbers)) for image in images])


def near_groups(images: Array, exact: Array, sittings: Sittings | None = None) -> Array:
    """Group numbers that join the `exact` groups of altered copies and of neighbouring video frames."""
    thumbnails = np.stack([thumbnail(image) for image in images])
    distinct = np.sort(np.unique(exact, return_index=True)[1])
    distinct = distinct[~is_blank(thumbnails)[distinct]]
    leaders = np.arange(len(exact))
    if len(distinct) > 1:
        with single_threaded():
            found = find_copies(thumbnails[distinct], sittings and Sittings(*(each[distinct] for each in sittings)))
        leaders[distinct] = distinct[found]
    return merged(exact, leaders)


def merged(*groupings: Array) -> Array:
    """The finest grouping that splits no group of any of `groupings`."""
    everyone = np.arange(len(groupings[0]))
    firsts = [np.unique(grouping, return_index=True, return_inverse=True) for grouping in groupings]
    leaders = np.concatenate([first[inverse] for _, first, inverse in firsts])
    links = np.ones(len(leaders), bool), (np.tile(everyone, len(groupings)), leaders)
    return connected_components(coo_array(links, shape=(len(everyone),) * 2), directed=False)[1]


def repeated(groups: Array) -> list[Array]:
    """The positions in each group that has more than one."""
    order = np.argsort(groups, kind="stable")
    return [members for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(members) > 1]
