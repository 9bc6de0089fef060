"""Features, computed once per set of images and streamed to the cache."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from fer_bench import catalog
from fer_bench.arrays import Array
from fer_bench.cache import Cached, cached_rows, fingerprint
from fer_bench.datasets.face_set import FaceSet

from fer_bench.search.job import ENGINE_REVISION, Component
from fer_bench.sweep.workers import Workers
from fer_bench.threads import in_one_thread

# Fixed, so that the features do not depend on the number of workers.
_BLOCK_IMAGES = 64


def feature_key(faces: FaceSet, features: Component) -> str:
    return fingerprint(ENGINE_REVISION, faces.image_digest, features.model_dump())


def extract(faces: FaceSet, features: Component, workers: Workers, advance: Callable[[int], None]) -> Cached:
    function = partial(in_one_thread, catalog.lookup("feature", features.name).make, **features.options)

    def produce() -> Iterator[Array]:
        for block in workers.map(function, np.split(faces.images, range(_BLOCK_IMAGES, len(faces), _BLOCK_IMAGES))):
            advance(len(block))
            yield block

    return cached_rows("features", feature_key(faces, features), len(faces), produce)
