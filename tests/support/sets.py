"""Data sets made from arrays, and their splits."""

import numpy as np

from fer_bench.core.cache import fingerprint
from fer_bench.datasets.copies.duplicates import thumbnail
from fer_bench.datasets.face_set import FaceSet


def of_images(images, labels, names, subjects=None, splits=None):
    thumbnails, digests = np.array([*map(thumbnail, images)]), np.array([*map(fingerprint, images)])
    return FaceSet(
        thumbnails=thumbnails, pixel_digests=digests, labels=labels, names=names, subjects=subjects, splits=splits
    )


def every_split(protocol):
    return [split for fold in protocol.folds for split in ((fold.train, fold.test), *fold.inner)]
