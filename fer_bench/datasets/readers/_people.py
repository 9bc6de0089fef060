"""Finding subject ids in the names of a user's own files, or else guessing them from the folders."""

import re
from collections import defaultdict
from collections.abc import Sequence

from fer_bench.core.errors import InputError, some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import basename, even_sample, folder_of
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folder_kinds import kind_of, split_folders
from fer_bench.datasets.readers._names import Naming
from fer_bench.datasets.readers.standard import ckplus, cmu, jaffe, kdef, orl, rafd, yale_a, yale_b

_PERSON = "|".join(["s", "p", *vocabulary.PERSON_WORDS.split()])
_NAMINGS = (
    *(reader.NAMING for reader in (jaffe, ckplus, orl, yale_b, yale_a, cmu, kdef, rafd)),
    # A folder or the start of a file name, as in `subject_07/` or `S12_happy.png`.
    Naming(rf"/(?P<subject>(?:{_PERSON})[ _-]?\d+)(?:/|[ _.-][^/]*\.[^/]+$)"),
    # Anywhere in a file name, as in `happy_subject12.png`. A lone letter needs more digits to be telling.
    Naming(
        rf"[/ _-](?P<subject>(?:{'|'.join(vocabulary.PERSON_WORDS.split())})[ _-]?\d+|[sp]\d\d\d?(?=_))[ _.-][^/]*$"
    ),
)
# Fewer folders than this are as often sexes, views or sources.
_FEWEST_PEOPLE = 4


def named_subjects(names: Sequence[str]) -> dict[str, str]:
    """The subject of each image whose name tells it."""
    sample = even_sample(names)
    namings = [naming for naming in _NAMINGS if any(map(naming.find, sample))]
    # One way of naming that fits all is preferred to a mixture.
    namings.sort(key=lambda naming: not all(map(naming.find, sample)))
    found = {name: next(filter(None, (naming.find(name) for naming in namings)), None) for name in names}
    return {name: match["subject"] for name, match in found.items() if match}


def subjects_by_pattern(names: Sequence[str], subject_pattern: str) -> dict[str, str]:
    try:
        pattern = re.compile(subject_pattern)
    except re.error as error:
        raise InputError(f"subject_pattern '{subject_pattern}' is not a regular expression: {error}.") from None
    subjects = {}
    for name in names:
        match = pattern.search(basename(name)) or pattern.search(name)
        subjects[name] = match[pattern.groupindex.get("subject", min(pattern.groups, 1))] if match else ""
        if not subjects[name]:
            raise InputError(f"subject_pattern '{subject_pattern}' finds no subject in {name}. Correct one of them.")
    return subjects


def group_by_folder(listing: Listing) -> None:
    """Take the folders above or below the classes for people or clips if they look so, or else name them."""
    label_of = {folder_of(image.name): image.label for image in listing.images}
    levels, count = _other_folders(label_of), len(label_of)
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


def _other_folders(label_of: dict[str, str]) -> dict[int, dict[str, str]]:
    """For each depth at which names vary that are neither class nor split: the name on the way to each folder."""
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
