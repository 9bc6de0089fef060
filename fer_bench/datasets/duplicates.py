"""Finding repeated and nearly repeated images, in time proportional to their number."""

from collections.abc import Iterator
from hashlib import sha256

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fer_bench.core.arrays import Array

NEAR_CORRELATION = 0.9
# Raise it with any change that alters a thumbnail.
THUMBNAIL_REVISION = 1
THUMBNAIL_SIDE = 48

_THUMBNAIL = 24
_BLOCK = 128
_ORDERINGS = 24
_HASH_BITS = 24


def thumbnail(image: Array) -> Array:
    """All that the search sees of a grey uint8 image. It is squashed square, so a stretched copy looks the same."""
    method = cv2.INTER_AREA if max(image.shape) > THUMBNAIL_SIDE else cv2.INTER_LINEAR
    return cv2.resize(image, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=method)


def exact_groups(images: Array) -> Array:
    """A group number for each image, shared by those with identical pixels."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(sha256(image.tobytes()).digest(), len(numbers)) for image in images])


def near_groups(images: Array, exact: Array) -> Array:
    """Group numbers that also join images whose fine detail correlates, such as neighbouring video frames."""
    _, distinct = np.unique(exact, return_index=True)
    details = np.stack([_detail(images[index]) for index in distinct])
    groups = np.arange(len(distinct))
    for blocks in _likely_neighbours(details):
        links = []
        for block in blocks:
            members = details[block]
            links.append(block[np.argwhere(np.triu(members @ members.T >= NEAR_CORRELATION, 1))])
        first, second = groups[np.concatenate(links)].T
        groups = _components(first, second, len(groups))[groups]
    return merged(groups[exact])


def merged(*groupings: Array) -> Array:
    """The finest groups that split none of the given groups, numbered in order of first appearance."""
    everyone = np.arange(len(groupings[0]))
    firsts = [np.unique(grouping, return_index=True, return_inverse=True) for grouping in groupings]
    leaders = np.concatenate([first[inverse] for _, first, inverse in firsts])
    return _components(np.tile(everyone, len(groupings)), leaders, len(everyone))


def _components(first: Array, second: Array, count: int) -> Array:
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _detail(image: Array) -> Array:
    """A unit vector of the thumbnail less its blur, because all faces share their coarse shading."""
    thumbnail = cv2.resize(image.astype(np.float32), (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    detail = (thumbnail - cv2.GaussianBlur(thumbnail, (0, 0), 1.5)).ravel()
    return detail / max(float(np.linalg.norm(detail)), 1.0)


def _likely_neighbours(details: Array) -> Iterator[list[Array]]:
    """Partitions into blocks, such that two similar images very likely share a block in one of them."""
    if len(details) <= _BLOCK * _ORDERINGS:
        yield [np.arange(len(details))]
        return
    generator = np.random.default_rng(0)
    for _ in range(_ORDERINGS):
        sides = details @ generator.standard_normal((details.shape[1], _HASH_BITS), np.float32)
        order = np.argsort((sides > np.median(sides, axis=0)) @ 2 ** np.arange(_HASH_BITS), kind="stable")
        yield np.split(order, range(_BLOCK, len(order), _BLOCK))
