"""Unpacking zip and tar files, within limits and never outside the target folder."""

import lzma
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from shutil import copyfileobj, rmtree
from tempfile import mkdtemp
from typing import IO

from fer_bench.core.errors import InputError, located
from fer_bench.datasets.depth import require_shallow

MAX_BYTES = 20 * 2**30
# AffectNet's small release has five files for each of its 290,000 images.
MAX_FILES = 2_000_000
SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
# Known for archives, so that the user hears what to do with them.
_UNREAD_SUFFIXES = (".rar", ".7z")

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, RuntimeError)
_CLASHES = (FileExistsError, NotADirectoryError, IsADirectoryError)


@dataclass
class Allowance:
    """What is left of the limits, which an archive shares with those inside it."""

    size: int = MAX_BYTES
    files: int = MAX_FILES

    def spend(self, size: int, files: int) -> None:
        self.size, self.files = self.size - size, self.files - files
        if self.size < 0 or self.files < 0:
            raise InputError(
                f"it unpacks to more than the limit of {MAX_BYTES // 2**30} GiB or {MAX_FILES:,} files. "
                "Unpack it yourself and give the folder."
            )


class Scratch:
    """A temporary folder, made on first use and deleted with this object. A pickled copy deletes nothing."""

    @cached_property
    def folder(self) -> Path:
        folder = mkdtemp(prefix="fer_bench_")
        weakref.finalize(self, rmtree, folder, ignore_errors=True)
        return Path(folder)


def archive_stem(path: str) -> str | None:
    """The file's name without its suffix, if it is an archive's."""
    name = PurePosixPath(path).name
    return next((name[: -len(each)] for each in (*SUFFIXES, *_UNREAD_SUFFIXES) if name.lower().endswith(each)), None)


def unpack(archive: Path, folder: Path, allowance: Allowance) -> None:
    if archive.suffix.lower() in _UNREAD_SUFFIXES:
        raise InputError(f"{archive.name} is neither a zip nor a tar archive. Unpack it yourself and give the folder.")
    members = _zip_members if archive.suffix.lower() == ".zip" else _tar_members
    folder.mkdir(parents=True, exist_ok=True)
    with located(archive.name):
        try:
            for name, content in members(archive, allowance):
                target = folder / _inside(name)
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("wb") as file:
                    copyfileobj(content, file)
        except (*_DAMAGE, *_CLASHES) as error:
            reason = str(error).splitlines()[0].rstrip(":")
            raise InputError(f"the archive cannot be read ({reason}). Copy it again, or unpack it yourself.") from None


def _inside(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or PureWindowsPath(name).drive:
        raise InputError(f"the member '{name}' points outside the archive, so the archive is refused.")
    require_shallow(path.parent)
    return path


def _zip_members(archive: Path, allowance: Allowance) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(archive) as opened:
        members = [each for each in opened.infolist() if not each.filename.endswith(("/", "\\"))]
        allowance.spend(sum(each.file_size for each in members), len(members))
        for member in members:
            yield member.filename, opened.open(member)


def _tar_members(archive: Path, allowance: Allowance) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(archive) as opened:
        for member in opened:
            allowance.spend(member.size, 1)
            if not (member.isfile() or member.isdir()):
                raise InputError(f"'{member.name}' is a link or a device. Unpack the archive yourself.")
            if content := opened.extractfile(member):
                yield member.name, content
