"""A results folder's copy of its sweep file, with the code and the files that the sweep used."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, ValidationError

from fer_bench.core.errors import InputError, some
from fer_bench.core.files import replacing
from fer_bench.core.own_files import COPY_FOLDER, COPY_LEDGER
from fer_bench.jobs import Frozen
from fer_bench.results.schema import PartReads


def _inside(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError("it leads out of the copy")
    return path


PathInCopy = Annotated[str, AfterValidator(_inside)]


class Contents(Frozen):
    """The copy's ledger."""

    # The hash of each file that we wrote.
    files: dict[PathInCopy, str] = {}
    # Those of the copy before, which are still there if a run was killed as it replaced them.
    replaced: dict[PathInCopy, str] = {}
    # Why each thing that the sweep used is not here, by the place where it is looked for.
    left_out: dict[str, str] = {}
    # Those of them that the sweep file names, so that it cannot be planned without them.
    needed: list[str] = []
    # The paths in the options of the user's parts that had to be rewritten, which gives their jobs other ids.
    rewritten: list[str] = []
    # The data sets that need a path.
    datasets: list[str] = []
    # The versions of the installed packages that the sweep ran on, by import name.
    packages: dict[str, str] = {}
    # Whether a part may read files, whose relative paths must then start in the copy.
    parts_may_read: bool = False
    # As in `SweepRecord`, with each file under its path in the copy.
    reads: dict[str, PartReads] = {}


class SweepCopy:
    """Only a file that is as we wrote it is ever replaced or deleted."""

    def __init__(self, results: Path) -> None:
        self.folder = results / COPY_FOLDER
        self._ledger = self.folder / COPY_LEDGER

    def contents(self) -> Contents:
        try:
            return Contents.model_validate_json(self._ledger.read_bytes())
        except FileNotFoundError:
            return Contents()
        except ValidationError:
            raise InputError(
                f"{self._ledger} is damaged, or from a newer fer_bench. Get it again, or move its folder away."
            ) from None

    def edited(self) -> list[str]:
        """Our files that someone has changed since."""
        contents = self.contents()
        found = {path: self._hash_of(path) for path in contents.files}
        return [
            path for path, now in found.items() if now not in (None, contents.files[path], contents.replaced.get(path))
        ]

    def require_replaceable(self) -> None:
        remedy = "Move it away, or give another --out."
        is_empty = self.folder.is_dir() and all(each.suffix == ".partial" for each in self.folder.iterdir())
        if self.folder.exists() and not (is_empty or self._ledger.is_file()):
            raise InputError(f"{self.folder} exists and was not written by fer_bench, so it is left as it is. {remedy}")
        if edited := self.edited():
            raise InputError(f"{self.folder} holds edits to {some(edited)}, which this run would replace. {remedy}")

    def write(self, files: Mapping[str, bytes], contents: Contents) -> None:
        """Make it hold `files`, by their paths in it. `contents` gives the rest of the ledger."""
        before = self.contents()
        hashes = {path: _hash(content) for path, content in files.items()}
        found = {path: self._hash_of(path) for path in (*before.replaced, *before.files, *files)}
        ours = {
            path: now
            for path, now in found.items()
            if now and now in (before.files.get(path), before.replaced.get(path))
        }
        in_the_way = [path for path in files if found[path] not in (None, hashes[path]) and path not in ours]
        left_out = contents.left_out | dict.fromkeys(in_the_way, "a file of yours has its place")
        hashes = {path: each for path, each in hashes.items() if path not in in_the_way}
        # The user's own file stays theirs, even if it is just what we would write.
        hashes = {path: each for path, each in hashes.items() if found[path] is None or path in ours}
        stale = {path: now for path, now in ours.items() if hashes.get(path) != now}
        after = contents.model_copy(update={"files": hashes, "left_out": left_out})
        if after == before and not stale and all(map(found.get, hashes)):
            return
        self._write_ledger(after.model_copy(update={"replaced": stale}))
        for path in stale:
            self._remove(path)
        for path in (path for path in hashes if found[path] != hashes[path]):
            with replacing(self.folder / path) as file:
                file.write(files[path])
        if stale:
            self._write_ledger(after)

    def _write_ledger(self, contents: Contents) -> None:
        with replacing(self._ledger) as file:
            file.write(contents.model_dump_json(indent=1).encode())

    def _remove(self, path: str) -> None:
        """With the folders that this leaves empty, since Python would import one as a package."""
        (self.folder / path).unlink()
        with suppress(OSError):
            for parent in Path(path).parents[:-1]:
                (self.folder / parent).rmdir()

    def _hash_of(self, path: str) -> str | None:
        """None if the place is free. Only a plain file that lies in the copy has a true hash."""
        place = self.folder.resolve() / path
        try:
            return _hash(place.read_bytes()) if place.resolve() == place else "a link"
        except FileNotFoundError:
            return None
        except OSError:
            return "no file"


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
