"""A user's own folder for each class."""

from collections import Counter, defaultdict

from fer_bench.core.errors import some
from fer_bench.core.parameters import Count
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import Tree, even_sample, folder_of, stem_of
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folder_kinds import folder_splits, kind_of
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import are_few, lost_folders
from fer_bench.datasets.readers._people import group_by_folder, named_subjects, subjects_by_pattern

# No scheme of expressions has more classes, and a set of them has more images in a class than it has classes.
_MOST_CLASSES = 40
_FEWEST_SPARSE_CLASSES = 10


def read(
    tree: Tree,
    subject_pattern: str | None = None,
    codes: vocabulary.Codes | None = None,
    class_level: Count | None = None,
) -> Listing:
    """A folder per class, optionally under train, validation and test folders."""
    # With `class_level`, even a folder called `test` is a class.
    outside_classes = {folder: _without_level(folder, class_level) for folder in tree.image_folders()}
    splits = folder_splits(outside_classes.values())
    listing = tree.unlabelled(lambda name: splits[outside_classes[folder_of(name)]])
    label_by_folder(tree, listing, codes, class_level)
    _add_subjects(listing, subject_pattern)
    if class_level is None:
        _doubt_people_as_classes(listing)
    if listing.images[0].subject is None and not listing.labels_are_people:
        group_by_folder(listing)
    _doubt_several_splits(tree, listing)
    return listing


def _without_level(folder: str, level: int | None) -> str:
    return "/".join(name for position, name in enumerate(folder.split("/"), 1) if position != level)


def _add_subjects(listing: Listing, subject_pattern: str | None) -> None:
    names = [image.name for image in listing.images]
    subjects = named_subjects(names) if subject_pattern is None else subjects_by_pattern(names, subject_pattern)
    strays = {name for name in names if name not in subjects}
    is_usual = len(subjects) > len(strays)
    if strays and not (is_usual and are_few(strays, listing) and not lost_folders(strays, listing)):
        if len(subjects) > 1:
            (listing.doubts if is_usual else listing.notes).append(
                f"{len(subjects):,} names tell who is shown, such as {next(iter(subjects))}, but {len(strays):,} do "
                f"not ({some(strays)}), so no subject ids can be used. "
                "Rename these, or list all in a manifest with a subject column."
            )
        return
    listing.skip(lambda image: image.name in strays, "no subject id in its name, unlike the others", with_note=True)
    listing.images = [image._replace(subject=subjects[image.name]) for image in listing.images]


def _doubt_people_as_classes(listing: Listing) -> None:
    sizes = Counter(image.label for image in listing.images)
    if any(vocabulary.expression_in_full(label) for label in sizes):
        return
    evidence = _evidence_of_people(listing, sizes)
    # Names such as P01 have raised a doubt already.
    is_named_so = "people" in (kind_of(sizes) or "")
    if evidence and not is_named_so:
        listing.doubts.append(
            f"The folders {some(sizes)} look like people, not classes: {evidence}. Sort the images into a folder per "
            "class, or list them in a manifest.csv. To tell the people apart, set task: identity."
        )
    listing.labels_are_people = bool(evidence) or is_named_so


def _evidence_of_people(listing: Listing, sizes: Counter[str]) -> str | None:
    """Folders named as people are, such as `alice`, give themselves away by the files in them."""
    shown: dict[str, set[str | None]] = defaultdict(set)
    for image in even_sample(listing.images):
        shown[image.label].update(map(_expression_in_name, vocabulary.words(stem_of(image.name))))
    homes = Counter(expression for expressions in shown.values() for expression in expressions if expression)
    if sum(2 * count > len(shown) for count in homes.values()) > 1:
        return "the file names in each tell several expressions"
    if all(vocabulary.caseless(image.subject or "") == vocabulary.caseless(image.label) for image in listing.images):
        return "each holds one person"
    if len(sizes) > _MOST_CLASSES or len(sizes) >= max(_FEWEST_SPARSE_CLASSES, 2 * max(sizes.values())):
        return f"there are {len(sizes):,} of them, with at most {max(sizes.values()):,} images each"
    return None


def _expression_in_name(word: str) -> str | None:
    return "happiness" if word in ("smile", "smiling") else vocabulary.expression_in_full(word)


def _doubt_several_splits(tree: Tree, listing: Listing) -> None:
    """In `fold1/train` beside `fold2/train`, one fold's test images are the other's training images."""
    parts = {name for folder in tree.image_folders() for name in folder.split("/")}
    folds = {name for name in parts if kind_of([name]) == "splits"}
    if len(folds) > 1 and listing.images[0].split:
        listing.doubts.append(f"{some(folds)} each hold a split, and these would be mixed. Give the path of one.")


LAYOUT = Layout("class_folders", read, recognises=lambda tree: True, chosen_by=("subject_pattern", "class_level"))
