"""Finding the tables that describe a set, and the files that they name."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fer_bench.core.errors import InputError, some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.columns import Columns
from fer_bench.datasets.files.tables import CsvFile, first_rows, open_table
from fer_bench.datasets.files.tree import Tree, basename, folder_of, scan, stem_of
from fer_bench.datasets.matching import ImageIndex
from fer_bench.datasets.readers._folder_kinds import folder_splits

# A path that starts at a root, a drive or a host.
_FROM_ELSEWHERE = re.compile(r"/|\w+:/")


def describing_tables(tree: Tree, columns: Columns | None = None) -> dict[str, CsvFile]:
    """By name: the one table that lists the set's images or holds their pixels, or one for each split."""
    names = [*tree.tables, *(tree.documents(".txt") if columns else [])]
    named = [name for name in tree.tables if stem_of(name).lower() in ("manifest", "fer2013")]
    if len(named or names) == 1 and (named or not tree.images):
        return {name: open_table(tree.path(name), columns=columns) for name in named or names}
    tables = {}
    for name in named or (names if columns else tree.readable_tables):
        with suppress(InputError, OSError):
            tables[name] = open_table(tree.path(name), columns=columns)
    splits = set(map(split_in_path, tables))
    for name in tree.tables if splits - {None} else []:
        if split_in_path(name) not in {None, *splits} and not first_rows(tree.root / name):
            raise InputError(f"{name} is empty or not UTF-8, so its split would be lost. Save it as 'CSV UTF-8'.")
    if len(tables) > 1 and (None in splits or len(splits) < len(tables)):
        raise InputError(
            f"several tables could describe the set ({some(tables, 5)}). Give the path of the one to use, "
            "join them into a manifest.csv with a split column, or set layout: class_folders to use none."
        )
    return tables


def split_in_path(name: str) -> str | None:
    """As in `train_labels.csv` or `train/metadata.csv`."""
    return next(filter(None, map(vocabulary.split_within, [stem_of(name), *reversed(name.split("/")[:-1])])), None)


def has_manifest(tree: Tree, besides: Collection[str] = ()) -> bool:
    """Whether the user listed the images in a table of their own, which outranks the files of a known set."""
    return any(table.has("path") and name not in besides for name, table in tree.readable_tables.items())


class ImageFinder:
    """The files that the paths in one table mean."""

    def __init__(self, tree: Tree, table: str) -> None:
        self._tree, self._table, self._folder = tree, table, tree.path(table).parent

    @cached_property
    def _index(self) -> ImageIndex:
        """The images under the table's folder, or else in the folders of its split, or else all."""
        names = self._tree.images or scan(self._tree.root).images
        names = [name for name in names if name.startswith(f"{folder_of(self._table)}/")] or names
        splits, own = folder_splits(set(map(folder_of, names))), split_in_path(self._table)
        return ImageIndex([name for name in names if own and splits[folder_of(name)] == own] or names)

    def find(self, typed: str) -> Path:
        path = re.sub("^~/", lambda _: f"{Path.home()}/", typed.replace("\\", "/"))
        if (source := self._folder / path).is_file():
            return source
        # Where the folder is there, the file is missing, and one of its name in another folder is another image.
        is_missing = folder_of(path) and source.parent.is_dir()
        found = [] if is_missing else [name for name in self._index.closest(path) if _may_be(path, name)]
        if len(found) == 1:
            return self._tree.root / found[0]
        problem = f"'{typed}' could be any of {some(found)}" if found else f"there is no file '{typed}'"
        raise InputError(
            f"{problem}. Paths start at the table's folder. If the images lie outside it, give the folder that holds "
            "both. To read class folders and not this table, set layout: class_folders."
        )


def _may_be(path: str, name: str) -> bool:
    """One must end with the other, but for a missing suffix. Of another machine's path, the file's name will do."""
    path = basename(path) if _FROM_ELSEWHERE.match(path) else path.removeprefix("./")
    return any(f"/{each}".endswith(f"/{path}") or path.endswith(f"/{each}") for each in (name, name.rpartition(".")[0]))
