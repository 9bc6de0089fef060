"""Arrays kept on disk under a hash of everything that they depend on."""

import hashlib
import json
import logging
import os
import struct
import time
import zlib
from collections.abc import Callable, Iterable
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path

from fer_bench.core.arrays import Array
from fer_bench.core.files import replacing

# A cache file is a .npy file followed by the seconds it took and a CRC of all that comes before.
_SECONDS, _CHECKSUM = struct.Struct("<d"), struct.Struct("<I")


class Cached(NamedTuple):
    rows: Array
    seconds: float


def cache_folder() -> Path:
    return Path(os.environ.get("FER_BENCH_CACHE") or user_cache_path("fer_bench")).expanduser()


def fingerprint(*parts: Any) -> str:
    """A hash of arrays and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).tobytes() if part.dtype.kind == "U" else np.ravel(part).data)
        else:
            digest.update(json.dumps(part, sort_keys=True).encode() + b"\0")
    return digest.hexdigest()[:24]


def cached_rows(kind: str, key: str, count: int, produce: Callable[[], Iterable[Array]]) -> Cached:
    """A read-only, memory-mapped array of `count` rows. If it is not cached, `produce` yields it in blocks."""
    path = cache_folder() / kind / f"{key}.npy"
    seconds = _verified_seconds(path) if path.exists() else None
    if seconds is None:
        seconds = _write(path, count, produce)
    return Cached(np.asarray(np.load(path, mmap_mode="r")), seconds)


def _write(path: Path, count: int, produce: Callable[[], Iterable[Array]]) -> float:
    started, checksum = time.perf_counter(), 0
    with replacing(path) as file:
        for block in produce():
            data = block.tobytes() if file.tell() else _header(block, count) + block.tobytes()
            checksum = zlib.crc32(data, checksum)
            file.write(data)
        seconds = time.perf_counter() - started
        file.write(_SECONDS.pack(seconds) + _CHECKSUM.pack(zlib.crc32(_SECONDS.pack(seconds), checksum)))
    return seconds


def _header(block: Array, count: int) -> bytes:
    header = BytesIO()
    description = np.lib.format.dtype_to_descr(block.dtype)
    shape = (count, *block.shape[1:])
    np.lib.format.write_array_header_1_0(header, {"descr": description, "fortran_order": False, "shape": shape})
    return header.getvalue()


def _verified_seconds(path: Path) -> float | None:
    left, checksum = path.stat().st_size - _CHECKSUM.size, 0
    with path.open("rb") as file:
        while left > 0 and (data := file.read(min(left, 2**22))):
            left, checksum = left - len(data), zlib.crc32(data, checksum)
        if file.tell() > _SECONDS.size and file.read() == _CHECKSUM.pack(checksum):
            file.seek(-_SECONDS.size - _CHECKSUM.size, os.SEEK_END)
            return _SECONDS.unpack(file.read(_SECONDS.size))[0]
    logging.getLogger(__name__).warning("The cache file %s is damaged; computing it again.", path)
    return None
