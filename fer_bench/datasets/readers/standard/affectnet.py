"""AffectNet: the full release with its two tables, the small one with an array for each label, or either sorted."""

from collections import Counter
from pathlib import Path

import numpy as np

from fer_bench.core.errors import InputError, located
from fer_bench.datasets import vocabulary
from fer_bench.datasets.columns import Columns
from fer_bench.datasets.files.tables import first_rows, open_table
from fer_bench.datasets.files.tree import Tree, basename, folder_of, stem_of
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._cells import box_of
from fer_bench.datasets.readers._folder_kinds import folder_splits
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._framing import drop_stale_boxes
from fer_bench.datasets.readers._label_lists import Annotation, annotated
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, without_contempt
from fer_bench.datasets.readers._tables import has_manifest

CITATION = (
    "Mollahosseini, Hasani and Mahoor (2019), AffectNet: A Database for Facial Expression, Valence, "
    "and Arousal Computing in the Wild"
)
# None, uncertain and no face.
_NO_EXPRESSION = ("8", "9", "10")
# The full release names its files by a hash.
_HASHED = Naming(r"/[0-9a-f]{56}\.[^/]+$")
_ARRAY_SUFFIX = "_exp.npy"
_TABLE_NAMES = ("training", "validation")
_PATH_COLUMN = "subdirectory_filepath"
# Some copies of validation.csv have no header.
_PLACES: Columns = {"path": 1, "left": 2, "top": 3, "width": 4, "height": 5, "label": 7}
_NO_LABEL = "marked as no expression, uncertain or not a face"


def read(tree: Tree, contempt: bool = True, codes: vocabulary.Codes = "affectnet") -> Listing:
    """`training.csv` and `validation.csv`, `train_set/annotations/0_exp.npy`, or class folders. Tests on validation."""
    tree.set_aside(lambda name: "automatically_annotated" in name.lower(), "labelled by a model, not by people")
    if tree.documents(_ARRAY_SUFFIX):
        listing = _from_arrays(tree, codes)
    elif tables := _tables(tree):
        listing = _from_tables(tree, tables, codes)
        drop_stale_boxes(listing)
    else:
        listing = _from_folders(tree, codes)
    splits = {image.split for image in listing.images}
    if "validation" in splits and "test" not in splits:
        listing.images = [
            each._replace(split="test") if each.split == "validation" else each for each in listing.images
        ]
        listing.notes.append("AffectNet's makers keep their test set, so validation is tested on, as in papers.")
    return listing if contempt else without_contempt(listing)


def _label(code: str, codes: vocabulary.Codes) -> str | None:
    return None if code.removesuffix(".0") in _NO_EXPRESSION else vocabulary.from_code(code, codes)


def _from_arrays(tree: Tree, codes: vocabulary.Codes) -> Listing:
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
            number = basename(name)[: -len(_ARRAY_SUFFIX)]
            annotations[split, number] = Annotation(_label(code, codes), split)
    # Valence, arousal and landmarks have arrays too, which would make a million skipped files.
    tree.used.update(tree.documents(".npy"))
    listing = annotated(tree, annotations, lambda name: (splits[folder_of(name)], stem_of(name)), _NO_LABEL)
    listing.cropped = True
    return listing


def _from_folders(tree: Tree, codes: vocabulary.Codes) -> Listing:
    folders = tree.image_folders()
    leaves = {basename(folder) for folder in folders}
    splits = folder_splits(folders)
    # The full release's shards are numbered too, but from 1, and lie in no split.
    are_codes = leaves <= set(map(str, range(11))) and ("0" in leaves or all(splits.values()))
    if len(leaves) < 2 or (all(map(str.isdigit, leaves)) and not are_codes):
        raise InputError(
            "AffectNet's labels are missing. Give the folder that holds both its images and its tables or "
            "annotations. If the folders are classes, set layout: class_folders."
        )
    tree.set_aside(lambda name: basename(folder_of(name)) in _NO_EXPRESSION, _NO_LABEL)
    listing = tree.unlabelled(lambda name: splits[folder_of(name)])
    label_by_folder(tree, listing, codes)
    return listing


def _from_tables(tree: Tree, tables: dict[str, str], codes: vocabulary.Codes) -> Listing:
    for name in tree.tables:
        if stem_of(name).lower() in _TABLE_NAMES and name not in tables:
            raise InputError(f"{name} lacks AffectNet's columns subDirectory_filePath and expression. Copy it again.")
    annotations: dict[str, Annotation] = {}
    for name, split in tables.items():
        tree.used.add(name)
        has_header = any(_PATH_COLUMN in map(str.lower, cells) for cells in first_rows(tree.root / name))
        table = open_table(tree.root / name, columns={"path": _PATH_COLUMN} if has_header else _PLACES)
        for line, row in table.rows():
            with located(f"{name}, row {line}"):
                annotation = Annotation(label := _label(row["label"], codes), split, box_of(row) if label else None)
            annotations[_shard_and_stem(row["path"].replace("\\", "/"))] = annotation

    # Sorting into class folders loses the shard, but the makers' file names are unique without it.
    counts = Counter(map(stem_of, annotations))
    by_stem = {stem_of(key): key for key in annotations if counts[stem_of(key)] == 1}
    return annotated(tree, annotations, lambda name: by_stem.get(stem_of(name)) or _shard_and_stem(name), _NO_LABEL)


def _shard_and_stem(path: str) -> str:
    return f"{basename(folder_of(path))}/{stem_of(path)}"


def _tables(tree: Tree) -> dict[str, str]:
    """The split of each of the set's tables. Those with the makers' names outrank users' extracts."""
    splits = {name: vocabulary.split_within(stem_of(name)) for name in tree.tables}
    found = {name: split for name, split in splits.items() if split and _has_columns(tree.root / name)}
    official = {name: split for name, split in found.items() if stem_of(name).lower() in _TABLE_NAMES}
    return {name: split for name, split in found.items() if name in official or split not in official.values()}


def _has_columns(path: Path) -> bool:
    return any(
        _PATH_COLUMN in map(str.lower, cells) or (len(cells) > 6 and cells[5].count(";") > 100)
        for cells in first_rows(path)
    )


def recognises(tree: Tree) -> bool:
    is_named = tree.has_folder(r"affect[ _-]?net|manually_annotated") or _HASHED.is_common(tree)
    return bool(is_named or tree.documents(_ARRAY_SUFFIX) or _tables(tree)) and not has_manifest(tree)


LAYOUT = Layout("affectnet", read, recognises, "affectnet", CITATION)
