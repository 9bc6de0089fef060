"""From a path to a listing: which layout it is, and what that layout's reader finds."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.parameters import checked
from fer_bench.datasets import ids, vocabulary
from fer_bench.datasets.files.archives import Scratch
from fer_bench.datasets.files.tree import Tree, natural_key, open_tree
from fer_bench.datasets.leftovers import check_leftovers, naming_leftovers
from fer_bench.datasets.listing import Listing
from fer_bench.datasets.readers import KNOWN, Layout, follow_split_folders
from fer_bench.datasets.splits import split_all_or_none

LAYOUTS: dict[str, Callable[..., Listing]] = {
    each.name: each.read for each in sorted(KNOWN, key=lambda each: each.name)
}


def read_listing(path: Path, layout: str | None, options: Mapping[str, Any]) -> Listing:
    """The listing of a folder, archive or CSV file. Its files can be read as long as it lives.

    Pass it through `selection.select`, which refuses it if it is in doubt.

    Parameters
    ----------
    path : where the set is.
    layout : a name in `LAYOUTS`, or None to recognise it. Naming the layout turns doubts into notes.
    options : the layout's own, such as `frames`.

    Examples
    --------
    >>> read_listing(Path("KDEF"), None, {"frontal": True}).layout  # doctest: +SKIP
    'kdef'
    """
    if layout is not None and layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    require_path(path)
    scratch = Scratch()
    with located(path):
        tree = open_tree(path, scratch)
        if not tree.images and not tree.tables:
            raise InputError("it holds no images, and no CSV file that this layout reads.")
        chosen = _choose(tree, layout, options)
        with located(f"layout {chosen.name}"):
            settings = checked(chosen.read, options)
        tree.read_as = chosen.name
        with naming_leftovers(tree):
            listing = chosen.read(tree, **settings)
        if not listing.images:
            raise InputError("it lists no images.")
        if chosen.family:
            follow_split_folders(listing)
        check_leftovers(tree, listing)
        _standardise_names(listing)
        split_all_or_none(listing)
    listing.layout, listing.family = chosen.name, chosen.family
    listing.skipped = sorted(listing.skipped + tree.unused(), key=lambda each: natural_key(each.path))
    listing.unpacked = scratch
    if layout is not None:
        listing.notes, listing.doubts = listing.doubts + listing.notes, []
    return listing


def require_path(path: Path) -> None:
    if not path.exists():
        siblings = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        near = get_close_matches(path.name, siblings, n=1)
        raise InputError(f"{path} does not exist." + (f" Did you mean '{path.parent / near[0]}'?" if near else ""))


def _choose(tree: Tree, name: str | None, options: Mapping[str, Any]) -> Layout:
    asked_for = [each for each in KNOWN if each.name == name or (name is None and options.keys() & each.chosen_by)]
    return asked_for[0] if asked_for else next(each for each in KNOWN if each.recognises(tree))


def _standardise_names(listing: Listing) -> None:
    labels = vocabulary.standard_labels([image.label for image in listing.images])
    subjects = vocabulary.one_spelling([image.subject or "" for image in listing.images])
    labels, label_notes = ids.one_number_format(labels, "Labels")
    subjects, subject_notes = ids.one_number_format(subjects, "Subject ids")
    listing.notes += label_notes + subject_notes + _near_spellings(set(labels))
    listing.doubts += ids.lost_prefixes(set(subjects))
    listing.images = [
        image._replace(label=label, subject=subject or None)
        for image, label, subject in zip(listing.images, labels, subjects, strict=True)
    ]


def _near_spellings(labels: set[str]) -> list[str]:
    return [
        f"'{label}' is a class of its own, beside {meant}. If it is the same, spell it so."
        for label in sorted(labels)
        if (meant := vocabulary.misspelt_expression(label)) in labels
    ]
