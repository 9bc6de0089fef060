"""Finding the class among the folders above each image."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import TypeAlias

from fer_bench.core.errors import InputError, located, some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.files.tree import Tree, basename, folder_of
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers._folder_kinds import is_never_a_class, kind_of, split_folders

# The folders on the way to an image, outermost first, less those of splits and those that wrap the whole set.
Chain: TypeAlias = tuple[str, ...]

# So few odd images are previews or slips, in a set of any size.
FEW = 3

_USE_A_MANIFEST = (
    "Sort the images into a folder per class, or list them in a manifest.csv with path, label and subject."
)


def label_by_folder(
    tree: Tree, listing: Listing, codes: vocabulary.Codes | None = None, level: int | None = None
) -> None:
    """Label each image with its class folder, which is the `level`th of its path if that is given.

    `codes` tell what the folders' names stand for.
    """
    folders = {folder_of(image.name) for image in listing.images}
    if level is None:
        classes = expression_folders(folders) or _likeliest_classes(_chains(_without_previews(listing)), listing)
        _doubt_odd_ones(set(classes.values()), listing)
    else:
        paths = {folder: folder.split("/") for folder in folders if folder}
        classes = {folder: parts[level - 1] for folder, parts in paths.items() if len(parts) >= level}
    if len(set(classes.values())) < 2:
        raise InputError(
            "the images are not in two or more class folders, and their names are not a known layout's. "
            + _USE_A_MANIFEST
        )
    listing.skip(lambda image: folder_of(image.name) not in classes, "not inside a class folder", with_note=True)
    labels = _decoded(set(classes.values()), codes, listing)
    listing.images = [image._replace(label=labels[classes[folder_of(image.name)]]) for image in listing.images]

    holders = {folder_of(folder) for folder in tree.folders if basename(folder) in labels}
    if empty := {folder for folder in tree.folders_without_images() if folder_of(folder) in holders}:
        listing.notes.append(f"No image was found in {some(empty)}, beside the class folders.")


def _decoded(names: set[str], codes: vocabulary.Codes | None, listing: Listing) -> dict[str, str]:
    """The label that each class folder's name stands for."""
    coded = names if isinstance(codes, dict) else set(filter(str.isdecimal, names))
    if not (codes and coded):
        if coded == names:
            listing.notes.append("The classes are the folders' numbers. To say what they stand for, set codes.")
        return {name: name for name in names}
    listing.notes.append(f"The folders are read as: {vocabulary.meanings(codes)}.")
    with located("the class folders"):
        return {name: vocabulary.from_code(name, codes) if name in coded else name for name in sorted(names)}


def expression_folders(folders: Collection[str]) -> dict[str, str]:
    """The class of each folder, at any depth, if folders are named for expressions. Their siblings are classes too."""
    chains = _chains(folders)
    classes, holders = {}, set()
    for folder, chain in chains.items():
        depth = next((depth for depth, name in enumerate(chain) if vocabulary.expression_in_full(name)), None)
        if depth is not None:
            classes[folder] = chain[depth]
            holders.add(chain[:depth])
    if len({vocabulary.expression(name) for name in classes.values()}) < 2:
        return {}
    usual_depth = Counter(sorted(map(len, holders))).most_common(1)[0][0]
    for folder in chains.keys() - classes.keys():
        chain = chains[folder]
        depth = max((depth for depth in range(len(chain)) if chain[:depth] in holders), default=usual_depth)
        if depth < len(chain):
            classes[folder] = chain[depth]
    return classes


def _doubt_odd_ones(classes: set[str], listing: Listing) -> None:
    among_expressions = vocabulary.are_expressions(classes)
    if odd := {name for name in classes if is_never_a_class(name) or (among_expressions and kind_of([name]))}:
        listing.doubts.append(f"{some(odd)} would be among the classes, but looks like none. Move it away.")


def _without_previews(listing: Listing) -> set[str]:
    """The images' folders, less any with a figure or two that lie beside the folder which wraps the classes."""
    sizes = Counter(folder_of(image.name) for image in listing.images)
    chains = _chains(sizes)
    nested = {folder for folder, chain in chains.items() if len(chain) > 1}
    beside = sum(size for folder, size in sizes.items() if folder not in nested)
    is_wrapped = len({chains[folder][0] for folder in nested}) == 1 and len({chains[each] for each in nested}) > 1
    return nested if is_wrapped and beside <= min(FEW, sizes.total() / 10) else set(sizes)


def _chains(folders: Collection[str]) -> dict[str, Chain]:
    splits = split_folders(folders)
    chains = {folder: tuple(name for name in folder.split("/") if name and name not in splits) for folder in folders}
    # A stray image above the wrapping folders must not make classes of them.
    while len({chain[0] for chain in chains.values() if chain}) == 1 and max(map(len, chains.values())) > 1:
        chains = {folder: chain[1:] for folder, chain in chains.items()}
    return chains


def _likeliest_classes(chains: Mapping[str, Chain], listing: Listing) -> dict[str, str]:
    chains = _at_one_depth(chains)
    depth = max(map(len, chains.values()), default=0)
    levels = {level: {chain[level] for chain in chains.values() if len(chain) > level} for level in range(depth)}
    varied = [level for level, names in levels.items() if len(names) > 1]
    if not varied:
        return {}
    abbreviated = [level for level in varied if vocabulary.are_expressions(levels[level])]
    plausible = [level for level in varied if not kind_of(levels[level])]
    chosen = (abbreviated or plausible or varied)[0]
    if not abbreviated and not plausible:
        kind = kind_of(levels[chosen])
        listing.doubts.append(
            f"The folders {some(levels[chosen])} look like {kind}, not classes. {_USE_A_MANIFEST}"
            + (" To tell the people apart, set task: identity." if "people" in str(kind) else "")
        )
    elif not abbreviated:
        for rival in plausible[1:]:
            if _is_rival(chains.values(), rival, chosen) and not all(name.isdigit() for name in levels[rival]):
                example = min(folder for folder, chain in chains.items() if len(chain) > rival)
                outer, inner = (example.split("/").index(chains[example][level]) + 1 for level in (chosen, rival))
                listing.doubts.append(
                    f"The classes could be {some(levels[chosen])} or {some(levels[rival])}. "
                    f"Set class_level: {outer} for the first, or class_level: {inner} for the second."
                )
    return {folder: chain[chosen] for folder, chain in chains.items() if len(chain) > chosen}


def _at_one_depth(chains: Mapping[str, Chain]) -> dict[str, Chain]:
    """Drop the extra wrapping of a set that was unpacked twice: `faces/pain` and `old/faces/pain`."""
    least_depth: dict[str, int] = {}
    for chain in filter(None, chains.values()):
        least_depth[chain[-1]] = min(len(chain), least_depth.get(chain[-1], len(chain)))
    extra: dict[Chain, int] = defaultdict(int)
    for chain in filter(None, chains.values()):
        if len(chain) > least_depth[chain[-1]] and not kind_of([chain[-1]]):
            extra[chain[:-1]] = max(extra[chain[:-1]], len(chain) - least_depth[chain[-1]])
    return {folder: chain[extra[chain[:-1]] :] for folder, chain in chains.items()}


def _is_rival(chains: Collection[Chain], inner: int, outer: int) -> bool:
    """Whether the inner names lie as classes would: all in one outer folder, or each in several, as under people."""
    pairs = {(chain[inner], chain[outer]) for chain in chains if len(chain) > inner}
    parents = Counter(name for name, _ in pairs)
    return len({parent for _, parent in pairs}) == 1 or 2 * sum(count > 1 for count in parents.values()) > len(parents)
