"""What the layouts share whose makers list the labels apart from the images."""

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, TypeVar

from fer_bench.core.errors import InputError, some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import Tree, folder_of
from fer_bench.datasets.listing import Box, ListedImage, Listing, Skipped
from fer_bench.datasets.readers._folders import expression_folders
from fer_bench.datasets.readers._names import lost_folders

_Key = TypeVar("_Key", bound=Hashable)


class Annotation(NamedTuple):
    # None if the makers found no expression in the image.
    label: str | None
    split: str | None
    box: Box | None = None


def annotated(
    tree: Tree, annotations: Mapping[_Key, Annotation], key: Callable[[str], _Key | None], no_label: str
) -> Listing:
    """The images that have an annotation under their `key`. `no_label` is the reason for those with no expression."""
    listing, found, unlisted = Listing([]), set(), set()
    for name in tree.images:
        listed_as = key(name)
        if listed_as is None or listed_as not in annotations:
            unlisted.add(name)
            listing.images.append(ListedImage(name, tree.root / name, ""))
            continue
        label, split, box = annotations[listed_as]
        if listed_as in found or label is None:
            listing.skipped.append(Skipped(name, "a second file for one listed image" if label else no_label))
        else:
            listing.images.append(ListedImage(name, tree.root / name, label, split=split, box=box))
        found.add(listed_as)
    if not found:
        raise InputError(
            f"the labels of {tree.read_as} are here, but none of the images that they list. "
            "Give the folder that holds both, with any archives unpacked."
        )
    if lost := lost_folders(unlisted, listing):
        listing.doubts.append(
            f"The images in {some(lost)} have no label in the files of {tree.read_as}, so they would be left out. "
            "Add their label file, list all in a manifest, or set layout: class_folders."
        )
    listing.skip(lambda image: image.name in unlisted, "not in the set's label files", with_note=True)
    _tell_missing(listing, [each for name, each in annotations.items() if each.label and name not in found])
    if disagreement := against_folders(listing, expression_folders(tree.image_folders()), "The set's label files"):
        listing.doubts.append(f"{disagreement} To take the folders' word, set layout: class_folders.")
    return listing


def against_folders(listing: Listing, classes: Mapping[str, str], source: str) -> str | None:
    """A sentence on the images whose label is not the class of their folder, if there are any."""
    differing = [
        (image, folder)
        for image in listing.images
        if (folder := classes.get(folder_of(image.name)))
        and vocabulary.label_key(folder) != vocabulary.label_key(image.label)
    ]
    if not differing:
        return None
    image, folder = differing[0]
    return (
        f"{source} and the folders disagree on {len(differing):,} of {len(listing.images):,} images: "
        f"{image.name} is listed as {image.label}, but its folder says {folder}."
    )


def _tell_missing(listing: Listing, missing: list[Annotation]) -> None:
    if not missing:
        return
    gone = {each.label for each in missing} - {image.label for image in listing.images}
    gone |= {each.split for each in missing} - {image.split for image in listing.images}
    listing.notes.append(
        f"{len(missing):,} labelled images are missing"
        + (f", among them all of {some(set(filter(None, gone)), 10)}" if gone - {None} else "")
        + ", so scores cannot be compared with published ones. Is the download complete?"
    )
