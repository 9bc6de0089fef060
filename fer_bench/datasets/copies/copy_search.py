"""Finding copies of an image, however mirrored, turned, shifted, resized, brightened or re-encoded.

Similar keypoints suggest a pair and how its images lie on each other. The pair is joined if, laid so, they agree
far better than unrelated images of the same set do. Each round checks at most one pair for each image.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from fer_bench.core.arrays import Array
from fer_bench.datasets.copies.keypoints import PER_IMAGE, Keypoints, keypoints, nearest
from fer_bench.datasets.copies.overlay import Overlay, overlay

# Raise it with any change that alters what is found.
REVISION = 1

_LEAST_COSINE = 0.86
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 10
# The search ends with a round that joins no more than this share of the images.
_LAST_ROUND_SHARE = 0.005
# A copy's mismatch is below this share of unrelated images' mismatch, which is low in a studio and high in the wild.
_SHARE_OF_UNRELATED = 0.33
_UNRELATED_PAIRS = 256
# Above this many images the share falls slowly, because the closest strangers come closer.
_CROWD, _CROWD_POWER = 2000, 0.08
# The upper limit keeps a studio's people apart even in a set that is mostly wild.
_LIMITS = (0.2, 0.36)
# Only matches within half the limit make a group larger than this, so that chains of lookalikes end.
_MOST_LOOSELY_JOINED = 200

# Two photos of one person can match this well: if they sat still, if they moved a little, or if they turned.
_STILL_MISMATCH, _MOVED_MISMATCH, _TURNED_MISMATCH = 0.09, 0.07, 0.25
_STILL_PIXELS = 0.25
_LEAST_TURN = np.sin(np.radians(3))
# A head that nods is stretched one way by more than this. A copy is not.
_MOST_STRETCH = 0.015


class PeopleAndPoses(NamedTuple):
    """Who and what each image shows. One person's images in different poses are taken to be different photos."""

    people: Array
    poses: Array


def find_copies(thumbnails: Array, shown: PeopleAndPoses | None = None, exhaustive: bool = False) -> Array:
    """For each image, the position of the one that stands for it and its copies.

    Parameters
    ----------
    thumbnails : uint8 (n, 48, 48), at least two.
    shown : with these, a person's different poses are joined only if they are too alike to be two photos.
    exhaustive : compare every keypoint with every other, in quadratic time.

    Examples
    --------
    >>> find_copies(np.stack([face, other, face[:, ::-1]]))  # doctest: +SKIP
    array([0, 1, 0])
    """
    count, generator = len(thumbnails), np.random.default_rng(0)
    points, limit = keypoints(thumbnails), _mismatch_limit(thumbnails, generator)
    groups, leaders, tried = DisjointSet(range(count)), np.arange(count), np.empty(0, np.int64)
    for rounds in range(1, _MOST_ROUNDS + 1):
        first, second, maps = _likely_pairs(points, leaders, tried, generator, exhaustive)
        tried = np.r_[tried, _pair_numbers(first, second, count)]
        fits = overlay(thumbnails, first, second, maps)
        matches = fits.mismatch < limit
        if shown is not None:
            people, poses = shown
            matches &= (people[first] != people[second]) | (poses[first] == poses[second]) | _is_one_photo(fits)
        before = groups.n_subsets
        for at in np.flatnonzero(matches)[np.argsort(fits.mismatch[matches], kind="stable")]:
            size = groups.subset_size(first[at]) + groups.subset_size(second[at])
            if size <= _MOST_LOOSELY_JOINED or fits.mismatch[at] < limit / 2:
                groups.merge(first[at], second[at])
        leaders = np.array([groups[image] for image in range(count)])
        if rounds >= _LEAST_ROUNDS and before - groups.n_subsets <= _LAST_ROUND_SHARE * count:
            break
    return leaders


def _mismatch_limit(thumbnails: Array, generator: np.random.Generator) -> float:
    first = generator.integers(len(thumbnails), size=_UNRELATED_PAIRS)
    second = (first + generator.integers(1, len(thumbnails), size=len(first))) % len(thumbnails)
    unmoved = np.tile(np.eye(2, 3, dtype=np.float32), (len(first), 1, 1))
    unrelated = overlay(thumbnails, first, second, unmoved, give_up=False).mismatch
    share = _SHARE_OF_UNRELATED * min(1, _CROWD / len(thumbnails)) ** _CROWD_POWER
    return float(np.clip(share * np.quantile(unrelated, 0.1, method="lower"), *_LIMITS))


def _likely_pairs(
    points: Keypoints, groups: Array, tried: Array, generator: np.random.Generator, exhaustive: bool
) -> tuple[Array, Array, Array]:
    """Each image with its likeliest untried partner in another group, and a rough map from one to the other."""
    owners = np.repeat(groups.astype(np.int32), PER_IMAGE)
    partners, cosines = nearest(points.descriptions, owners, generator, exhaustive)
    pairs = _pair_numbers(np.arange(len(partners)) // PER_IMAGE, partners // PER_IMAGE, len(groups))
    cosines[np.isin(pairs, tried)] = -1
    chosen = cosines.reshape(-1, PER_IMAGE).argmax(axis=1) + PER_IMAGE * np.arange(len(groups))
    chosen = chosen[cosines[chosen] >= _LEAST_COSINE]
    chosen = chosen[np.unique(pairs[chosen], return_index=True)[1]]
    return chosen // PER_IMAGE, partners[chosen] // PER_IMAGE, points.maps(chosen, partners[chosen])


def _pair_numbers(first: Array, second: Array, count: int) -> Array:
    return np.minimum(first, second).astype(np.int64) * count + np.maximum(first, second)


def _is_one_photo(fits: Overlay) -> Array:
    (xx, xy, across), (yx, yy, down) = fits.maps.transpose(1, 2, 0)
    is_mirrored = xx * yy < xy * yx
    is_turned = np.minimum(np.abs(xy), np.abs(yx)) > _LEAST_TURN
    is_still = np.hypot(across, down) < _STILL_PIXELS
    limits = np.select([is_mirrored | is_turned, is_still], [_TURNED_MISMATCH, _STILL_MISMATCH], _MOVED_MISMATCH)
    return (fits.mismatch < limits) & (np.abs(np.abs(xx) - np.abs(yy)) < _MOST_STRETCH)
