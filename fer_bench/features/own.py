"""The user's features, held to their contract. Their code is imported where it runs, after these have arrived."""

import pickle
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from fer_bench.core import plugins
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, describe
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.view import View
from fer_bench.features.extractor import Extractor

# How far a row may move with its batch, as a share of its length. Half precision on a GPU stays well below.
_BATCH_TOLERANCE = 0.02


class OwnFeature(Extractor):
    # Whether its digest stands for all that it reads, so that its rows hold for later runs too.
    vouches_for_reads = False

    def __init__(self, import_path: str) -> None:
        self.import_path = import_path

    def _checked(self, rows: Any, count: int) -> Array:
        if rows is None or len(rows := [np.asarray(row, np.float32).ravel() for row in rows]) != count:
            raise InputError(f"{self.import_path} must give a row for each of the {count} faces of a batch.")
        if len({len(row) for row in rows}) > 1 or not len(rows[0]) or not np.isfinite(rows).all():
            raise InputError(f"{self.import_path} must give every image equally many finite numbers.")
        return np.stack(rows)


class OwnFunction(OwnFeature):
    """A function of one face. It gets a copy that it may change."""

    def __init__(self, import_path: str, options: Mapping[str, Any]) -> None:
        super().__init__(import_path)
        self.options = options

    def __call__(self, batch: FaceBatch) -> Array:
        function = plugins.resolve(self.import_path)
        return self._checked((function(np.array(image), **self.options) for image in batch.images), len(batch))


class OwnExtractor(OwnFeature):
    """An instance of the user's `Extractor`, as a pickle."""

    reads_landmarks = True

    def __init__(self, import_path: str, made: Extractor) -> None:
        super().__init__(import_path)
        if not isinstance(made.view, View):
            raise InputError(f"its view is {made.view!r}, and must be a View, as in View(size=64).")
        self.view, self.gpus, self.seconds_an_image = made.view, float(made.gpus), float(made.seconds_an_image)
        self.digest, self.note = made.digest, made.note
        if not (isinstance(self.digest, str) and isinstance(self.note, str)):
            raise InputError("its digest and its note must be text, as attributes or as properties.")
        # A digest that it inherits knows nothing of what the subclass reads.
        self.vouches_for_reads = bool(self.digest) and ("digest" in vars(type(made)) or not type(made).digest)
        try:
            self._pickled = cloudpickle.dumps(made)
        except (pickle.PicklingError, TypeError) as error:
            advice = "Open files, sessions and the like on first use, as a cached_property does."
            raise InputError(f"it cannot be sent to workers. {describe(error)}. {advice}") from None

    def __call__(self, batch: FaceBatch) -> Array:
        last = batch[np.array([len(batch) - 1])]
        rows, (alone,) = self._checked(self._made(batch), len(batch)), self._checked(self._made(last), 1)
        if len(alone) != len(rows[-1]) or np.linalg.norm(alone - rows[-1]) > _BATCH_TOLERANCE * np.linalg.norm(alone):
            raise InputError(
                f"{self.import_path} gives a face another row alone than in a batch. A row must depend on its own "
                "face only: put what is learned from several in a reducer, and seed what is random by the face."
            )
        return rows

    def for_set(self, names: Mapping[str, Array], folder: Path) -> Extractor:
        with plugins.users_code():
            return OwnExtractor(self.import_path, pickle.loads(self._pickled).for_set(names, folder))

    def cache_keys(self, image_keys: Array) -> Array:
        return self._made.cache_keys(image_keys)

    @property
    def _made(self) -> Extractor:
        return _unpickled(self._pickled, plugins.resolve(self.import_path), self.digest, self.only_run)


@lru_cache(maxsize=4)
def _unpickled(content: bytes, *version: object) -> Extractor:
    """Kept from batch to batch, with whatever it loads on first use."""
    return pickle.loads(content)
