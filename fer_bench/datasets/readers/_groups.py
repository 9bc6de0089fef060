"""People and clips that a user's own folders suggest, where no name spells out a subject."""

from collections import defaultdict

from fer_bench.core.errors import some
from fer_bench.datasets.files.tree import folder_of
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folder_kinds import kind_of, split_folders

# Fewer folders than this are as often sexes, views or sources.
_FEWEST_PEOPLE = 4


def group_by_folder(listing: Listing) -> None:
    """Take the folders above or below the classes for people or clips if they look so, or else name them."""
    levels, count = _other_folders(listing), len(_folders(listing))
    # The outermost, as clips lie inside people.
    if groups := next((names for names in levels.values() if len(names) == count and _are_groups(names)), None):
        listing.images = [image._replace(subject=groups[folder_of(image.name)]) for image in listing.images]
        listing.subjects_are_guessed = True
        listing.notes.append(
            f"The folders {some(set(groups.values()))} are taken for people or clips, so each stays in one fold. "
            "If something else tells who is shown, set subject_pattern."
        )
    elif levels:
        pooled = {name for names in levels.values() for name in names.values()}
        listing.notes.append(f"The folders {some(pooled)} are pooled. If they are the classes, set class_level.")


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
