"""People and clips that a user's own folders or file names suggest, where no name spells out a subject."""

import re
from collections import defaultdict

from fer_bench.core.errors import some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folder_kinds import kind_of, split_folders
from fer_bench.datasets.tree import folder_of, spread, stem_of

# Fewer folders than this are as often sexes, views or sources.
_FEWEST_PEOPLE = 4
# How tools that augment a set start the names of their copies.
_ALTERATION = re.compile(
    r"(aug|flip|hflip|mirror|rot|crop|bright|nois|blur|zoom|shift|copy)(mented|p?ed|r?ed|ated|y)?\d*", re.I
)


def group_by_folder(listing: Listing) -> None:
    """Take the folders above or below the classes for people or clips if they look so, or else name them."""
    levels = _other_folders(listing)
    if not levels:
        return
    count = len(_folders(listing))
    # The outermost, as clips lie inside people.
    groups = next((names for names in levels.values() if len(names) == count and _are_groups(names)), None)
    if groups:
        listing.images = [image._replace(subject=groups[folder_of(image.name)]) for image in listing.images]
        listing.notes.append(
            f"The folders {some(set(groups.values()))} are taken for people or clips, so each stays in one fold. "
            "If something else tells who is shown, set subject_pattern."
        )
        return
    level = max(levels, key=lambda level: len(set(levels[level].values())))
    example = next(image for image in listing.images if folder_of(image.name) in levels[level])
    listing.notes.append(
        f"The class of {example.name} is taken to be '{example.label}', and the folders "
        f"{some(set(levels[level].values()))} are pooled. If they are people or clips, keep each in one fold with "
        f"subject_pattern: '^{'[^/]+/' * level}([^/]+)/'."
    )


def tell_of_name_parts(listing: Listing) -> None:
    """Name a start of the file names that could be a person or a split, as in `ann_1.jpg` or `test_1.jpg`."""
    sample = spread(listing.images)
    classes_of = defaultdict(set)
    for image in sample:
        if start := re.match(r"([^\W_]+)[ _.-]+[^\W_]", stem_of(image.name)):
            classes_of[start[1]].add(image.label)
    if not sample[0].split and {"train", "test"} <= set(map(vocabulary.split, classes_of)):
        listing.notes.append(
            "The file names tell train from test, but the images are pooled. "
            "To use that split, move the class folders into train and test folders."
        )
    shared = [start for start, classes in classes_of.items() if len(classes) > 1]
    are_people = not any(map(_ALTERATION.fullmatch, shared))
    if not sample[0].subject and are_people and len(shared) >= _FEWEST_PEOPLE and 2 * len(shared) > len(classes_of):
        listing.notes.append(
            f"File names in several classes start with {some(shared)}. If these are people, keep each in one fold "
            r"with subject_pattern: '^([^\W_]+)'."
        )


def _folders(listing: Listing) -> dict[str, str]:
    """The class of each folder that holds images."""
    return {folder_of(image.name): image.label for image in listing.images}


def _other_folders(listing: Listing) -> dict[int, dict[str, str]]:
    """For each depth at which names vary that are neither class nor split: the name on the way to each folder."""
    label_of = _folders(listing)
    splits = split_folders(label_of)
    levels: dict[int, dict[str, str]] = defaultdict(dict)
    for folder, label in label_of.items():
        for level, name in enumerate(folder.split("/")):
            if name != label and name not in splits:
                levels[level][folder] = name

    def is_other(name_of: dict[str, str]) -> bool:
        """Numbered class folders differ from their labels, and still go one to one with them."""
        pairs = {(name, label_of[folder]) for folder, name in name_of.items()}
        is_class_level = len(pairs) == len(set(name_of.values())) == len({label for _, label in pairs})
        return len(set(name_of.values())) > 1 and not is_class_level

    return {level: levels[level] for level in sorted(levels) if is_other(levels[level])}


def _are_groups(name_of: dict[str, str]) -> bool:
    names = set(name_of.values())
    kind = kind_of(names)
    return kind == "people" or (len(names) >= _FEWEST_PEOPLE and kind in (None, "clips", "people or storage"))
