"""From a path to a listing: which layout it is, and what that layout's reader finds."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.parameters import checked
from fer_bench.datasets import folder_readers, table_readers, vocabulary
from fer_bench.datasets.archives import Scratch
from fer_bench.datasets.listing import Listing, Skipped
from fer_bench.datasets.tables import CsvFile, open_table
from fer_bench.datasets.tree import Tree, natural_key, open_tree

TABLE_LAYOUTS: dict[str, Callable[..., Listing]] = {
    "manifest": table_readers.manifest,
    "fer2013_csv": table_readers.fer2013_csv,
    "ckplus_csv": table_readers.ckplus_csv,
}
LAYOUTS: dict[str, Callable[..., Listing]] = {
    "class_folders": folder_readers.class_folders,
    "jaffe": folder_readers.jaffe,
    "ckplus": folder_readers.ckplus,
    "ckplus48": folder_readers.ckplus48,
    "fer2013": folder_readers.fer2013,
    "orl": folder_readers.orl,
    "yale_a": folder_readers.yale_a,
    "yale_b": folder_readers.yale_b,
    "cmu": folder_readers.cmu,
    **TABLE_LAYOUTS,
}


def read_listing(path: Path, layout: str | None, options: Mapping[str, Any]) -> Listing:
    """The listing of a folder, archive or CSV file. Its files can be read as long as it lives."""
    if layout is not None and layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    require_path(path)
    scratch = Scratch()
    with located(path):
        tree = open_tree(path, scratch)
        if layout is None and "subject_pattern" in options:
            layout = "class_folders"
        table = _table_in(tree, required=layout in TABLE_LAYOUTS) if layout in (None, *TABLE_LAYOUTS) else None
        if table is None and not tree.images:
            raise InputError("it holds no images, and no CSV file that this layout reads.")
        layout = layout or (table_readers.recognise_table(table) if table else folder_readers.recognise_folders(tree))
        with located(f"layout {layout}"):
            settings = checked(LAYOUTS[layout], options)
        listing = LAYOUTS[layout](table or tree, **settings)
        if not listing.images:
            raise InputError("it lists no images.")
        if table:
            used = {entry.source.resolve() for entry in listing.images if isinstance(entry.source, Path)}
            unlisted = (name for name in tree.images if (tree.root / name).resolve() not in used)
            listing.skipped += [Skipped(str(name), f"not listed in {table.path.name}") for name in unlisted]
        listing.layout, listing.skipped = layout, sorted(listing.skipped + tree.unused(), key=natural_key)
        _standardise(listing)
        listing.unpacked = scratch
        return listing


def require_path(path: Path) -> None:
    if not path.exists():
        siblings = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        near = get_close_matches(path.name, siblings, n=1)
        raise InputError(f"{path} does not exist." + (f" Did you mean '{path.parent / near[0]}'?" if near else ""))


def _table_in(tree: Tree, required: bool) -> CsvFile | None:
    """The one table that describes the set, taken out of `tree.tables`."""
    named = [name for name in tree.tables if name.stem.lower() in ("manifest", "fer2013")]
    candidates = named or tree.tables
    if len(candidates) == 1 and (named or required or not tree.images):
        tables = [open_table(tree.root / candidates[0])]
    else:
        tables = []
        for name in candidates:
            with suppress(InputError):
                tables.append(open_table(tree.root / name))
    if len(tables) > 1:
        names = ", ".join(str(table.path.relative_to(tree.root)) for table in tables[:5])
        raise InputError(f"several tables could describe the set ({names}). Give the path of the one to use.")
    if not tables and required:
        raise InputError("it holds no CSV file with the columns that this layout needs.")
    tree.tables = [name for name in tree.tables if not tables or tree.root / name != tables[0].path]
    return tables[0] if tables else None


def _standardise(listing: Listing) -> None:
    entries = listing.images
    labels = vocabulary.standard_labels([entry.label for entry in entries])
    subjects = vocabulary.one_spelling([entry.subject or "" for entry in entries])
    splits = {entry.split for entry in entries}
    # One folder called `train` or `test` is a wrapping folder, not a split.
    has_split = len(splits - {None}) > 1
    if has_split and None in splits:
        stray = next(entry.name for entry in entries if entry.split is None)
        raise InputError(f"{stray} is in none of the train, validation and test folders. Move it into one, or away.")
    listing.images = [
        entry._replace(label=label, subject=subject or None, split=entry.split if has_split else None)
        for entry, label, subject in zip(entries, labels, subjects, strict=True)
    ]
