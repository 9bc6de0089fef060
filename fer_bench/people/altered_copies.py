"""Knowing a training image again by its texture alone, which is all that a model keeps of it."""

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.threads import single_threaded
from fer_bench.datasets.copies.thumbnails import CENTRE, SIDE, blurred
from fer_bench.people.axes import discriminant_axes
from fer_bench.people.matching import Cast, nearest_outside
from fer_bench.people.textures import textures, unit_rows

_AXES, _WHITENING = 200, 0.35
# In a small set the weakest axes are what tells a copy from its original, so they must not be magnified.
_FLOOR = 0.1
# The axes are learned from this many training images, and this many tested ones in several states.
_TRAIN_SAMPLE, _TEST_SAMPLE = 3000, 200
_NOISE, _BLUR = 10, 0.8
# A copy is very like a training image, or is like it and far less like any other group's.
_SURE_COSINE, _LEAST_COSINE, _LEAST_LEAD = 0.9, 0.76, 0.22
# One stranger in several hundred reaches this, so it counts only if far more of the images do.
_POSSIBLE_COSINE, _SHARE_OF_POSSIBLE = 0.62, 0.03
# Each image is also tried moved, to undo what moved it: degrees, growth, and pixels across and down.
_MOVES = (
    *((0, 0, across, down) for across in (0, -3, 3) for down in (0, -3, 3)),
    *((turn, 0, across, down) for turn in (-10, 10) for across, down in ((0, 0), (-3, -3), (-3, 3), (3, -3), (3, 3))),
)
# Then each of these is added to its best move so far.
_NUDGES = tuple(
    sign * np.array(nudge)
    for nudge in ((0, 0.12, 0, 0), (0, 0, 1.5, 0), (0, 0, 0, 1.5), (4, 0, 0, 0), (0, 0.05, 0, 0))
    for sign in (-1, 1)
)


def are_copies(train: Cast, thumbnails: Array) -> Array:
    """Which thumbnails are of a training image, perhaps re-encoded, noisy, mirrored, resized or a little moved."""
    count, mean = len(thumbnails), train.textures.mean(axis=0)
    with single_threaded():
        axes = _steady_axes(train.textures[:_TRAIN_SAMPLE] - mean, thumbnails, mean)
        known = unit_rows((train.textures - mean) @ axes)
        # For each thumbnail, under its best move so far.
        moves, vectors = np.zeros((count, 4)), np.zeros((count, axes.shape[1]), np.float32)
        nearest, cosines = np.zeros(count, np.intp), np.zeros(count)

        def attempt(tried: Array) -> None:
            moved = unit_rows((textures(_moved(thumbnails, tried)) - mean) @ axes)
            found, likeness = nearest_outside(moved, np.full(count, -1), known, train.groups)
            better = likeness > cosines
            for kept, new in ((moves, tried), (vectors, moved), (nearest, found), (cosines, likeness)):
                kept[better] = new[better]

        for move in _MOVES:
            attempt(np.tile(move, (count, 1)))
        for nudge in _NUDGES:
            attempt(moves + nudge)
        leads = cosines - nearest_outside(vectors, train.groups[nearest], known, train.groups)[1]
    possible = (cosines > _POSSIBLE_COSINE) & (leads > _LEAST_LEAD)
    are_many = possible.sum() > max(1, _SHARE_OF_POSSIBLE * count)
    return (cosines > _SURE_COSINE) | (possible & (are_many | (cosines > _LEAST_COSINE)))


def _steady_axes(trained: Array, thumbnails: Array, mean: Array) -> Array:
    """Axes that tell images apart, and along which noise, blur and small moves change little."""
    sample = thumbnails[:: -(-len(thumbnails) // _TEST_SAMPLE)]
    noisy = (sample + np.random.default_rng(0).normal(0, _NOISE, sample.shape)).clip(0, 255)
    nudged = [_moved(sample, np.tile(move, (len(sample), 1))) for move in ((3, 0, 1, 1), (-3, 0.04, 1, -1))]
    states = (sample, noisy, blurred(sample, _BLUR), *nudged)
    rows = np.concatenate([trained, *(textures(each) - mean for each in states)])
    images = np.r_[np.arange(len(trained)), len(trained) + np.tile(np.arange(len(sample)), len(states))]
    return discriminant_axes(rows, images, _AXES, _WHITENING, _FLOOR)


def _moved(thumbnails: Array, moves: Array) -> Array:
    moved = np.empty_like(thumbnails)
    for at, (degrees, growth, across, down) in enumerate(moves.tolist()):
        move = cv2.getRotationMatrix2D((CENTRE, CENTRE), degrees, 1 + growth) + np.array([[0, 0, across], [0, 0, down]])
        moved[at] = cv2.warpAffine(thumbnails[at], move, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    return moved
