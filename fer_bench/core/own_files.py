"""Telling the files that we wrote from the user's. Only ours may be deleted or replaced, and none of ours is data."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fer_bench.core.errors import InputError

# In the header of every picture that we draw.
PNG_MARK = {"Software": "fer_bench"}
# In a report's folder of figures, the list of them.
FIGURE_LEDGER = ".written.json"
# In a results folder: the copy of its sweep, and in that the sweep file and the list of what was copied.
COPY_FOLDER, COPY_SWEEP, COPY_LEDGER = "sweep_files", "sweep.yaml", "fer_bench_copy.json"
# What `fingerprint` gives.
HASH = "[0-9a-f]{24}"
# A path from the cache's root. A user's photos may be named by hashes too, so the folder and the ending count.
CACHED = re.compile(
    rf"[a-z_]+/{HASH}/{HASH}-[0-9a-f]{{8}}\.npy|features/{HASH}\.npy|sheets/{HASH}\.png|(lists|networks)/{HASH}\.json"
)

# How the paths end of what a run keeps in its results folder and in the cache, wherever those are.
_BY_NAME = re.compile(
    rf"""/(
        sweep\.json\.gz | (run|sync)\.lock | mlflow\.(db(-\w+)?|synced) | running/\.step
        | (jobs|failures|functions|journals|running|surfaces)/{HASH}(\.json\.gz|\.json\.damaged|\.jsonl|\.npz)?
        | [0-9a-f]{{32}}/artifacts | leases/(pruning|[0-9a-f]{{16}}\.(lock|start)) | \.[^/]+\.partial(-journal)?
        | checkpoints/{HASH}/{HASH}\.zip | {CACHED.pattern}
    )$""",
    re.VERBOSE,
)
# A run may leave these empty.
_MADE_BY_A_RUN = {"jobs", "failures", "journals", "running"}
_PAGE_MARK = b"""content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src '"""
# How the header starts of what `predict`, `folds` and the commands that read results, print with --format csv.
_TABLE_MARKS = (b"image,face,label,", b"dataset,fold,image,side", b"dataset,protocol,leaks,")
_HEAD_BYTES = 512


def is_our_picture(path: Path) -> bool:
    return all(f"tEXt{key}\0{text}".encode() in _head(path) for key, text in PNG_MARK.items())


def is_our_page(path: Path) -> bool:
    """A report of any version, known by its security policy."""
    return _PAGE_MARK in _head(path)


def is_our_table(path: Path) -> bool:
    return _head(path).startswith(_TABLE_MARKS)


def is_our_file(path: Path) -> bool:
    suffix = path.suffix.lower()
    return (
        bool(_BY_NAME.search(path.as_posix()))
        or (suffix == ".png" and is_our_picture(path))
        or (suffix == ".html" and is_our_page(path))
    )


def is_our_folder(path: Path) -> bool:
    """Whether all that it may hold is ours. A results folder is not such a folder: it can be the user's project."""
    if path.name in _MADE_BY_A_RUN and not any(path.iterdir()):
        return any((path.parent / each).exists() for each in ("sweep.json.gz", "run.lock"))
    return (
        bool(_BY_NAME.search(path.as_posix()))
        or any((path / ledger).exists() for ledger in (FIGURE_LEDGER, COPY_LEDGER))
        or (
            path.name.endswith("_figures") and is_our_page(path.with_name(path.name.removesuffix("_figures") + ".html"))
        )
    )


def require_ours(path: Path, is_ours: Callable[[Path], bool], remedy: str) -> None:
    """Call it before writing to `path`. An empty file holds nothing that could be lost."""
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_ours(path))):
        raise InputError(f"{path} exists and was not written by fer_bench, so it is left as it is. {remedy}")


def _head(path: Path) -> bytes:
    with suppress(OSError), path.open("rb", buffering=0) as file:
        return file.read(_HEAD_BYTES)
    return b""
