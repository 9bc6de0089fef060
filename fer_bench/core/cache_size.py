"""Keeping the cache to its size, by dropping what was used least recently and no running sweep needs.

A file's modification time is that of its last use. A sweep holds a lease while it runs, and whatever was used since
the oldest lease began is kept.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import ByteSize, TypeAdapter, ValidationError

from fer_bench.core.cache import ONE_RUN, cache_folder
from fer_bench.core.errors import InputError
from fer_bench.core.own_files import CACHED

DEFAULT_SIZE = "20GB"


class CachedFile(NamedTuple):
    last_used: float
    size: int
    kind: str
    path: Path


def size_limit(written: str | None = None) -> int:
    """In bytes: as written, or else as FER_BENCH_CACHE_SIZE says."""
    written = written or os.environ.get("FER_BENCH_CACHE_SIZE") or DEFAULT_SIZE
    try:
        return int(TypeAdapter(ByteSize).validate_python(written))
    except ValidationError:
        raise InputError(f"the cache's size is '{written}'; write one such as 500MB or 20GB.") from None


def cached_files() -> list[CachedFile]:
    """The least recently used first."""
    root, found = cache_folder(), []
    for path in (*root.glob("*/*"), *root.glob("*/*/*")):
        if CACHED.fullmatch(name := path.relative_to(root).as_posix()):
            with suppress(FileNotFoundError):
                status = path.stat()
                found.append(CachedFile(status.st_mtime, status.st_size, name.partition("/")[0], path))
    return sorted(found)


def prune(limit: int) -> list[CachedFile]:
    """Drop files until the rest fit in `limit` bytes, or all are in use. Returns those dropped.

    Rows that held for one run are dropped whatever the size.
    """
    files = cached_files()
    if sum(file.size for file in files) <= limit and all(file.kind != ONE_RUN for file in files):
        return []
    dropped = []
    with _lock():
        files, in_use_since = cached_files(), _oldest_lease()
        excess = sum(file.size for file in files) - limit
        for file in sorted(files, key=lambda file: file.kind != ONE_RUN):
            if (excess > 0 or file.kind == ONE_RUN) and file.last_used < in_use_since:
                file.path.unlink(missing_ok=True)
                excess -= file.size
                dropped.append(file)
        for folder in {file.path.parent for file in dropped if file.kind == ONE_RUN}:
            with suppress(OSError):
                folder.rmdir()
    return dropped


@contextmanager
def cache_in_use() -> Iterator[None]:
    """Nothing that is used inside the block is dropped. The cache is brought to its size before and after."""
    limit = size_limit()
    with ExitStack() as stack:
        # A cache that cannot be written needs no lease, since this user cannot prune it either.
        with suppress(OSError):
            prune(limit)
            with _lock():
                lease = cache_folder() / "leases" / f"{secrets.token_hex(8)}.lock"
                stack.callback(_release, lease, limit)
                stack.enter_context(FileLock(lease))
                # Apart from the lock, whose time changes whenever another process tries it.
                lease.with_suffix(".start").touch()
        yield


def _release(lease: Path, limit: int) -> None:
    with suppress(OSError):
        _remove(lease)
        prune(limit)


def _lock() -> FileLock:
    """Held while pruning and while taking a lease, so that no sweep starts on a file that is about to go."""
    return FileLock(cache_folder() / "leases" / "pruning")


def _oldest_lease() -> float:
    """The system frees the lock of a process that was killed, so its lease counts for nothing."""
    starts = [float("inf")]
    for lease in (cache_folder() / "leases").glob("*.lock"):
        with suppress(FileNotFoundError):
            started = lease.with_suffix(".start").stat().st_mtime
            try:
                with FileLock(lease, timeout=0):
                    pass
            except Timeout:
                starts.append(started)
            else:
                _remove(lease)
    return min(starts)


def _remove(lease: Path) -> None:
    for path in (lease, lease.with_suffix(".start")):
        path.unlink(missing_ok=True)
