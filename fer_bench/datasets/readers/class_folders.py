"""A user's own folder for each class."""

from collections import Counter, defaultdict

from fer_bench.core.errors import located
from fer_bench.core.parameters import Count
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import ListedImage, Listing
from fer_bench.datasets.readers._folder_kinds import folder_splits, split_folders
from fer_bench.datasets.readers._folders import label_by_folder
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._names import are_few, lost_folders
from fer_bench.datasets.readers._people import named_subjects, subjects_by_pattern
from fer_bench.datasets.tree import Tree, folder_of, spread, stem_of
from fer_bench.datasets.wording import some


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
    listing = Listing(
        [
            ListedImage(name, tree.root / name, "", split=splits[outside_classes[folder_of(name)]])
            for name in map(str, tree.images)
        ]
    )
    label_by_folder(tree, listing, class_level)
    _add_subjects(listing, subject_pattern)
    if class_level is None:
        _doubt_people_as_classes(listing)
    _tell_of_other_folders(listing)
    if codes:
        for position, image in enumerate(listing.images):
            with located(image.name):
                listing.images[position] = image._replace(label=vocabulary.from_code(image.label, codes))
    elif all(image.label.isdigit() for image in listing.images):
        listing.notes.append("The classes are the folders' numbers. If they are a known set's codes, set codes.")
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
    listing.skip(lambda image: image.name in strays, "no subject id in its name, unlike the others", tell=True)
    listing.images = [image._replace(subject=subjects[image.name]) for image in listing.images]


def _doubt_people_as_classes(listing: Listing) -> None:
    """Folders named as people are, such as `alice`, give themselves away by the files in them."""
    labels = {image.label for image in listing.images}
    if any(vocabulary.expression(label, False) for label in labels):
        return
    shown: dict[str, set[str | None]] = defaultdict(set)
    for image in spread(listing.images):
        shown[image.label] |= {vocabulary.expression(word, False) for word in vocabulary.words(stem_of(image.name))}
    homes = Counter(expression for expressions in shown.values() for expression in expressions if expression)
    if sum(2 * count > len(shown) for count in homes.values()) > 1:
        listing.doubts.append(
            f"The file names in each of {some(labels)} tell several expressions, so these folders look like people, "
            "not classes. Sort the images into a folder per class, or list them in a manifest.csv."
        )
    elif all(
        image.subject and vocabulary.folded(image.subject) == vocabulary.folded(image.label) for image in listing.images
    ):
        listing.doubts.append(f"Each of {some(labels)} is one person. To tell the people apart, set task: identity.")


def _tell_of_other_folders(listing: Listing) -> None:
    """Folders above or below the classes may be people, whose ids would be lost."""
    label_of = {folder_of(image.name): image.label for image in listing.images}
    splits = split_folders(label_of)
    levels = defaultdict(set)
    for folder, label in label_of.items():
        for level, name in enumerate(folder.split("/")):
            if name != label and name not in splits:
                levels[level].add(name)
    varied = [level for level in levels if len(levels[level]) > 1]
    if varied and listing.images[0].subject is None:
        level = max(varied, key=lambda level: len(levels[level]))
        example = next(image for image in listing.images if levels[level] & set(image.name.split("/")))
        listing.notes.append(
            f"The class of {example.name} is taken to be '{example.label}', and the folders {some(levels[level])} are "
            "pooled. If they are people or clips, keep each in one fold with "
            f"subject_pattern: '^{'[^/]+/' * level}([^/]+)/'."
        )


LAYOUT = Layout("class_folders", read, owns=lambda tree: True, chosen_by=("subject_pattern", "class_level"))
