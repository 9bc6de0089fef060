"""The strongest blobs of each thumbnail, described so that turning, mirroring or brightening it changes nothing."""

from typing import NamedTuple

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.copies.thumbnails import BATCH, CENTRE, SIDE, blurred, sampled

# How many keypoints an image has at each scale. A zoomed copy matches its original across the two.
_COUNT_BY_SCALE = {1.0: 5, 0.8: 4}
PER_IMAGE = sum(_COUNT_BY_SCALE.values())

# Lengths are in pixels of the thumbnail.
_BLOB_SIZE = 2.8
# Blobs count for less towards the border, where a turned or shifted copy has lost the picture.
_REACH = 19.0
_RINGS = np.array([2.5, 5.0, 7.5, 10.0], np.float32)
_RING_BLUR = 1.3
_SPOKES = np.exp(2j * np.pi * np.arange(16) / 16).astype(np.complex64)
_HARMONICS = 6

_BLOCK = 128
_ORDERINGS = 4


class Keypoints(NamedTuple):
    """`PER_IMAGE` rows for each image in turn. Places and headings are x + iy; a heading is as long as the scale."""

    descriptions: Array
    places: Array
    headings: Array
    mirrored: Array

    def maps(self, first: Array, second: Array) -> Array:
        """(pairs, 2, 3): the affine maps that lay each first keypoint on the second, about the images' centres."""
        flip = self.mirrored[first] != self.mirrored[second]
        x_axis = self.headings[second] / np.where(flip, self.headings[first].conj(), self.headings[first])
        y_axis = np.where(flip, -1j, 1j) * x_axis
        shift = self.places[second] - self.places[first].real * x_axis - self.places[first].imag * y_axis
        columns = np.stack([x_axis, y_axis, shift], axis=1)
        return np.stack([columns.real, columns.imag], axis=1).astype(np.float32)


def keypoints(thumbnails: Array) -> Keypoints:
    """The keypoints of uint8 (n, 48, 48) thumbnails. Descriptions can be compared only within one call."""
    batches = [_described(thumbnails[start : start + BATCH]) for start in range(0, len(thumbnails), BATCH)]
    found = Keypoints(*(np.concatenate(column) for column in zip(*batches, strict=True)))
    return found._replace(descriptions=_whitened(found.descriptions))


def _whitened(descriptions: Array) -> Array:
    """Unit vectors in which what the set's images have in common counts for little."""
    descriptions -= descriptions.mean(axis=0, dtype=np.float64).astype(np.float32)
    variances, axes = np.linalg.eigh(descriptions.T @ descriptions)
    white = descriptions @ (axes / np.sqrt(variances.clip(0) + 0.02 * variances.max() + 1e-6))
    white /= np.sqrt(np.einsum("ij,ij->i", white, white))[:, None] + 1e-9
    return white


def _blobs(thumbnails: Array, scale: float, count: int) -> Array:
    """(images, count) places where the Hessian's determinant peaks. Straight edges, as of a border, have none."""
    smooth = blurred(thumbnails, scale * _BLOB_SIZE, step=2)
    side = SIDE // 2
    # Filtering the images as one tall picture spoils only their outer rows, which have no weight.
    tall = smooth.reshape(-1, side)
    xx, yy, xy = (cv2.Sobel(tall, -1, dx, dy, ksize=1) for dx, dy in ((2, 0), (0, 2), (1, 1)))
    offsets = 2 * np.arange(side, dtype=np.float32) + 0.5 - CENTRE
    weight = (1 - (offsets**2 + offsets[:, None] ** 2) / _REACH**2).clip(0)
    strength = np.sqrt(np.abs(xx * yy - xy * xy / 16))
    peaks = np.where(strength == cv2.dilate(strength, np.ones((3, 3), np.uint8)), strength + 1, 0)
    ranked = (peaks.reshape(smooth.shape) * weight + 1e-3 * weight).reshape(len(smooth), -1)
    best = np.argpartition(-ranked, count, axis=1)[:, :count]
    flat, at = strength.ravel(), best + side * side * np.arange(len(best))[:, None]

    def vertex(stride: int) -> Array:
        before, here, after = flat[at - stride], flat[at], flat[at + stride]
        return ((after - before) / np.maximum(2 * here - before - after, 1e-6)).clip(-1, 1)

    return (offsets[best % side] + vertex(1) + 1j * (offsets[best // side] + vertex(side))).astype(np.complex64)


def _described(thumbnails: Array) -> Keypoints:
    places, rings = [], []
    for scale, count in _COUNT_BY_SCALE.items():
        places.append(_blobs(thumbnails, scale, count))
        around = (places[-1][:, :, None, None] + scale * _RINGS[:, None] * _SPOKES).reshape(len(thumbnails), -1)
        rings.append(sampled(blurred(thumbnails, scale * _RING_BLUR), around.real, around.imag))
    orders = np.arange(_HARMONICS)
    fourier = (_SPOKES.conj()[:, None] ** orders).astype(np.complex64)
    waves = (np.hstack(rings).reshape(-1, len(_SPOKES)) @ fourier).reshape(-1, len(_RINGS), _HARMONICS)
    waves[:, :, 0] -= waves[:, :, 0].mean(axis=1, keepdims=True)

    # Turn each so that its bright side is to the right, then mirror it so that its second harmonic leans one way.
    headings = np.exp(-1j * np.angle(waves[:, :, 1].sum(axis=1)))
    waves *= (headings[:, None] ** orders)[:, None, :]
    mirrored = waves[:, :, 2].sum(axis=1).imag < 0
    waves[mirrored] = waves[mirrored].conj()
    # Faces share their coarse shading, so the finer harmonics count for more.
    waves *= np.sqrt(orders + 1.0).astype(np.float32)
    descriptions = np.concatenate([waves.real, waves.imag[:, :, 1:]], axis=2).reshape(len(waves), -1)
    descriptions /= np.maximum(np.linalg.norm(descriptions, axis=1, keepdims=True), 1.0)
    scales = np.tile(np.repeat(list(_COUNT_BY_SCALE), list(_COUNT_BY_SCALE.values())), len(thumbnails))
    return Keypoints(descriptions, np.hstack(places).ravel(), (scales * headings).astype(np.complex64), mirrored)


def nearest(
    descriptions: Array, groups: Array, generator: np.random.Generator, exhaustive: bool
) -> tuple[Array, Array]:
    """For each keypoint, the most similar one found in another group, and their cosine."""
    partners, cosines = np.zeros(len(groups), np.intp), np.full(len(groups), -1, np.float32)

    def compare(rows: Array, columns: Array) -> None:
        similar = descriptions[rows] @ descriptions[columns].transpose(0, 2, 1)
        np.putmask(similar, groups[rows][:, :, None] == groups[columns][:, None, :], -1)
        best = similar.argmax(axis=2)
        found = np.take_along_axis(similar, best[:, :, None], axis=2)[:, :, 0]
        better = found > cosines[rows]
        cosines[rows[better]], partners[rows[better]] = found[better], np.take_along_axis(columns, best, axis=1)[better]

    if exhaustive or len(groups) <= _BLOCK * _ORDERINGS * 4:
        everyone = np.arange(len(groups))[None]
        for start in range(0, len(groups), _BLOCK):
            compare(everyone[:, start : start + _BLOCK], everyone)
        return partners, cosines
    for _ in range(_ORDERINGS):
        # Sorted by their sides of random planes, similar keypoints are likely to fall in one block.
        sides = descriptions @ generator.standard_normal((descriptions.shape[1], 32), np.float32) > 0
        order = np.argsort(np.packbits(sides).view(">u4").astype(np.uint32), kind="stable")
        blocks = np.resize(order, (-(-len(order) // _BLOCK), _BLOCK))
        for start in range(0, len(blocks), 16):
            compare(blocks[start : start + 16], blocks[start : start + 16])
    return partners, cosines
