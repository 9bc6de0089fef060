"""The basic expressions of the Real-world Affective Faces Database (RAF-DB)."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fer_bench.core.errors import InputError, located
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tables import table_of_images
from fer_bench.datasets.files.tree import Tree, basename
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._label_lists import Annotation, against_folders, annotated
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming
from fer_bench.datasets.readers._tables import has_manifest

CITATION = (
    "Li, Deng and Du (2017), Reliable Crowdsourcing and Deep Locality-Preserving Learning "
    "for Expression Recognition in the Wild"
)
NAMING = Naming(r"/(?P<split>train|test)_(?P<number>\d+)(?P<aligned>_aligned)?\.[^/]+$")
_ALIGNED = Naming(r"/(?:train|test)_\d+_aligned\.[^/]+$")
# "patition" is the makers' spelling.
_LABEL_FILE = re.compile(r"(^|/)(list_par?tition_label|(train|test)_labels?)\.(txt|csv)$", re.IGNORECASE)
# The download's other half has the same file names, with 11 codes of its own.
_COMPOUND = re.compile(r"(^|/)compound/", re.IGNORECASE)
# Such a file has five landmarks, and then a line for each of these, with a code from 0.
_ATTRIBUTE_FILE = re.compile(r"(train|test)_(\d+)_manu_attri\.txt", re.IGNORECASE)
_ATTRIBUTES = {
    "sex": ("male", "female", ""),
    "race": ("Caucasian", "African-American", "Asian"),
    "age": ("0-3", "4-19", "20-39", "40-69", "70+"),
}


def read(tree: Tree, original: bool = False, codes: vocabulary.Codes = "rafdb") -> Listing:
    """`train_00001_aligned.jpg`, with the label list or in class folders. `original` takes the whole photos."""
    if tree.root.name.lower() == "compound" or (tree.images and all(map(_COMPOUND.search, tree.images))):
        raise InputError("these are RAF-DB's compound expressions. Give the folder basic, or list them in a manifest.")
    tree.set_aside(_COMPOUND.search, "a compound expression")
    forms = {bool(match["aligned"]) for name in tree.images if (match := NAMING.find(name))}
    if original and False not in forms:
        raise InputError("original is true, but only aligned images are here. Unpack Image/original.zip.")
    aligned = True in forms and not original
    reason = f"the {'aligned' if aligned else 'original'} images are used"
    tree.set_aside(lambda name: NAMING.find(name) and bool(_ALIGNED.find(name)) != aligned, reason)

    if annotations := _annotations(tree, codes):
        listing = annotated(tree, annotations, _key, no_label="")
        if disagreement := against_folders(listing, _numbered_classes(tree, codes), "The set's label files"):
            listing.doubts.append(f"{disagreement} For the folders, set layout: class_folders and codes: rafdb.")
    else:
        listing = _from_folders(tree, codes)
    if found := _attributes(tree):
        listing.images = [image._replace(attributes=found.get(_key(image.name), {})) for image in listing.images]
    listing.cropped = aligned or None
    return listing


def _attributes(tree: Tree) -> dict[tuple[str, int] | None, dict[str, str]]:
    """The makers' manual annotation, if it is there. A file that cannot be read leaves its face without any."""
    found: dict[tuple[str, int] | None, dict[str, str]] = {}
    for name in tree.documents(".txt"):
        if (match := _ATTRIBUTE_FILE.fullmatch(basename(name))) and not _COMPOUND.search(name):
            with suppress(OSError, ValueError, IndexError):
                codes = zip(_ATTRIBUTES.items(), tree.path(name).read_bytes().split()[-3:], strict=True)
                found[match[1].lower(), int(match[2])] = {each: words[int(code)] for (each, words), code in codes}
                tree.used.add(name)
    return found


def _key(name: str) -> tuple[str, int] | None:
    match = NAMING.find(name)
    return (match["split"].lower(), int(match["number"])) if match else None


def _label_files(tree: Tree) -> list[str]:
    names = [*tree.documents(".txt"), *tree.tables]
    return [name for name in names if _LABEL_FILE.search(name) and not _COMPOUND.search(name)]


def _annotations(tree: Tree, codes: vocabulary.Codes) -> dict[tuple[str, int], Annotation]:
    annotations: dict[tuple[str, int], Annotation] = {}
    for name in _label_files(tree):
        tree.used.add(name)
        for line, key, code in _rows(tree.path(name)):
            with located(f"{name}, row {line}"):
                annotation = Annotation(vocabulary.from_code(code, codes), key[0])
                if annotations.setdefault(key, annotation) != annotation:
                    raise InputError(f"this image was listed as {annotations[key].label} before. Keep one label.")
    return annotations


def _rows(path: Path) -> Iterator[tuple[int, tuple[str, int], str]]:
    """The line, image and label of each row. With no header, the label follows the file name."""
    if table := table_of_images(path, _key):
        for line, cells in table.cells():
            for position, cell in enumerate(cells):
                if key := _key(cell):
                    yield line, key, [*cells, ""][table.places.get("label", [position + 1])[0]]


def _numbered_classes(tree: Tree, codes: vocabulary.Codes) -> dict[str, str]:
    """The expression of each folder, if they are numbered from 1 as the makers' codes are."""
    numbers = {folder: basename(folder) for folder in tree.image_folders()}
    if not set(numbers.values()) <= set("1234567"):
        return {}
    return {folder: vocabulary.from_code(number, codes) for folder, number in numbers.items()}


def _from_folders(tree: Tree, codes: vocabulary.Codes) -> Listing:
    if len({basename(folder) for folder in tree.image_folders()}) < 2:
        raise InputError("RAF-DB's labels are missing. Give the folder that holds both Image and EmoLabel.")
    listing = NAMING.listing(tree)
    label_by_folder(tree, listing, codes)
    return listing


def recognises(tree: Tree) -> bool:
    # `train_0001.jpg` and `train_labels.csv` are anybody's, so it takes the makers' list, suffix or name.
    label_files = _label_files(tree)
    is_telling = (
        any("tition" in name.lower() for name in label_files)
        or _ALIGNED.is_common(tree)
        or (tree.has_folder(r"raf[ _-]?db") and NAMING.is_common(tree))
    )
    return is_telling and not has_manifest(tree, besides=label_files)


LAYOUT = Layout("rafdb", read, recognises, "rafdb", CITATION)
