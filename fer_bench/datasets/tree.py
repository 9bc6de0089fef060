"""The files under a folder or in an archive, sorted into images, tables and the rest."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from fer_bench.core.errors import InputError
from fer_bench.datasets.archives import Allowance, Scratch, archive_stem, unpack
from fer_bench.datasets.images import is_image
from fer_bench.datasets.listing import Skipped

MAX_FILES = 1_000_000
MAX_ARCHIVE_DEPTH = 3
TABLE_SUFFIXES = (".csv", ".tsv")

_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "ws_ftp.log"}
_REASONS = {
    ".bad": "marked as bad by the data set's authors",
    **dict.fromkeys((".heic", ".heif"), "HEIC images cannot be read; convert them to JPEG or PNG"),
    **dict.fromkeys((".txt", ".info", ".html", ".json", ".md", ".pdf"), "not an image"),
}


@dataclass
class Tree:
    """Names are relative to `root`, in natural order."""

    root: Path
    images: list[PurePosixPath] = field(default_factory=list)
    tables: list[PurePosixPath] = field(default_factory=list)
    archives: list[PurePosixPath] = field(default_factory=list)
    others: list[Skipped] = field(default_factory=list)

    def unused(self) -> list[Skipped]:
        return [
            *self.others,
            *(Skipped(str(name), "a table that is not in use") for name in self.tables),
            *(Skipped(str(name), "an archive beside unpacked images") for name in self.archives),
        ]


def natural_key(name: object) -> tuple[list[str | int], str]:
    """Sorts `s2` before `s10`."""
    pieces = re.split(r"([0-9]{1,18})", str(name).lower())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)], str(name)


def open_tree(path: Path, scratch: Scratch) -> Tree:
    """The tree at `path`. Archives, and folders that hold nothing else, are unpacked under `scratch`."""
    if path.is_dir():
        tree = scan(path)
    elif archive_stem(path) is not None:
        tree = Tree(path.parent, archives=[PurePosixPath(path.name)])
    elif is_image(path):
        raise InputError("this is a single image. Give the folder that holds the data set.")
    else:
        return Tree(path.parent, tables=[PurePosixPath(path.name)])

    allowance = Allowance()
    for depth in range(MAX_ARCHIVE_DEPTH + 1):
        if tree.images or tree.tables or not tree.archives:
            return tree
        if depth < MAX_ARCHIVE_DEPTH:
            folder = scratch.folder / str(depth)
            for name in tree.archives:
                # Side by side, archives are named for what they hold, such as a class or a split.
                place = name.parent / str(archive_stem(tree.root / name)) if len(tree.archives) > 1 else ""
                unpack(tree.root / name, folder / place, allowance)
            passed_over, tree = tree.others, scan(folder)
            tree.others += passed_over
    raise InputError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep. Unpack them yourself.")


def scan(root: Path) -> Tree:
    tree = Tree(root)
    for name in sorted(_walk(root, tree.others), key=natural_key):
        suffix = name.suffix.lower()
        if suffix in TABLE_SUFFIXES:
            tree.tables.append(name)
        elif archive_stem(root / name) is not None:
            tree.archives.append(name)
        elif suffix not in _REASONS and is_image(root / name):
            tree.images.append(name)
        else:
            tree.others.append(Skipped(str(name), _REASONS.get(suffix, "not an image")))
    return tree


def _walk(root: Path, skipped: list[Skipped]) -> list[PurePosixPath]:
    files: list[PurePosixPath] = []
    pending, visited = [PurePosixPath()], {root.resolve()}
    while pending:
        folder = pending.pop()
        with os.scandir(root / folder) as children:
            for child in sorted(children, key=lambda each: each.name):
                name = folder / child.name
                if child.name.startswith(".") or child.name.lower() in _SYSTEM_NAMES:
                    skipped.append(Skipped(str(name), "a system file"))
                elif child.is_file() or not Path(child).exists():
                    files.append(name)
                elif child.is_dir() and (real := Path(child).resolve()) not in visited:
                    visited.add(real)
                    pending.append(name)
                else:
                    skipped.append(Skipped(str(name), "a second link to one folder, or not a plain file"))
        if len(files) > MAX_FILES:
            raise InputError(f"it holds more than the limit of {MAX_FILES:,} files. Give the data set's own folder.")
    return files
