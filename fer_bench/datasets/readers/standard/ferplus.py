"""FER+: ten people's votes on each image of FER2013."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fer_bench.core.errors import InputError, located
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tables import first_rows, open_table, plain_rows
from fer_bench.datasets.files.tree import Tree, basename, folder_of
from fer_bench.datasets.listing import ListedImage, Listing, Skipped
from fer_bench.datasets.readers._cells import pixels_of, split_of
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._label_lists import Annotation, annotated
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming
from fer_bench.datasets.readers._tables import has_manifest

CITATION = (
    "Barsoum, Zhang, Canton Ferrer and Zhang (2016), Training Deep Networks for Facial Expression Recognition "
    "with Crowd-Sourced Label Distribution"
)
NAMING = Naming(r"/fer(?P<number>\d{7})\.[^/]+$")
# The last two columns of votes are "unknown" and "not a face".
_VOTED_FOR = (*vocabulary.CODES["ferplus"], None, None)
_VOTE_COLUMNS = (*vocabulary.CODES["ferplus"], "unknown", "nf")
_FIRST_NUMBERS = {"test": 32220, "validation": 28638, "train": 0}
_NO_LABEL = "no expression has a majority of the votes"


def read(tree: Tree, codes: vocabulary.Codes | None = None) -> Listing:
    """`fer2013new.csv` beside `fer2013.csv`, or `FER2013Train/label.csv` and its images. Labels are by majority."""
    full_table = next((name for name in tree.tables if _is_full_table(tree.root / name)), None)
    if any(map(NAMING.find, tree.images)):
        listing = _from_images(tree, full_table, codes)
    elif full_table:
        listing = _from_pixels(tree, full_table)
    else:
        raise InputError("it holds neither fer2013new.csv nor images named as fer0000000.png.")
    listing.cropped = True
    return listing


def _majority(cells: Sequence[str]) -> str | None:
    """The makers' rule: lone votes are dropped, and the winner needs more than half of the rest."""
    if len(cells) != len(_VOTED_FOR) or not all(re.fullmatch(r"[0-9]{1,9}(\.0)?", cell) for cell in cells):
        raise InputError(f"it must have {len(_VOTED_FOR)} counts of votes. Correct or remove the row.")
    votes = [count if count > 1 else 0 for count in map(float, cells)]
    return _VOTED_FOR[votes.index(max(votes))] if 2 * max(votes) > sum(votes) else None


def _full_rows(tree: Tree, name: str) -> Iterator[tuple[str, Annotation]]:
    """The file name and annotation in each row of `fer2013new.csv`."""
    tree.used.add(name)
    header: list[str] = []
    for line, cells in plain_rows(tree.root / name):
        if _is_header(cells):
            header = [cell.lower() for cell in cells]
        elif header:
            row = dict(zip(header, cells, strict=False))
            with located(f"{name}, row {line}"):
                label = _majority([row.get(column, "") for column in _VOTE_COLUMNS])
                split = split_of({"split": row.get("usage", "")})
            yield row.get("image name", ""), Annotation(label, split)


def _folder_rows(tree: Tree, name: str) -> Iterator[tuple[str, Annotation]]:
    """The same for a `label.csv`, which has no header, and in some versions a face box before the votes."""
    tree.used.add(name)
    for line, (file_name, *cells) in plain_rows(tree.root / name):
        if NAMING.find(file_name):
            box_end = next((position for position, cell in enumerate(cells, 1) if cell.endswith(")")), 0)
            with located(f"{name}, row {line}"):
                label = _majority(cells[box_end:])
            yield file_name, Annotation(label, None)


def _from_pixels(tree: Tree, full_table: str) -> Listing:
    beside = tree.root / folder_of(full_table) / "fer2013.csv"
    tables = [table for table in tree.readable_tables.values() if table.has("pixels")]
    if not beside.exists() and len(tables) != 1:
        raise InputError(f"{full_table} holds votes but no images. Put FER2013's fer2013.csv beside it.")
    table = open_table(beside) if beside.exists() else tables[0]
    tree.used.add(table.path.relative_to(tree.root).as_posix())
    images, rows = [], list(_full_rows(tree, full_table))
    for line, row in table.rows():
        with located(f"{table.path.name}, row {line}"):
            images.append(ListedImage(f"row {line}", pixels_of(row), "", split=split_of(row)))
    pairing = f"{full_table} follows {table.path.name} row by row"
    if len(images) != len(rows):
        raise InputError(f"{pairing}, but they have {len(rows):,} and {len(images):,} rows. Use both unedited.")

    listing = Listing([], notes=["The labels are FER+'s. For FER2013's own, set layout: fer2013_csv."])
    for image, (file_name, (label, split, _)) in zip(images, rows, strict=True):
        if image.split not in (None, split):
            raise InputError(f"{pairing}, but their Usage differs at {image.name}. Use both unedited.")
        if file_name and label:
            listing.images.append(image._replace(label=label, split=split))
        else:
            listing.skipped.append(Skipped(image.name, _NO_LABEL if file_name else "left out by FER+'s makers"))
    listing.leave_out(tree.images, f"not listed in {table.path.name}")
    return listing


def _from_images(tree: Tree, full_table: str | None, codes: vocabulary.Codes | None) -> Listing:
    tables = [full_table] if full_table else [name for name in tree.tables if _is_folder_table(tree.root / name)]
    annotations = {
        number: Annotation(annotation.label, annotation.split or _split(file_name))
        for table in tables
        for file_name, annotation in (_full_rows if full_table else _folder_rows)(tree, table)
        if (number := NAMING.part(file_name, "number"))
    }
    if annotations:
        return annotated(tree, annotations, lambda name: NAMING.part(name, "number"), _NO_LABEL)
    if all(vocabulary.split_within(basename(folder)) for folder in tree.image_folders()):
        raise InputError("FER+'s labels are missing. Add fer2013new.csv, or each folder's label.csv.")
    listing = NAMING.listing(tree)
    label_by_folder(tree, listing, codes)
    listing.skip(lambda image: image.label.lower() in ("unknown", "nf"), _NO_LABEL, with_note=True)
    listing.images = [each._replace(split=_split(each.name)) for each in listing.images]
    return listing


def _split(name: str) -> str:
    return next(split for split, first in _FIRST_NUMBERS.items() if int(NAMING.part(name, "number")) >= first)


def _is_header(cells: list[str]) -> bool:
    return {"image name", "nf"} <= set(map(str.lower, cells))


def _is_full_table(path: Path) -> bool:
    return any(map(_is_header, first_rows(path)))


def _is_folder_table(path: Path) -> bool:
    return any(NAMING.find(cells[0]) and len(cells) > len(_VOTED_FOR) for cells in first_rows(path))


def recognises(tree: Tree) -> bool:
    if has_manifest(tree):
        return False
    # Beside FER2013's JPEG files the votes are of no use, as those have lost the order of the rows.
    has_pixels = not tree.images or any(table.has("pixels") for table in tree.readable_tables.values())
    return NAMING.is_common(tree) or (has_pixels and any(_is_full_table(tree.root / name) for name in tree.tables))


LAYOUT = Layout("ferplus", read, recognises, "fer2013", CITATION)
