"""What the layouts that one CSV file describes share."""

from collections.abc import Collection, Iterator

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, located, some, unknown
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import SPLITS, ListedImage
from fer_bench.datasets.tables import CsvFile, open_table
from fer_bench.datasets.tree import Tree

_SIDE = 48


def describing_table(tree: Tree) -> CsvFile | None:
    """The one table that lists the set's images or holds their pixels."""
    named = [name for name in tree.tables if name.stem.lower() in ("manifest", "fer2013")]
    candidates = named or tree.tables
    if len(candidates) == 1 and (named or not tree.images):
        return open_table(tree.root / candidates[0])
    readable = [name for name in candidates if name in tree.readable_tables]
    if len(readable) > 1:
        names = some(set(map(str, readable)), 5)
        raise InputError(
            f"several tables could describe the set ({names}). Give the path of the one to use, "
            "join them into a manifest.csv with a split column, or set layout: class_folders to use none."
        )
    return tree.readable_tables[readable[0]] if readable else None


def table_with(tree: Tree, column: str) -> CsvFile:
    """The table that describes the set, which is marked as used."""
    table = describing_table(tree) or (open_table(tree.root / tree.tables[0]) if len(tree.tables) == 1 else None)
    if table is None:
        raise InputError("it holds no CSV file with the columns that this layout needs.")
    if not table.has(column):
        raise InputError(f"{table.path.name} has no column '{column}', which this layout needs.")
    tree.used.add(table.path.relative_to(tree.root).as_posix())
    return table


def has_manifest(tree: Tree, besides: Collection[str] = ()) -> bool:
    """Whether the user listed the images in a table of their own, which outranks the files of a known set."""
    return any(table.has("path") and str(name) not in besides for name, table in tree.readable_tables.items())


def pixel_rows(table: CsvFile, codes: str) -> Iterator[ListedImage]:
    for line, row in table.rows():
        with located(f"{table.path.name}, row {line}"):
            label = vocabulary.expression(row["label"]) or vocabulary.from_code(row["label"], codes)
            image = ListedImage(f"row {line}", _pixels(row["pixels"]), label, split=split_of(row))
        yield image


def split_of(row: dict[str, str]) -> str | None:
    if "split" not in row:
        return None
    if not row["split"]:
        raise InputError(f"the split is empty. Fill in one of {', '.join(SPLITS)}, or remove the row.")
    if (split := vocabulary.split(row["split"])) is None:
        raise unknown("split", row["split"], SPLITS)
    return split


def _pixels(text: str) -> Array:
    try:
        values = np.fromstring(text, sep=" ", dtype=np.int64)
    except ValueError:
        values = None
    if values is None or ((values < 0) | (values > 255)).any():
        raise InputError("pixels must be whole numbers from 0 to 255, with spaces between. Correct or remove the row.")
    if len(values) != _SIDE**2:
        raise InputError(
            f"it has {len(values):,} pixels, not {_SIDE**2:,} ({_SIDE} x {_SIDE}). Correct or remove the row."
        )
    return values.astype(np.uint8).reshape(_SIDE, _SIDE)
