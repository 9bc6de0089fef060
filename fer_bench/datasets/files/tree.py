"""The files under a folder or in an archive, sorted into images, tables and the rest."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TypeVar

from fer_bench.core.errors import InputError
from fer_bench.core.own_files import is_our_file, is_our_folder, is_our_table
from fer_bench.core.progress import step
from fer_bench.datasets.depth import require_shallow
from fer_bench.datasets.files.archives import MAX_FILES, Allowance, Scratch, archive_stem, unpack
from fer_bench.datasets.files.images import is_image
from fer_bench.datasets.files.tables import CsvFile, open_table
from fer_bench.datasets.listing import ListedImage, Listing, Skipped

MAX_ARCHIVE_DEPTH = 3
TABLE_SUFFIXES = (".csv", ".tsv")

_Item = TypeVar("_Item")
_SYSTEM_FILE = "a system file"
_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "ws_ftp.log"}
_REASONS = {
    ".bad": "marked as bad by the data set's authors",
    **dict.fromkeys((".txt", ".info", ".html", ".json", ".md", ".pdf", ".npy"), "not an image"),
}


@dataclass
class Tree:
    """Names are relative to `root`, in natural order."""

    root: Path
    images: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    archives: list[str] = field(default_factory=list)
    others: list[Skipped] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    # Where the other files are that lay beside archives, and so are not under `root`.
    outside: dict[str, Path] = field(default_factory=dict)
    # The layout whose reader has the tree, and the tables and other files that it has read.
    read_as: str = ""
    used: set[str] = field(default_factory=set)

    def path(self, name: str) -> Path:
        return self.outside.get(name) or self.root / name

    def sample(self) -> list[str]:
        """Enough of the images' names to recognise a layout by."""
        return even_sample(self.images)

    def image_folders(self) -> set[str]:
        return set(map(folder_of, self.images))

    def has_folder(self, pattern: str) -> bool:
        """Whether the root, or a folder above each of the images, has a name that starts with `pattern`."""
        start = re.compile(f"/(?:{pattern})[^/]*/", re.IGNORECASE)
        top = self.root.resolve().name
        return bool(self.images) and all(start.search(f"/{top}/{name}") for name in self.sample())

    def folders_without_images(self) -> set[str]:
        return set(self.folders) - folders_above(self.images)

    def documents(self, endings: str | tuple[str, ...]) -> list[str]:
        """The files with such an ending that are not images, tables, archives or the system's own."""
        return [name for name, reason in self.others if reason != _SYSTEM_FILE and name.lower().endswith(endings)]

    @cached_property
    def readable_tables(self) -> dict[str, CsvFile]:
        """The tables whose header has a label column, and a path or pixels column."""
        found = {}
        for name in self.tables:
            with suppress(InputError, OSError):
                found[name] = open_table(self.root / name)
        return found

    def set_aside(self, unwanted: Callable[[str], object], reason: str) -> None:
        """Skip the `unwanted` images, so that the reader never sees them."""
        taken = set(filter(unwanted, self.images))
        self.images = [name for name in self.images if name not in taken]
        self.others += [Skipped(name, reason) for name in taken]

    def unlabelled(self, split_of: Callable[[str], str | None] = lambda name: None) -> Listing:
        return Listing([ListedImage(name, self.root / name, "", split=split_of(name)) for name in self.images])

    def unused(self) -> list[Skipped]:
        files = [
            *self.others,
            *(Skipped(name, "a table that is not in use") for name in self.tables),
            *(Skipped(name, "an archive beside unpacked images") for name in self.archives),
        ]
        return [file for file in files if file.path not in self.used]


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def basename(name: str) -> str:
    return name.rpartition("/")[2]


def stem_of(name: str) -> str:
    return basename(name).rpartition(".")[0] or basename(name)


def folders_above(names: Iterable[str]) -> set[str]:
    """Every folder that holds one of the files, at any depth."""
    found: set[str] = set()
    for folder in set(map(folder_of, names)):
        while folder and folder not in found:
            found.add(folder)
            folder = folder_of(folder)
    return found


def even_sample(items: Sequence[_Item], count: int = 2000) -> list[_Item]:
    """At most `count` of the items, from first to last."""
    return [items[position * len(items) // count] for position in range(count)] if len(items) > count else list(items)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `s2` before `s10`."""
    pieces = re.split(r"([0-9]{1,18})", name.lower())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)], name


@step("Listing the files")
def open_tree(path: Path, scratch: Scratch) -> Tree:
    """The tree at `path`. Archives, and folders that hold nothing else, are unpacked under `scratch`."""
    if path.is_dir():
        tree = scan(path)
    elif archive_stem(path.name) is not None:
        tree = Tree(path.parent, archives=[path.name])
    elif is_image(path):
        raise InputError("this is a single image. Give the folder that holds the data set.")
    else:
        return Tree(path.parent, tables=[path.name])

    allowance = Allowance()
    for depth in range(MAX_ARCHIVE_DEPTH + 1):
        if tree.images or tree.tables or not tree.archives:
            return tree
        if depth < MAX_ARCHIVE_DEPTH:
            folder = scratch.folder / str(depth)
            for name in tree.archives:
                # Side by side, archives are named for what they hold, such as a class or a split.
                place = Path(folder_of(name), str(archive_stem(name))) if len(tree.archives) > 1 else ""
                unpack(tree.root / name, folder / place, allowance)
            packed, tree = tree, scan(folder)
            tree.others += packed.others
            tree.outside = {name: packed.path(name) for name, _ in packed.others}
    raise InputError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep. Unpack them yourself.")


def scan(root: Path) -> Tree:
    tree = Tree(root)
    for name in sorted(_walk(tree), key=natural_key):
        suffix = PurePosixPath(name).suffix.lower()
        if suffix in TABLE_SUFFIXES and stem_of(name).lower() != "manifest" and is_our_table(root / name):
            tree.others.append(Skipped(name, "printed by fer-bench; to use it, name it manifest.csv"))
        elif suffix in TABLE_SUFFIXES:
            tree.tables.append(name)
        elif archive_stem(name) is not None:
            tree.archives.append(name)
        elif suffix not in _REASONS and is_image(root / name):
            tree.images.append(name)
        else:
            tree.others.append(Skipped(name, _REASONS.get(suffix, "not an image")))
    return tree


def _walk(tree: Tree) -> list[str]:
    """The files. Folders, and what is neither, are recorded on the tree. What we wrote is left out without a trace."""
    root, skipped = tree.root.resolve(), tree.others
    files: list[str] = []
    ours: list[str] = []
    # A link to a folder above the root leads back to it, by way of everything else that is there.
    pending, visited = [PurePosixPath()], {root, *root.parents}
    while pending:
        require_shallow(folder := pending.pop())
        with os.scandir(root / folder) as children:
            for child in sorted(children, key=lambda each: each.name):
                name, path = str(folder / child.name), Path(child)
                # A broken link is listed, so that it is reported as an image that cannot be read.
                is_file = (path.is_file() or not path.exists()) if child.is_symlink() else child.is_file()
                if is_file and is_our_file(path):
                    ours.append(name)
                elif child.name.startswith(".") or child.name.lower() in _SYSTEM_NAMES:
                    skipped.append(Skipped(name, _SYSTEM_FILE))
                elif is_file:
                    files.append(name)
                elif not child.is_dir() or (real := path.resolve()) in visited:
                    skipped.append(Skipped(name, "a second link to one folder, or not a plain file"))
                elif is_our_folder(path):
                    ours.append(name)
                else:
                    visited.add(real)
                    pending.append(folder / child.name)
                    tree.folders.append(name)
        if len(files) + len(tree.folders) > MAX_FILES:
            raise InputError(f"it holds more than the limit of {MAX_FILES:,} files. Give the data set's own folder.")
    if ours:
        only_ours = folders_above(ours) - folders_above(files)
        tree.folders = [each for each in tree.folders if each not in only_ours]
    return files
