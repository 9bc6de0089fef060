"""Where the cache is, and the hash by which things are known there and in results."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

# The kind of those cached rows that no later run may use.
ONE_RUN = "one_run"


def cache_folder() -> Path:
    return Path(os.environ.get("FER_BENCH_CACHE") or user_cache_path("fer_bench")).expanduser().absolute()


def mark_used(path: Path) -> None:
    """Call it before reading a cached file, so that pruning takes others first and spares a running sweep's."""
    with suppress(OSError):
        os.utime(path)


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
