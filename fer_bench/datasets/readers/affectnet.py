"""AffectNet: the full release with its two tables, and the small one with an array for each label."""

from collections import Counter
from pathlib import Path

import numpy as np

from fer_bench.core.errors import InputError, located
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folder_kinds import folder_splits
from fer_bench.datasets.readers._label_lists import Annotation, annotated
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import without_contempt
from fer_bench.datasets.readers._tables import has_manifest
from fer_bench.datasets.tables import first_rows, plain_rows
from fer_bench.datasets.tree import Tree, folder_of, stem_of

CITATION = (
    "Mollahosseini, Hasani and Mahoor (2019), AffectNet: A Database for Facial Expression, Valence, "
    "and Arousal Computing in the Wild"
)
# The makers keep their test set, so papers report on the validation set.
_REPORTED_AS = {"train": "train", "validation": "test", "test": "test"}
# None, uncertain and no face.
_NO_EXPRESSION = ("8", "9", "10")
_ARRAY_SUFFIX = "_exp.npy"
_PATH_COLUMN, _LABEL_COLUMN = "subdirectory_filepath", "expression"
# Some copies of validation.csv have no header.
_COLUMNS = [_PATH_COLUMN, "x", "y", "width", "height", "landmarks", _LABEL_COLUMN, "valence", "arousal"]
_NO_LABEL = "marked as no expression, uncertain or not a face"


def read(tree: Tree, contempt: bool = True) -> Listing:
    """`training.csv` and `validation.csv`, or `train_set/annotations/0_exp.npy`. Validation is the test set."""
    automatic = tree.set_aside(lambda name: "automatically_annotated" in name.lower())
    listing = _from_arrays(tree) if tree.documents(_ARRAY_SUFFIX) else _from_tables(tree)
    listing.leave_out(automatic, "labelled by a model, not by people")
    if any(image.split == "test" for image in listing.images):
        listing.notes.append("AffectNet's validation set is the test set, as in papers.")
    return listing if contempt else without_contempt(listing)


def _label(code: str) -> str | None:
    return None if code.removesuffix(".0") in _NO_EXPRESSION else vocabulary.from_code(code, "affectnet")


def _from_arrays(tree: Tree) -> Listing:
    names = tree.documents(_ARRAY_SUFFIX)
    splits = folder_splits(tree.image_folders() | set(map(folder_of, names)))
    annotations = {}
    for name in names:
        split = splits[folder_of(name)]
        with located(name):
            try:
                code = str(np.load(tree.path(name)).item())
            except (OSError, ValueError, EOFError):
                raise InputError("it does not hold one expression code. Unpack it again.") from None
            number = name.rpartition("/")[2][: -len(_ARRAY_SUFFIX)]
            annotations[split, number] = Annotation(_label(code), _REPORTED_AS.get(split or ""))
    # Valence, arousal and landmarks have arrays too, which would make a million skipped files.
    tree.used.update(tree.documents(".npy"))
    listing = annotated(tree, annotations, lambda name: (splits[folder_of(name)], stem_of(name)), _NO_LABEL)
    listing.cropped = True
    return listing


def _from_tables(tree: Tree) -> Listing:
    tables = _tables(tree)
    if not tables:
        raise InputError("AffectNet's labels are missing. Give the folder that holds both its tables and its images.")
    annotations: dict[str, Annotation] = {}
    for name, split in tables.items():
        tree.used.add(name)
        columns = _COLUMNS
        for line, cells in plain_rows(tree.root / name):
            if _PATH_COLUMN in (header := [cell.lower() for cell in cells]):
                columns = header
            elif "." in (path := (row := dict(zip(columns, cells, strict=False))).get(_PATH_COLUMN, "")):
                with located(f"{name}, row {line}"):
                    annotation = Annotation(_label(row.get(_LABEL_COLUMN, "")), split)
                annotations[_shard_and_stem(path.replace("\\", "/"))] = annotation

    # Sorting into class folders loses the shard, but the makers' file names are unique without it.
    counts = Counter(map(stem_of, annotations))
    by_stem = {stem_of(key): key for key in annotations if counts[stem_of(key)] == 1}
    return annotated(tree, annotations, lambda name: by_stem.get(stem_of(name)) or _shard_and_stem(name), _NO_LABEL)


def _shard_and_stem(path: str) -> str:
    return f"{folder_of(path).rpartition('/')[2]}/{stem_of(path)}"


def _tables(tree: Tree) -> dict[str, str]:
    """The split of each of the set's tables. Those with the makers' names outrank users' extracts."""
    splits = {str(name): vocabulary.split_within(name.stem) for name in tree.tables}
    found = {name: _REPORTED_AS[split] for name, split in splits.items() if split and _has_columns(tree.root / name)}
    official = {name: split for name, split in found.items() if stem_of(name).lower() in ("training", "validation")}
    return {name: split for name, split in found.items() if name in official or split not in official.values()}


def _has_columns(path: Path) -> bool:
    return any(
        _PATH_COLUMN in map(str.lower, cells) or (len(cells) == len(_COLUMNS) and cells[5].count(";") > 100)
        for cells in first_rows(path)
    )


def owns(tree: Tree) -> bool:
    return bool(tree.documents(_ARRAY_SUFFIX) or _tables(tree)) and not has_manifest(tree)


LAYOUT = Layout("affectnet", read, owns, "affectnet", CITATION)
