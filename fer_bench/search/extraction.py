"""Computing the features that are not cached yet, in one pass over the photos for each view."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fer_bench import catalog
from fer_bench.core import plugins
from fer_bench.core.arrays import Array
from fer_bench.core.cache import ONE_RUN, fingerprint
from fer_bench.core.errors import USER_CODE_ERRORS, describe
from fer_bench.core.mapping import Mapper, map_here
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.row_cache import PACK_BYTES, RowCache, Rows
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.faces import Faces
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.framing import Framing, SettledView
from fer_bench.faces.geometry import Geometry, geometry_recipe, locate_all
from fer_bench.faces.photos import Block, blocks
from fer_bench.faces.views import mirrored, photos_in_view
from fer_bench.features.extractor import Extractor, FaceBatch, View
from fer_bench.jobs import ENGINE_REVISION, Feature, PipelineSpec
from fer_bench.learners.feature_step import Tables, table_key

# By `table_key`.
Extractors: TypeAlias = Mapping[str, Extractor]
# Starts a step of the work on so many images, and returns what to tell as more of them are done.
Announce: TypeAlias = Callable[[str, int], Callable[[int], None]]

_MOST_UNSAVED_BYTES = 8 * PACK_BYTES


class TableName(NamedTuple):
    key: str
    is_mirrored: bool


class _Order(NamedTuple):
    """What a worker needs for every block of one view."""

    view: SettledView
    extractors: dict[TableName, Extractor]
    code: Sequence[UserCode]


class _Piece(NamedTuple):
    block: Block
    geometry: Array | None
    # For each table that lacks some of the block's images, which those are.
    wanted: dict[TableName, Array]


class _Made(NamedTuple):
    positions: Array
    rows: Array
    seconds: float


def extractors_of(features: Iterable[Feature]) -> dict[str, Extractor]:
    return {
        table_key(feature, options): catalog.extractor(feature.name, options)
        for feature in features
        for options in feature.settings()
    }


def view_of(feature: Feature, extractor: Extractor, framing: Framing) -> SettledView:
    return framing.settled(View.model_validate(extractor.view.model_dump() | feature.view))


def source_of(version: str, extractors: Iterable[Extractor]) -> str:
    """A feature's `source`, from that of its code and the extractors of all its settings."""
    digests = [each.digest for each in extractors]
    return fingerprint(version, digests) if any(digests) else version


def detectors_of(pipeline: PipelineSpec, extractors: Extractors, framing: Framing) -> dict[str, str]:
    """What `PipelineSpec.detectors` holds."""
    names = {view_of(each, extractors[name.key], framing).detector for name, each in table_names(pipeline).items()}
    return {name: digest for name in sorted(filter(None, names)) if (digest := detector_named(name).digest)}


def table_names(pipeline: PipelineSpec) -> dict[TableName, Feature]:
    return {
        TableName(table_key(feature, options), is_mirrored): feature
        for feature in pipeline.features.values()
        for options in feature.settings()
        for is_mirrored in (False, True)[: 1 + pipeline.mirror]
    }


def tables_of(pipeline: PipelineSpec, found: Mapping[TableName, Rows | Failure]) -> dict[str, list[Rows]] | Failure:
    tables = defaultdict(list)
    for name in table_names(pipeline):
        if isinstance(rows := found[name], Failure):
            return Failure(f"its features failed. {rows.reason}")
        tables[name.key].append(rows)
    return dict(tables)


def widths_of(pipeline: PipelineSpec, tables: Tables) -> list[int]:
    """The most columns that each feature can have."""
    return [
        max(tables[table_key(feature, options)][0].shape[1] for options in feature.settings())
        for feature in pipeline.features.values()
    ]


def extract(
    faces: Faces,
    pipelines: Iterable[PipelineSpec],
    extractors: Extractors,
    code: Sequence[UserCode] = (),
    mapper: Mapper = map_here,
    announce: Announce = lambda step, images: lambda done: None,
    positions: Array | None = None,
) -> dict[TableName, Rows | Failure]:
    """The pipelines' tables, for every image or for those at the rising `positions`. A feature fails alone."""
    positions = np.arange(len(faces)) if positions is None else positions
    orders: dict[SettledView, _Order] = {}
    for pipeline in pipelines:
        for name, feature in table_names(pipeline).items():
            view = view_of(feature, extractors[name.key], faces.framing)
            orders.setdefault(view, _Order(view, {}, code)).extractors[name] = extractors[name.key]
    found: dict[TableName, Rows | Failure] = {}
    for order in orders.values():
        found |= _Pass(faces, positions, order).run(mapper, announce)
    return found


class _Pass:
    """One view's tables. Each photo is decoded once, for all of the tables that lack its row."""

    def __init__(self, faces: Faces, positions: Array, order: _Order) -> None:
        self._photos, self._positions, self._order = [faces.photos[at] for at in positions], positions, order
        view = order.view
        origin = (ENGINE_REVISION, view, view.detector and geometry_recipe(view.detector))
        self._caches = {
            name: RowCache(
                ONE_RUN if extractor.only_run else "features",
                # The extractor's own digest, so that rows are filed under what made them, whatever a job says.
                fingerprint(origin, name, extractor.digest, extractor.only_run),
                extractor.cache_keys(faces.keys)[positions],
            )
            for name, extractor in order.extractors.items()
        }
        everyone = np.arange(len(positions))
        self._lacks = {name: np.isin(everyone, cache.missing) for name, cache in self._caches.items()}
        self._failures: dict[TableName, Failure] = {}
        self._widths: dict[TableName, int] = {}

    def run(self, mapper: Mapper, announce: Announce) -> dict[TableName, Rows | Failure]:
        if len(missing := np.flatnonzero(np.any(list(self._lacks.values()), axis=0))):
            geometry = None
            if detector := self._order.view.detector:
                geometry = locate_all(self._photos, detector, mapper, announce("Finding faces", len(self._photos)))
            gpus = max(extractor.gpus for extractor in self._order.extractors.values())
            advance = announce("Features", len(missing))
            try:
                for made, count in mapper(_extract_block, self._order, self._pieces(missing, geometry), gpus):
                    self._keep(made)
                    advance(count)
            finally:
                self._save()
        return {name: self._failures.get(name) or self._rows(cache) for name, cache in self._caches.items()}

    def _pieces(self, missing: Array, geometry: Rows | None) -> Iterator[_Piece]:
        for block in blocks(self._photos, missing):
            lacking = {name: np.flatnonzero(lacks[block.positions]) for name, lacks in self._lacks.items()}
            if wanted := {name: which for name, which in lacking.items() if len(which) and name not in self._failures}:
                shapes = None if geometry is None else geometry[block.positions]
                yield _Piece(Block(self._positions[block.positions], block.photos), shapes, wanted)

    def _keep(self, made: dict[TableName, _Made | Failure]) -> None:
        for name, part in made.items():
            if isinstance(part, Failure):
                self._failures.setdefault(name, part)
            elif self._widths.setdefault(name, part.rows.shape[1]) != part.rows.shape[1]:
                self._failures.setdefault(name, _UNEVEN)
            else:
                self._caches[name].add(np.searchsorted(self._positions, part.positions), part.rows, part.seconds)
        if sum(cache.unsaved_bytes for cache in self._caches.values()) > _MOST_UNSAVED_BYTES:
            self._save()

    def _save(self) -> None:
        for cache in self._caches.values():
            cache.save()

    @staticmethod
    def _rows(cache: RowCache) -> Rows | Failure:
        return cache.rows() if cache.is_even else _UNEVEN


_UNEVEN = Failure("A feature must give every image equally many numbers.")


def _extract_block(order: _Order, piece: _Piece) -> tuple[dict[TableName, _Made | Failure], int]:
    for code in order.code:
        plugins.activate(code)
    photos, made = piece.block.photos, dict[TableName, Any]()
    shapes = [None] * len(photos) if piece.geometry is None else [Geometry.from_row(row) for row in piece.geometry]
    with as_a_job():
        batch = photos_in_view(photos, shapes, order.view, piece.block.positions)
        for name, which in piece.wanted.items():
            started, faces = time.process_time(), _part(batch, which)
            try:
                rows = order.extractors[name](mirrored(faces) if name.is_mirrored else faces)
                made[name] = _Made(piece.block.positions[which], rows, time.process_time() - started)
            except USER_CODE_ERRORS as error:
                made[name] = Failure(describe(error))
    return made, len(photos)


def _part(batch: FaceBatch, which: Array) -> FaceBatch:
    columns = (batch.landmarks, batch.positions)
    return FaceBatch(batch.images[which], *(None if column is None else column[which] for column in columns))
