"""A row of numbers for each image, kept on disk under the image's key.

Rows are written in packs, one for each batch of new images, so a large set is a few large files. A pack is a
.npy table of keys, rows and the seconds that each took. Its name ends with its checksum.
"""

import errno
import logging
import warnings
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import cache_folder, fingerprint, mark_used
from fer_bench.core.files import replacing

KEY = np.dtype("S32")
PACK_BYTES = 64 * 2**20
# In place of a pack's number.
_MISSING, _NOT_WANTED = -1, -2

# A file, or the table itself if the cache cannot be written.
Pack: TypeAlias = Path | Array

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rows:
    """A read-only table that stays on disk. Indexing it with positions reads those rows."""

    packs: list[Pack]
    # For each row, its pack and its place there. A row that was not asked for has the pack `_NOT_WANTED`.
    pack_numbers: Array
    offsets: Array
    row_type: np.dtype
    # What computing all of the rows took.
    seconds: float

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.row_type.shape

    @property
    def held(self) -> Array:
        """The positions of the rows that were asked for."""
        return np.flatnonzero(self.pack_numbers != _NOT_WANTED)

    @property
    def digest(self) -> str:
        step = max(1, PACK_BYTES // self.row_type.itemsize)
        return fingerprint([fingerprint(self[start : start + step]) for start in range(0, len(self), step)])

    def in_memory(self) -> "Rows":
        """A copy for machines that cannot read the cache."""
        held = self.held
        pack = self[held].view([("row", self.row_type)]).ravel()
        pack_numbers, offsets = self.pack_numbers.copy(), self.offsets.copy()
        pack_numbers[held], offsets[held] = 0, np.arange(len(held))
        return Rows([pack], pack_numbers, offsets, self.row_type, self.seconds)

    def __getitem__(self, positions: Array | slice) -> Array:
        pack_numbers, offsets = self.pack_numbers[positions], self.offsets[positions]
        rows = np.empty(len(offsets), self.row_type)
        for number in np.unique(pack_numbers):
            if number == _NOT_WANTED:
                raise LookupError("a row is read that was not asked for")
            is_there = pack_numbers == number
            rows[is_there] = _opened(self.packs[number])["row"][offsets[is_there]]
        return rows


class RowCache:
    """The rows of the images with `keys`, made by `recipe`, which is a hash of all else that they depend on.

    Compute the rows at the positions `missing`, `add` them, then call `rows`. Given `wanted` positions, it leaves
    out all others.
    """

    def __init__(self, kind: str, recipe: str, keys: Array, wanted: Array | slice = slice(None)) -> None:
        self._folder, self._keys = cache_folder() / kind / recipe, keys.astype(KEY)
        self._packs: list[Pack] = []
        self._pack_numbers, self._offsets = np.full(len(keys), _NOT_WANTED), np.zeros(len(keys), np.intp)
        self._pack_numbers[wanted] = _MISSING
        self._seconds = np.zeros(len(keys))
        self._unsaved: list[Array] = []
        self.unsaved_bytes = 0
        with suppress(OSError):
            for path in sorted(self._folder.glob("*.npy")):
                if (self._pack_numbers == _MISSING).any():
                    self._read(path)

    @property
    def missing(self) -> Array:
        """The positions with no saved row. Of images with one key, only the first is listed."""
        absent = np.flatnonzero(self._pack_numbers == _MISSING)
        return np.sort(absent[np.unique(self._keys[absent], return_index=True)[1]])

    @property
    def is_even(self) -> bool:
        """Whether all saved rows are equally long, which those of the user's feature may not be."""
        return len({_opened(pack).dtype["row"] for pack in self._packs}) <= 1

    def add(self, positions: Array, rows: Array, seconds: float) -> None:
        block = np.empty(len(rows), [("key", KEY), ("seconds", "<f8"), ("row", rows.dtype, rows.shape[1:])])
        block["key"], block["seconds"], block["row"] = self._keys[positions], seconds / len(rows), rows
        self._unsaved.append(block)
        self.unsaved_bytes += block.nbytes
        if self.unsaved_bytes >= PACK_BYTES:
            self.save()

    def save(self) -> None:
        if not self._unsaved:
            return
        table, self._unsaved, self.unsaved_bytes = np.concatenate(self._unsaved), [], 0
        path = self._folder / _file_name(table)
        try:
            with replacing(path) as file:
                np.save(file, table)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            _warn_unwritable(cache_folder())
            self._use(table, table)
        else:
            self._use(path, table)

    def rows(self) -> Rows:
        self.save()
        if len(self.missing):
            raise LookupError(f"{len(self.missing)} rows were never added")
        row_type = _opened(self._packs[0]).dtype["row"]
        return Rows(self._packs, self._pack_numbers, self._offsets, row_type, float(self._seconds.sum()))

    def _read(self, path: Path) -> None:
        # NumPy reads a header as Python source, so a damaged one can raise anything, or warn.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            table = _opened(path)
            if not np.isin(table["key"], self._keys[self._pack_numbers == _MISSING]).any():
                return
            mark_used(path)
            if path.name == _file_name(table):
                self._use(path, table)
                return
        logger.warning("The cache file %s is damaged; computing it again.", path)
        with suppress(OSError):
            path.unlink()

    def _use(self, pack: Pack, table: Array) -> None:
        keys, absent = np.array(table["key"]), np.flatnonzero(self._pack_numbers == _MISSING)
        order = np.argsort(keys)
        nearest = order[np.searchsorted(keys, self._keys[absent], sorter=order).clip(max=len(keys) - 1)]
        is_there = keys[nearest] == self._keys[absent]
        positions, offsets = absent[is_there], nearest[is_there]
        self._pack_numbers[positions], self._offsets[positions] = len(self._packs), offsets
        self._seconds[positions] = table["seconds"][offsets]
        self._packs.append(pack)


def _opened(pack: Pack) -> Array:
    return np.load(pack, mmap_mode="r") if isinstance(pack, Path) else pack


def _file_name(table: Array) -> str:
    checksum = zlib.crc32(table.view(np.uint8).data, zlib.crc32(str(table.dtype).encode()))
    return f"{fingerprint(table['key'])}-{checksum:08x}.npy"


@cache
def _warn_unwritable(folder: Path) -> None:
    logger.warning("The cache at %s cannot be written, so nothing is kept. Set FER_BENCH_CACHE to a folder.", folder)
