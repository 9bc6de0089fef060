"""What the layouts with telling file names share."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping

from fer_bench.core.errors import InputError, some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.attributes import spelled_out
from fer_bench.datasets.files.tree import Tree, basename, folder_of, folders_above
from fer_bench.datasets.listing import SPLITS, ListedImage, Listing
from fer_bench.datasets.readers._folder_kinds import folder_splits, kind_of
from fer_bench.datasets.readers._folders import FEW, expression_folders


class Naming:
    """How a data set names its files: a pattern that is searched for in "/folder/file name".

    `attributes` names those of its groups that tell of the face, each with the words for its lower-case codes.
    """

    def __init__(self, pattern: str, **attributes: Mapping[str, str]) -> None:
        self._pattern, self._attributes = re.compile(pattern, re.IGNORECASE), attributes

    def find(self, name: str) -> re.Match[str] | None:
        return self._pattern.search(f"/{name}")

    def part(self, name: str, group: str) -> str:
        """That group of the pattern in `name`, or "" if it has none."""
        match = self.find(name)
        return (match and match.groupdict().get(group)) or ""

    def is_common(self, tree: Tree) -> bool:
        sample = tree.sample()
        return sum(bool(self.find(name)) for name in sample) > len(sample) / 10

    def listing(self, tree: Tree, label: Callable[[re.Match[str]], str] = lambda match: "") -> Listing:
        """The images that are named in this way, with their subjects, and the splits of their names or folders."""
        splits, strays = folder_splits(tree.image_folders()), set()
        listing = tree.unlabelled(lambda name: vocabulary.split(self.part(name, "split")) or splits[folder_of(name)])
        for position, image in enumerate(listing.images):
            if match := self.find(image.name):
                parts = match.groupdict()
                listing.images[position] = image._replace(
                    label=label(match), subject=parts.get("subject"), attributes=spelled_out(parts, self._attributes)
                )
            else:
                strays.add(image.name)
        if not are_few(strays, listing):
            raise InputError(
                f"{len(strays)} of {len(tree.images)} images ({some(strays)}) are not named as in the layout "
                f"{tree.read_as}. Move them away, list all in a manifest, or set layout: class_folders."
            )
        if lost := lost_folders(strays, listing):
            listing.doubts.append(
                f"The images in {some(lost)} are not named as in the layout {tree.read_as}, so they would be left "
                "out. If they are a class, list all in a manifest, or set layout: class_folders."
            )
        reason = f"not named like the other {tree.read_as} images"
        listing.skip(lambda image: image.name in strays, reason, with_note=True)
        return listing


def are_few(strays: Collection[str], listing: Listing) -> bool:
    return len(strays) <= max(FEW, len(listing.images) / 10) and len(strays) < len(listing.images)


def lost_folders(strays: Collection[str], listing: Listing) -> set[str]:
    """The folders that hold only `strays`, and enough of them to be a class or a person."""
    kept = folders_above(image.name for image in listing.images if image.name not in strays)
    sizes = Counter(min(folders_above([name]) - kept, key=len, default="") for name in strays)
    return {
        folder
        for folder, size in sizes.items()
        if folder and (size > FEW or vocabulary.expression_in_full(basename(folder)))
    }


def follow_sorting(listing: Listing) -> None:
    """Where images that their names label were sorted into expression folders, the folders decide."""
    classes = expression_folders({folder_of(image.name) for image in listing.images})
    others = {name for name in classes.values() if not vocabulary.expression(name)} if classes else _regrouped(listing)
    if others:
        listing.doubts.append(
            f"The file names give the labels, so {some(others)} would not be among the classes. "
            "To take the classes from the folders, set layout: class_folders."
        )
    moved = listing.counted_notes["take their folder's label, not their name's."] = {}
    for position, image in enumerate(listing.images):
        label = vocabulary.expression(classes.get(folder_of(image.name), ""))
        if label and label != vocabulary.expression(image.label):
            listing.images[position] = image._replace(label=label)
            moved[image.name] = image.name


def follow_split_folders(listing: Listing) -> None:
    """Where a published set was split again into folders, they decide, and not its names or label files."""
    folders = folder_splits({folder_of(image.name) for image in listing.images})
    pairs = Counter((image.split, folders[folder_of(image.name)]) for image in listing.images)
    in_folders = set(folders.values()) - {None}
    # Copies of a set often have one folder for its validation and test images, under either name.
    merged = set() if len(in_folders) == len(SPLITS) else {"validation", "test"}
    moved = sum(count for (own, new), count in pairs.items() if new not in (own, None) and not {own, new} <= merged)
    if len(in_folders) > 1 and moved > FEW:
        listing.images = [image._replace(split=folders[folder_of(image.name)]) for image in listing.images]
        listing.notes.append(
            "The folders split the images otherwise than the set's makers did. The folders' split is used, so scores "
            "cannot be compared with published ones. For the makers' split, take the images out of these folders."
        )
    elif moved:
        listing.notes.append("The makers' split is used, though some images lie in another split's folder.")


def _regrouped(listing: Listing) -> set[str]:
    """The folders, if they gather whole expressions into fewer classes, as `positive` and `negative` do."""
    homes = defaultdict(set)
    for image in listing.images:
        homes[image.label].add(basename(folder_of(image.name)))
    folders = set().union(*homes.values())
    is_regrouped = all(len(each) == 1 for each in homes.values()) and 1 < len(folders) < len(homes)
    return folders if is_regrouped and not kind_of(folders) else set()


def in_expression_folders(tree: Tree) -> bool:
    return any(vocabulary.expression_in_full(name) for folder in tree.image_folders() for name in folder.split("/"))


def keep_peaks(listing: Listing, sequence_of: Callable[[ListedImage], object], frames: int, neutral: bool) -> None:
    """Of sequences that run from neutral to peak, keep the last `frames`, and the first as neutral if asked."""
    sequences = defaultdict(list)
    for image in listing.images:
        sequences[sequence_of(image)].append(image)
    labels: dict[str, str] = {}
    for sequence in sequences.values():
        labels |= {image.name: image.label for image in sequence[-frames:]}
        if neutral:
            labels[sequence[0].name] = "neutral"
    listing.skip(lambda image: image.name not in labels, f"not among its sequence's last {frames} frames")
    listing.images = [image._replace(label=labels[image.name]) for image in listing.images]


def without_contempt(listing: Listing) -> Listing:
    listing.skip(lambda image: vocabulary.expression(image.label) == "contempt", "contempt is left out")
    return listing


def keep_view(listing: Listing, is_frontal: Callable[[str], bool], frontal: bool) -> None:
    """For sets shot from several angles: keep the frontal view if asked, or else say that there are others."""
    if frontal:
        listing.skip(lambda image: not is_frontal(image.name), "not the frontal view")
    else:
        turned = {image.name: image.name for image in listing.images if not is_frontal(image.name)}
        listing.counted_notes["show the head from the side. To leave them out, set frontal: true."] = turned
