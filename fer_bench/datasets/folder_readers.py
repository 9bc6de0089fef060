"""Layouts that folder and file names describe."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Literal

from fer_bench.core.errors import InputError, located
from fer_bench.core.parameters import Count
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import ListedImage, Listing, Skipped
from fer_bench.datasets.tree import Tree

# Each is searched for in "/folder/file name".
NAME_PATTERNS = {
    layout: re.compile(pattern, re.IGNORECASE)
    for layout, pattern in {
        "jaffe": r"(?<![a-z])(?P<subject>[a-z]{2})[._-](?P<label>AN|DI|FE|HA|NE|SA|SU)\d+[._-]\d+[^/]*$",
        "ckplus48": r"(?<![a-z])(?P<subject>S\d{3})_(?P<sequence>\d{3})_(?P<frame>\d{8})[^/]*$",
        "fer2013": r"/(?P<split>Training|PublicTest|PrivateTest)_\d+[^/]*$",
        "orl": r"/(?P<subject>s\d+)/\d+\.[^/]+$",
        "yale_b": r"/(?P<subject>yaleB\d+)_P\d\d(?:A[+-]\d+E[+-]\d+|(?P<ambient>_Ambient))[^/]*$",
        "yale_a": r"/(?P<subject>subject\d\d)\.[a-z][^/]*$",
        "cmu": r"/(?P<photo>(?P<subject>[a-z0-9]+)_(?:left|right|straight|up)_(?P<label>[a-z]+)"
        r"_(?:open|sunglasses))(?:_(?P<scale>[24]))?\.[^/]+$",
    }.items()
}
# A folder or the start of a file name that says whom it shows, as in `subject_07/` or `S12_happy.png`.
_NAMED_SUBJECT = re.compile(
    r"/(?P<subject>(?:s|p|subj|subject|person|participant|actor)[ _-]?\d+)(?:/|[ _.-][^/]*\.[^/]+$)", re.IGNORECASE
)

_EMOTION_SUFFIX = "_emotion.txt"


def recognise_folders(tree: Tree) -> str:
    paths = [f"/{name}" for name in tree.images]
    counts = {layout: sum(bool(pattern.search(path)) for path in paths) for layout, pattern in NAME_PATTERNS.items()}
    layout = max(counts, key=counts.__getitem__)
    if counts[layout] <= len(paths) / 10:
        return "class_folders"
    if layout == "orl" and any(_expression_folder(name) for name in tree.images):
        return "class_folders"
    if layout == "ckplus48" and not any(_expression_folder(name) for name in tree.images):
        in_sequences = any(re.fullmatch(r"\d{3}", name.parent.name) for name in tree.images)
        return "ckplus" if in_sequences or _emotion_files(tree) else layout
    return layout


def class_folders(
    tree: Tree, subject_pattern: str | None = None, codes: Literal["fer2013", "ckplus"] | None = None
) -> Listing:
    """A folder per class, optionally under train, validation and test folders."""
    listing = Listing([])
    labels = _folder_labels(tree.images, listing)
    subjects = _subjects(list(labels), subject_pattern)
    for name, label in labels.items():
        with located(name):
            label = vocabulary.from_code(label, codes) if codes else label
        listing.images.append(ListedImage(str(name), tree.root / name, label, subjects.get(name), _folder_split(name)))
    return listing


def jaffe(tree: Tree) -> Listing:
    """`KA.AN1.39.tiff`, flat or in class folders."""
    listing = _by_name(tree, "jaffe", lambda name, match: _expression_folder(name) or match["label"])
    moved = [
        entry.name
        for entry in listing.images
        if vocabulary.expression(entry.label) != vocabulary.expression(_match("jaffe", entry.name)["label"])
    ]
    if moved:
        listing.notes.append(f"{len(moved)} images, such as {moved[0]}, take their folder's label, not their name's.")
    return listing


def ckplus(tree: Tree, frames: Count = 3, neutral: bool = False, contempt: bool = True) -> Listing:
    """The official CK+: the last `frames` of each labelled sequence, and its first frame if `neutral`."""
    label_files = _emotion_files(tree)
    if not label_files:
        raise InputError("CK+'s labels are missing. Give the folder that holds both cohn-kanade-images and Emotion.")
    labels = {}
    for name in label_files:
        with located(name):
            text = (tree.root / name).read_text(encoding="utf-8-sig", errors="replace")
            labels[_sequence(name)] = vocabulary.from_code(text, "ckplus")

    listing = _by_name(tree, "ckplus48", lambda name, match: labels.get(_sequence(str(name)), ""))
    tree.others = [each for each in tree.others if each.path not in label_files]
    sequences = defaultdict(list)
    for entry in listing.images:
        sequences[_sequence(entry.name)].append(entry)
    listing.images = []
    for sequence in sequences.values():
        for position, entry in enumerate(sequence):
            if not entry.label:
                listing.skipped.append(Skipped(entry.name, "its sequence has no emotion label"))
            elif neutral and position == 0:
                listing.images.append(entry._replace(label="neutral"))
            elif position >= len(sequence) - frames:
                listing.images.append(entry)
            else:
                listing.skipped.append(Skipped(entry.name, f"not among its sequence's last {frames} frames"))
    listing.cropped = False
    return listing if contempt else _without_contempt(listing)


def ckplus48(tree: Tree, contempt: bool = True) -> Listing:
    """CK+ frames in class folders: `anger/S010_004_00000017.png`."""
    listing = _by_name_and_folder(tree, "ckplus48", lambda label: label)
    return listing if contempt else _without_contempt(listing)


def fer2013(tree: Tree) -> Listing:
    """`train/angry/Training_1.jpg`. The name's prefix is the official split, whatever the folder."""
    listing = _by_name_and_folder(
        tree, "fer2013", lambda label: vocabulary.from_code(label, "fer2013") if label.isdigit() else label
    )
    listing.images = [
        entry._replace(split=vocabulary.split(_match("fer2013", entry.name)["split"])) for entry in listing.images
    ]
    listing.cropped = True
    return listing


def orl(tree: Tree) -> Listing:
    """`s1/1.pgm`; identity."""
    return _by_name(tree, "orl", lambda name, match: match["subject"], cropped=True)


def yale_a(tree: Tree) -> Listing:
    """`subject01.happy`; identity."""
    return _by_name(tree, "yale_a", lambda name, match: match["subject"])


def yale_b(tree: Tree) -> Listing:
    """Extended Yale B, cropped or full: `yaleB01_P00A+000E+20.pgm`; identity."""
    listing = _by_name(tree, "yale_b", lambda name, match: match["subject"])
    _skip(listing, lambda entry: bool(_match("yale_b", entry.name)["ambient"]), "ambient light only, not a face")
    return listing


def cmu(tree: Tree) -> Listing:
    """`an2i_left_happy_open.pgm`. Of each photo's three sizes, the largest is used."""
    listing = _by_name(tree, "cmu", lambda name, match: match["label"], cropped=True)
    matches = {entry.name: _match("cmu", entry.name) for entry in listing.images}
    smallest_first = sorted(matches, key=lambda name: matches[name]["scale"] or "1", reverse=True)
    largest = set({matches[name]["photo"]: name for name in smallest_first}.values())
    _skip(listing, lambda entry: entry.name not in largest, "another size of the same photo")
    listing.images.sort(key=lambda entry: matches[entry.name]["photo"])
    return listing


def _match(layout: str, name: str) -> re.Match[str]:
    match = NAME_PATTERNS[layout].search(f"/{name}")
    if match is None:
        raise InputError(f"{name} is not named as files are in the layout {layout}.")
    return match


def _sequence(name: str) -> tuple[str, str]:
    match = _match("ckplus48", name)
    return match["subject"].upper(), match["sequence"]


def _emotion_files(tree: Tree) -> set[str]:
    return {each.path for each in tree.others if each.path.endswith(_EMOTION_SUFFIX) and "/." not in f"/{each.path}"}


def _by_name(
    tree: Tree, layout: str, label: Callable[[PurePosixPath, re.Match[str]], str], cropped: bool | None = None
) -> Listing:
    listing = Listing([], cropped=cropped)
    for name in tree.images:
        if match := NAME_PATTERNS[layout].search(f"/{name}"):
            subject = match.groupdict().get("subject")
            listing.images.append(
                ListedImage(str(name), tree.root / name, label(name, match), subject, _folder_split(name))
            )
        else:
            listing.skipped.append(Skipped(str(name), f"not named like the other {layout} images"))
    if len(listing.skipped) > max(3, len(tree.images) / 10) or not listing.images:
        raise InputError(
            f"{len(listing.skipped)} of {len(tree.images)} images, such as {listing.skipped[0].path}, are not named "
            f"as in the layout {layout}. Move them away, list all in a manifest, or set layout: class_folders."
        )
    return listing


def _by_name_and_folder(tree: Tree, layout: str, label: Callable[[str], str]) -> Listing:
    listing = _by_name(tree, layout, lambda name, match: "")
    labels = _folder_labels([PurePosixPath(entry.name) for entry in listing.images], listing)
    by_name = {str(name): label(text) for name, text in labels.items()}
    listing.images = [each._replace(label=by_name[each.name]) for each in listing.images if each.name in by_name]
    return listing


def _skip(listing: Listing, unwanted: Callable[[ListedImage], bool], reason: str) -> None:
    listing.skipped += [Skipped(entry.name, reason) for entry in listing.images if unwanted(entry)]
    listing.images = [entry for entry in listing.images if not unwanted(entry)]


def _without_contempt(listing: Listing) -> Listing:
    _skip(listing, lambda entry: vocabulary.expression(entry.label) == "contempt", "contempt is left out")
    return listing


def _expression_folder(name: PurePosixPath) -> str | None:
    return next((part for part in reversed(name.parent.parts) if vocabulary.expression(part, False)), None)


def _folder_split(name: PurePosixPath) -> str | None:
    return next(filter(None, map(vocabulary.split, reversed(name.parent.parts))), None)


def _folder_labels(names: list[PurePosixPath], listing: Listing) -> dict[PurePosixPath, str]:
    """Each image's class folder. Images that lie above the class folders go to `listing.skipped`."""
    chains = {name: [part for part in name.parent.parts if not vocabulary.split(part)] for name in names}
    depth = Counter(map(len, chains.values())).most_common(1)[0][0]
    levels = [{chain[level] for chain in chains.values() if len(chain) >= depth} for level in range(depth)]
    # Folders that every image shares only wrap the set.
    varied = [level for level in range(depth) if len(levels[level]) > 1]
    if not varied:
        raise InputError(
            "the images are not in two or more class folders, and their names are not a known layout's. "
            "Sort them into a folder per class, or list them in a manifest.csv with path, label and subject."
        )
    expressive = [
        level
        for level in varied
        if 2 * sum(bool(vocabulary.expression(each)) for each in levels[level]) > len(levels[level])
    ]
    level = (expressive or varied)[0]
    listing.skipped += [Skipped(str(name), "not inside a class folder") for name in names if len(chains[name]) <= level]
    if len(varied) > 1:
        example = next(name for name in names if len(chains[name]) == depth)
        listing.notes.append(f"Folders are nested: the class of {example} is taken to be '{chains[example][level]}'.")
    return {name: chain[level] for name, chain in chains.items() if len(chain) > level}


def _subjects(names: list[PurePosixPath], subject_pattern: str | None) -> dict[PurePosixPath, str]:
    if subject_pattern is None:
        for pattern in (*NAME_PATTERNS.values(), _NAMED_SUBJECT):
            if "subject" in pattern.groupindex and all(pattern.search(f"/{name}") for name in names):
                return {name: match["subject"] for name in names if (match := pattern.search(f"/{name}"))}
        return {}
    try:
        pattern = re.compile(subject_pattern)
    except re.error as error:
        raise InputError(f"subject_pattern '{subject_pattern}' is not a regular expression: {error}.") from None
    subjects = {}
    for name in names:
        match = pattern.search(name.name) or pattern.search(str(name))
        subjects[name] = match[pattern.groupindex.get("subject", min(pattern.groups, 1))] if match else ""
        if not subjects[name]:
            raise InputError(f"subject_pattern '{subject_pattern}' finds no subject in {name}. Correct one of them.")
    return subjects
