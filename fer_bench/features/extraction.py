"""Computing the rows of features that are not cached yet, in one pass over the photos for each view.

A corruption alters the photos themselves, so it has passes of its own.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from fer_bench.core import plugins
from fer_bench.core.arrays import Array
from fer_bench.core.cache import ONE_RUN, fingerprint
from fer_bench.core.errors import USER_CODE_ERRORS, InputError, describe
from fer_bench.core.mapping import Mapper, WorkerLostError, map_here
from fer_bench.core.plugins import reads
from fer_bench.core.plugins.reads import Reads
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.row_cache import PACK_BYTES, RowCache, Rows
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.corruptions.corrupted import Corruption, PlacedCorruption
from fer_bench.faces.corruptions.places import Placer
from fer_bench.faces.cropping import photos_in_view
from fer_bench.faces.geometry import Geometry, geometry_recipe, locate_all
from fer_bench.faces.loading import Faces
from fer_bench.faces.photos import Block, blocks, keys_of
from fer_bench.faces.view import ResolvedView
from fer_bench.features.extractor import Extractor
from fer_bench.features.tables import TableKey, TableRequest

# Starts a step of the work on so many images, and returns what to tell as more of them are done.
Announce: TypeAlias = Callable[[str, int], Callable[[int], None]]

# Raise it with any change to how faces are cropped, so that no cached row is used again.
_REVISION = 1
_MOST_UNSAVED_BYTES = 8 * PACK_BYTES
_UNEVEN = Failure("A feature must give every image equally many numbers.")


class _ViewRecipe(NamedTuple):
    """What a worker needs for every block of one view."""

    view: ResolvedView
    extractors: dict[TableKey, Extractor]
    code: Sequence[UserCode]
    corruption: PlacedCorruption | None

    @property
    def detectors(self) -> list[str]:
        names = self.view.detector, self.corruption and self.corruption.placer.detector
        return list(dict.fromkeys(filter(None, names)))


class _BlockTask(NamedTuple):
    block: Block
    # A row for each photo, by each of the recipe's detectors.
    geometry: dict[str, Array]
    # For each table that lacks some of the block's faces, their places in the block.
    lacking: dict[TableKey, Array]


class _NewRows(NamedTuple):
    faces: Array
    rows: Array
    seconds: float


def extract(
    faces: Faces,
    requests: Iterable[TableRequest],
    code: Sequence[UserCode] = (),
    mapper: Mapper = map_here,
    announce: Announce = lambda step, images: lambda done: None,
) -> dict[TableKey, Rows | Failure]:
    """Each table has the rows that any request for it names, at their faces' places in the set. A table fails alone."""
    by_pass: dict[tuple[ResolvedView, Corruption | None], dict[TableKey, TableRequest]] = defaultdict(dict)
    for request in requests:
        joined = by_pass[request.view, _corruption_of(request)]
        earlier = joined.get(request.key, request)
        joined[request.key] = request._replace(faces=np.union1d(earlier.faces, request.faces))
    passes = deque(list(joined.values()) for joined in by_pass.values())
    placer = lru_cache(partial(Placer.of, faces))
    found: dict[TableKey, Rows | Failure] = {}
    while passes:
        together = passes.popleft()
        try:
            corruption = _corruption_of(together[0])
            placed = PlacedCorruption(corruption, placer(corruption.kind.needs_eyes)) if corruption else None
            found |= _ViewPass(faces, together, code, placed).run(mapper, announce)
            continue
        except WorkerLostError as loss:
            failure = Failure(str(loss))
        except (InputError, OSError):
            raise
        except Exception as error:
            failure = Failure(describe(error))
        # A feature that raises fails alone, so one has taken its worker down, or cannot be sent there. Find which.
        if len(features := dict.fromkeys(each.key.feature for each in together)) > 1:
            passes += ([each for each in together if each.key.feature == feature] for feature in features)
        else:
            found |= {each.key: failure for each in together}
    return found


def _corruption_of(request: TableRequest) -> Corruption | None:
    return variant if isinstance(variant := request.key.variant, Corruption) else None


class _ViewPass:
    """One view's tables. Each photo is decoded once, for all of the tables that lack its row."""

    def __init__(
        self, faces: Faces, requests: list[TableRequest], code: Sequence[UserCode], corruption: PlacedCorruption | None
    ) -> None:
        self._photos = faces.photos
        self._recipe = _ViewRecipe(requests[0].view, {each.key: each.extractor for each in requests}, code, corruption)
        self._caches = {each.key: _cache_of(each, faces.keys, corruption) for each in requests}
        everyone = np.arange(len(faces))
        self._lacks = {key: np.isin(everyone, cache.missing) for key, cache in self._caches.items()}
        self._failures: dict[TableKey, Failure] = {}
        self._widths: dict[TableKey, int] = {}

    def run(self, mapper: Mapper, announce: Announce) -> dict[TableKey, Rows | Failure]:
        if len(missing := np.flatnonzero(np.any(list(self._lacks.values()), axis=0))):
            photos, corruption = [self._photos[face] for face in missing], self._recipe.corruption
            geometry = {
                detector: locate_all(photos, detector, mapper, announce("Finding faces", len(photos)))
                for detector in self._recipe.detectors
            }
            gpus = max(extractor.gpus for extractor in self._recipe.extractors.values())
            advance = announce(f"Features under {corruption.variant}" if corruption else "Features", len(missing))
            try:
                for new_rows, count, seen in mapper(_extract_block, self._recipe, self._tasks(missing, geometry), gpus):
                    reads.absorb(seen)
                    self._keep(new_rows)
                    advance(count)
            finally:
                self._save()
        return {
            key: self._failures.get(key) or (cache.rows() if cache.is_even else _UNEVEN)
            for key, cache in self._caches.items()
        }

    def _tasks(self, missing: Array, geometry: dict[str, Rows]) -> Iterator[_BlockTask]:
        """`geometry` has a row for each of the `missing` faces."""
        for block in blocks(self._photos, missing):
            places = {key: np.flatnonzero(lacks[block.positions]) for key, lacks in self._lacks.items()}
            if lacking := {key: which for key, which in places.items() if len(which) and key not in self._failures}:
                at = np.searchsorted(missing, block.positions)
                yield _BlockTask(block, {detector: rows[at] for detector, rows in geometry.items()}, lacking)

    def _keep(self, new_rows: dict[TableKey, _NewRows | Failure]) -> None:
        for key, new in new_rows.items():
            if isinstance(new, Failure):
                self._failures.setdefault(key, new)
            elif self._widths.setdefault(key, new.rows.shape[1]) != new.rows.shape[1]:
                self._failures.setdefault(key, _UNEVEN)
            else:
                self._caches[key].add(new.faces, new.rows, new.seconds)
        if sum(cache.unsaved_bytes for cache in self._caches.values()) > _MOST_UNSAVED_BYTES:
            self._save()

    def _save(self) -> None:
        for cache in self._caches.values():
            cache.save()


def _cache_of(request: TableRequest, image_keys: Array, corruption: PlacedCorruption | None) -> RowCache:
    (feature, variant), extractor, view, faces = request
    cropping = (_REVISION, view, view.detector and geometry_recipe(view.detector))
    change = (variant.key, corruption.placer.recipe) if corruption else variant.key
    # The extractor's own digest, so that rows are filed under what made them, whatever a job says.
    recipe = fingerprint(cropping, feature, change, extractor.digest, extractor.only_run)
    return RowCache(ONE_RUN if extractor.only_run else "features", recipe, extractor.cache_keys(image_keys), faces)


def _extract_block(recipe: _ViewRecipe, task: _BlockTask) -> tuple[dict[TableKey, _NewRows | Failure], int, Reads]:
    """The rows, the number of photos, and what the user's code has read here."""
    for code in recipe.code:
        plugins.activate(code)
    (positions, photos), new_rows = task.block, dict[TableKey, _NewRows | Failure]()
    with as_a_job():
        batch = replace(_in_view(recipe, task), positions=positions, keys=keys_of(photos))
        for key, which in task.lacking.items():
            started = time.process_time()
            try:
                rows = recipe.extractors[key](key.variant(batch[which], recipe.view))
                new_rows[key] = _NewRows(positions[which], rows, time.process_time() - started)
            except USER_CODE_ERRORS as error:
                new_rows[key] = Failure(describe(error))
    return new_rows, len(photos), reads.so_far()


def _in_view(recipe: _ViewRecipe, task: _BlockTask) -> FaceBatch:
    photos, view, corruption = task.block.photos, recipe.view, recipe.corruption

    def found_by(detector: str | None) -> Sequence[Geometry | None]:
        return [Geometry.from_row(row) for row in task.geometry[detector]] if detector else [None] * len(photos)

    if corruption is None:
        return photos_in_view(photos, found_by(view.detector), view)
    with_landmarks = any(recipe.extractors[key].reads_landmarks for key in task.lacking)
    faces = zip(photos, found_by(corruption.placer.detector), found_by(view.detector), strict=True)
    return corruption.in_view(faces, view, with_landmarks)
