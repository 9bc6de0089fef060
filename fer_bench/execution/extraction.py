"""Features, computed once per set of images and streamed to the cache."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from fer_bench import catalog
from fer_bench.core import plugins
from fer_bench.core.arrays import Array
from fer_bench.core.cache import cached_rows, fingerprint
from fer_bench.core.errors import InputError
from fer_bench.core.plugins import LocalCode
from fer_bench.core.threads import as_a_job
from fer_bench.datasets.face_set import FaceSet
from fer_bench.execution.workers import Workers
from fer_bench.results.job import ENGINE_REVISION, Component, PipelineSpec, variant_key

# Fixed, so that the features do not depend on the number of workers.
_BLOCK_IMAGES = 64


class Features(NamedTuple):
    """A pipeline's `Tables` as the workers know them, each feature's most columns, and the time they took."""

    tables: list[dict[str, list[Any]]]
    widths: list[int]
    seconds: float


class _Table(NamedTuple):
    shared: Any
    width: int
    seconds: float


class FeatureSource:
    """Each table is computed or read once, and shared with the workers once."""

    def __init__(self, workers: Workers, code: list[LocalCode], precomputed: dict[str, Array]) -> None:
        self._workers, self._code, self._precomputed = workers, code, precomputed
        self._tables: dict[str, _Table] = {}

    def features(
        self, faces: FaceSet, pipeline: PipelineSpec, advance: Callable[[int], None] = lambda images: None
    ) -> Features:
        mirrorings = (False, True)[: 1 + pipeline.mirror]
        found = [
            {
                variant_key(options): [self._table(faces, feature, options, each, advance) for each in mirrorings]
                for options in feature.settings()
            }
            for feature in pipeline.features.values()
        ]
        return Features(
            tables=[{key: [side.shared for side in sides] for key, sides in each.items()} for each in found],
            widths=[max(sides[0].width for sides in each.values()) for each in found],
            seconds=sum(side.seconds for each in found for sides in each.values() for side in sides),
        )

    def _table(
        self,
        faces: FaceSet,
        feature: Component,
        options: dict[str, Any],
        mirrored: bool,
        advance: Callable[[int], None],
    ) -> _Table:
        def produce() -> Iterator[Array]:
            images, widths = faces.images[:, :, ::-1] if mirrored else faces.images, set()
            blocks = (images[start : start + _BLOCK_IMAGES] for start in range(0, len(images), _BLOCK_IMAGES))
            for rows in self._workers.map(partial(compute_block, self._code, feature.name, options), blocks):
                widths.add(rows.shape[1])
                if len(widths) > 1:
                    raise InputError(f"{feature.name} must give every image equally many numbers.")
                advance(len(rows))
                yield rows

        key = fingerprint(ENGINE_REVISION, faces.image_digest, feature.name, feature.source, options, mirrored)
        if key not in self._tables:
            if feature.name == "precomputed":
                rows, seconds = self._precomputed[feature.source], 0.0
            else:
                rows, seconds = cached_rows("features", key, len(faces), produce)
            self._tables[key] = _Table(self._workers.share(rows), rows.shape[1], seconds)
        return self._tables[key]


def compute_block(code: list[LocalCode], name: str, options: dict[str, Any], images: Array) -> Array:
    for each in code:
        plugins.activate(each)
    with as_a_job():
        return catalog.compute_features(name, options, images)
