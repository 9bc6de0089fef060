"""A user's own table of files."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import cast

from fer_bench.core.errors import InputError, located, some
from fer_bench.datasets import ids, vocabulary
from fer_bench.datasets.listing import Eyes, ListedImage, Listing
from fer_bench.datasets.readers._folder_kinds import folder_splits
from fer_bench.datasets.readers._folders import expression_folders
from fer_bench.datasets.readers._label_lists import against_folders
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._people import named_subjects
from fer_bench.datasets.readers._tables import describing_table, split_of, table_with
from fer_bench.datasets.tables import EYE_COLUMNS, CsvFile
from fer_bench.datasets.tree import Tree, folder_of, natural_key

_NO_EYES = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
# Headers that are too vague to be taken for a column, and too telling to be passed over.
_HINTS = {
    "subject": [word + ending for word in vocabulary.PERSON_WORDS.split() for ending in ("", "id", "name", "no")],
    "split": ["split", "subset", "phase", "fold", "traintest", "istrain", "istest"],
}


def read(tree: Tree, codes: vocabulary.Codes | None = None) -> Listing:
    """Columns path and label; optionally subject, split, and left_eye_x ... right_eye_y."""
    table = table_with(tree, "path")
    listing = Listing([])
    first_rows: dict[Path, int] = {}
    subject_rows: dict[str, int] = {}
    by_ending = _by_ending(tree)
    for line, row in table.rows():
        with located(f"{table.path.name}, row {line}"):
            image = _listed(row, table.path.parent, by_ending, codes)._replace(row=line)
            if (first := first_rows.setdefault(cast(Path, image.source), line)) != line:
                raise InputError(f"'{image.name}' is already in row {first}. Remove one of the rows.")
        listing.images.append(image)
        if image.subject:
            subject_rows.setdefault(image.subject, line)
    listing.images.sort(key=lambda image: natural_key(image.name))
    listing.cropped = False if any(image.eyes for image in listing.images) else None
    with located(table.path.name):
        listing.notes += ids.check_for_missing(subject_rows)
        _check_missing_labels(listing)
    _tell_of_unused_columns(table, listing)
    _tell_of_folders(table, listing)

    unlisted = [name for name in tree.images if tree.root / name not in first_rows]
    listed = {source.resolve() for source in first_rows} if unlisted else set()
    left_out = [str(name) for name in unlisted if (tree.root / name).resolve() not in listed]
    listing.leave_out(left_out, f"not listed in {table.path.name}", tell=True)
    return listing


def _by_ending(tree: Tree) -> dict[str, list[Path]]:
    """The images under their file names, and under their folders' and file names."""
    found = defaultdict(list)
    for name in tree.images:
        for ending in {name.name, f"{name.parent.name}/{name.name}"}:
            found[ending].append(tree.root / name)
    return found


def _file(typed: str, folder: Path, by_ending: Mapping[str, list[Path]]) -> tuple[str, Path]:
    """The image's name and path. Tables that come with a set often leave out the folders above the images."""
    name = PurePosixPath(typed.replace("\\", "/"))
    source = folder / Path(name).expanduser()
    if source.is_file():
        return str(name), source
    found = [path for path in by_ending.get(str(name), []) if path.is_relative_to(folder)]
    names = [path.relative_to(folder).as_posix() for path in found]
    if len(found) == 1:
        return names[0], found[0]
    problem = f"'{typed}' could be any of {some(names)}" if found else f"there is no file '{typed}'"
    raise InputError(
        f"{problem}. Paths start at the manifest's folder. "
        "To read class folders and not this table, set layout: class_folders."
    )


def _listed(row: dict[str, str], folder: Path, by_ending: Mapping[str, list[Path]], codes: str | None) -> ListedImage:
    for column in ("path", "label", "subject"):
        if row.get(column) == "":
            raise InputError(f"the {column} is empty. Fill it in or remove the row.")
    if ids.is_written_for_missing(row["label"]):
        raise InputError(f"the label '{row['label']}' stands for a missing value. Fill it in or remove the row.")
    name, source = _file(row["path"], folder, by_ending)
    label = vocabulary.from_code(row["label"], codes) if codes else row["label"]
    return ListedImage(name, source, label, row.get("subject"), split_of(row), _eyes(row))


def _eyes(row: dict[str, str]) -> Eyes | None:
    cells = [row.get(column, "") for column in EYE_COLUMNS]
    if all(cell.lower() in _NO_EYES for cell in cells):
        return None
    try:
        left_x, left_y, right_x, right_y = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        raise InputError(f"the eye positions are {cells}. Give four numbers or leave all four empty.") from None
    if not 2 <= math.dist((left_x, left_y), (right_x, right_y)) < math.inf:
        raise InputError(f"the eye positions are {cells}. Give two different points, in pixels.")
    # Some tools mean the person's left, which would turn the face upside down.
    return (left_x, left_y, right_x, right_y) if left_x <= right_x else (right_x, right_y, left_x, left_y)


def _check_missing_labels(listing: Listing) -> None:
    """`NA` could be a class among initials, but not among expressions or numbers."""
    labels = {image.label for image in listing.images}
    if "NA" in labels and (vocabulary.are_expressions(labels - {"NA"}) or all(map(str.isdigit, labels - {"NA"}))):
        row = next(image.row for image in listing.images if image.label == "NA")
        raise InputError(f"row {row}: the label 'NA' stands for a missing value. Fill it in or remove the row.")


def _tell_of_unused_columns(table: CsvFile, listing: Listing) -> None:
    unused = table.unused_columns()
    for column, hints in _HINTS.items():
        near = [cell for cell in unused if get_close_matches("".join(vocabulary.words(cell)), hints, cutoff=0.8)]
        if near and not table.has(column):
            listing.doubts.append(
                f"{table.path.name}: the column '{near[0]}' is not used. If it gives the {column}, call it '{column}'."
            )
    if unused and not table.has("subject"):
        listing.notes.append(
            f"{table.path.name} has no subject column, and {some(unused, 8)} went unused. "
            "If one of them tells who is shown, call it 'subject'."
        )


def _class_folders(listing: Listing, folders: set[str]) -> dict[str, str]:
    """The label that each folder stands for, if the folders are classes."""
    labels = {vocabulary.label_key(image.label) for image in listing.images}
    leaves = {folder: folder.rpartition("/")[2] for folder in folders}
    named = {folder: leaf for folder, leaf in leaves.items() if vocabulary.label_key(leaf) in labels}
    expressions = expression_folders(folders)
    if vocabulary.are_expressions(labels):
        named |= expressions
    if named:
        return named
    # Codes, or words of another language, agree if each stands for one folder.
    pairs = Counter((leaves[folder_of(image.name)], image.label) for image in listing.images)
    usual = {leaf: label for (leaf, label), _ in reversed(pairs.most_common())}
    agreeing = sum(pairs[pair] for pair in usual.items())
    are_classes = len(usual) == len(labels) and (bool(expressions) or agreeing > 0.75 * len(listing.images))
    return {folder: usual[leaf] for folder, leaf in leaves.items()} if are_classes else {}


def _tell_of_folders(table: CsvFile, listing: Listing) -> None:
    """The table decides, but the user hears where the paths say more, or otherwise."""
    names = [image.name for image in listing.images]
    folders = set(map(folder_of, names))
    if disagreement := against_folders(listing, _class_folders(listing, folders), table.path.name):
        listing.notes.append(f"{disagreement} The table is used; for the folders, set layout: class_folders.")
    if not table.has("subject") and 2 * len(named_subjects(names)) > len(names):
        listing.notes.append(
            f"The file names seem to tell who is shown, but {table.path.name} has no subject column. "
            "Add one, or a person can be on both sides of a split."
        )
    splits = folder_splits(folders)
    if len(set(splits.values()) - {None}) < 2:
        return
    if not table.has("split"):
        listing.notes.append(f"The train and test folders are pooled, as {table.path.name} has no split column.")
    elif moved := [each.place for each in listing.images if splits[folder_of(each.name)] not in (None, each.split)]:
        listing.notes.append(f"The split in {table.path.name} is used, though the folders differ for {some(moved)}.")


def owns(tree: Tree) -> bool:
    table = describing_table(tree)
    return table is not None and not table.has("pixels")


LAYOUT = Layout("manifest", read, owns)
