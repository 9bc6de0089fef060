"""The Extended Cohn-Kanade set (CK+): as its makers give it, or as chosen frames in class folders."""

import re

from fer_bench.core.errors import InputError, located, some
from fer_bench.core.parameters import Count
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import Tree, folder_of
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._framing import frame_by_size
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import Naming, in_expression_folders, keep_peaks, without_contempt

CITATION = "Lucey et al. (2010), The Extended Cohn-Kanade Dataset (CK+)"
NAMING = Naming(r"(?<![a-z])(?P<subject>S\d{3})_(?P<sequence>\d{3})_(?P<frame>\d{8})[^/]*$")


def read(tree: Tree, frames: Count = 3, neutral: bool = False, contempt: bool = True) -> Listing:
    """The official CK+: the last `frames` of each labelled sequence, and its first frame if `neutral`."""
    labels = {}
    for name in _label_files(tree):
        with located(name):
            text = tree.path(name).read_text(encoding="utf-8-sig", errors="replace")
            labels[_sequence(name)] = vocabulary.from_code(text, "ckplus")
        tree.used.add(name)
    if not labels:
        raise InputError("CK+'s labels are missing. Give the folder that holds both cohn-kanade-images and Emotion.")

    listing = NAMING.listing(tree, lambda match: labels.get(_sequence(match.string), ""))
    listing.skip(lambda image: not image.label, "its sequence has no emotion label")
    if missing := labels.keys() - {_sequence(image.name) for image in listing.images}:
        listing.notes.append(f"The labelled sequences {some(missing)} have no images. Is the download complete?")
    keep_peaks(listing, lambda image: (folder_of(image.name), _sequence(image.name)), frames, neutral)
    listing.cropped = False
    return listing if contempt else without_contempt(listing)


def read_frames(tree: Tree, contempt: bool = True, codes: vocabulary.Codes | None = None) -> Listing:
    """CK+ frames in class folders: `anger/S010_004_00000017.png`."""
    listing = NAMING.listing(tree)
    label_by_folder(tree, listing, codes)
    frame_by_size(listing, {(48, 48): True, (640, 480): False, (640, 490): False})
    return listing if contempt else without_contempt(listing)


def _sequence(name: str) -> str:
    return f"{NAMING.part(name, 'subject').upper()}_{NAMING.part(name, 'sequence')}"


def _label_files(tree: Tree) -> list[str]:
    return [name for name in tree.documents("_emotion.txt") if NAMING.find(name)]


def recognises(tree: Tree) -> bool:
    if not NAMING.is_common(tree) or in_expression_folders(tree):
        return False
    return any(re.search(r"(^|/)\d{3}$", folder) for folder in tree.image_folders()) or bool(_label_files(tree))


OFFICIAL = Layout("ckplus", read, recognises, "ckplus", CITATION)
FRAMES = Layout("ckplus48", read_frames, NAMING.is_common, "ckplus", CITATION)
