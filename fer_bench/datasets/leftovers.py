"""What a reader left unused that could change a result: tables of labels or people, archives and photos."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from fer_bench.core.errors import InputError, some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.columns import setting
from fer_bench.datasets.files.archives import archive_stem
from fer_bench.datasets.files.tables import SEARCHED_COLUMNS, CsvFile, first_rows, likely_columns, table_of_images
from fer_bench.datasets.files.tree import Tree, basename
from fer_bench.datasets.listing import ListedImage, Listing
from fer_bench.datasets.matching import ImageIndex, disagreeing

# Label tables lie near the top. Below them there can be a file of landmarks for each image.
_MOST_TABLES_READ = 20
_UNREAD_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".mat")
_UNREAD_PHOTOS = (".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".rw2", ".raf", ".psd", ".jxl")


class _UnusedTable(NamedTuple):
    name: str
    table: CsvFile
    # The same with its likeliest columns given.
    guessed: CsvFile
    # The cells of each row that names one image.
    rows: list[tuple[ListedImage, list[str]]]

    @property
    def how_to_use(self) -> str:
        first = "" if self.guessed.has("label") else "add a label column and "
        return f"To use it, {first}set {setting(self.guessed.given)}."


def check_leftovers(tree: Tree, listing: Listing) -> None:
    """Add the doubts and notes to `listing`."""
    _check_archives(tree, listing)
    if photos := tree.documents(_UNREAD_PHOTOS):
        listing.notes.append(f"The format of {some(photos)} cannot be read. To use them, save them as JPEG or PNG.")
    # A set whose labels came from a file has no use for more of them.
    if tree.used:
        return
    unused = {*tree.tables, *tree.documents(_UNREAD_FORMATS)}
    for table in _tables_of(tree, listing.images):
        unused.add(table.name)
        if doubt := _doubt(table):
            listing.doubts.insert(0, f"{table.name} is not used, but {doubt} {table.how_to_use}")
    if unused:
        listing.notes.append(
            f"Labels come from the folders and file names, not from {some(unused)}. "
            "To use a table, save it as CSV and set columns, as in columns: {path: id, label: mood}."
        )


@contextmanager
def naming_leftovers(tree: Tree) -> Iterator[None]:
    """Add to a reader's refusal that what it lacks may be in an archive, or in a table with unknown columns."""
    try:
        yield
    except InputError as error:
        hints = [f"Still packed: {some(packed)}."] if (packed := _still_packed(tree)) else []
        if not tree.used and tree.read_as != "manifest":
            if table := next(_tables_of(tree, tree.unlabelled().images), None):
                hints.append(f"{table.name} lists the images. {table.how_to_use}")
            else:
                hints += [
                    f"{name} is empty or not UTF-8." for name in tree.tables[:3] if not first_rows(tree.root / name)
                ]
        raise InputError(" ".join([str(error), *hints])) from None


def _still_packed(tree: Tree) -> dict[str, str]:
    """The stem of each archive that has no folder of its name."""
    unpacked = {basename(folder).lower() for folder in tree.folders} | {tree.root.name.lower()}
    stems = {name: archive_stem(name) or "" for name in tree.archives}
    return {name: stem for name, stem in stems.items() if stem.lower() not in unpacked}


def _check_archives(tree: Tree, listing: Listing) -> None:
    packed = _still_packed(tree)
    present = {vocabulary.label_key(image.label) for image in listing.images}
    present |= {image.split for image in listing.images if image.split}
    for name, stem in packed.items():
        holds = vocabulary.expression_in_full(stem) or vocabulary.split(stem)
        if holds and holds not in present:
            listing.doubts.append(f"{name} is still packed, so the set would lack its {holds} images. Unpack it.")
    if packed:
        listing.notes.append(f"Archives beside unpacked files are not read: {some(packed)}.")


def _tables_of(tree: Tree, images: list[ListedImage]) -> Iterator[_UnusedTable]:
    """The tables that list some of the images."""
    names = sorted([*tree.tables, *tree.documents(".txt")], key=lambda name: name.count("/"))
    by_name = {image.name: image for image in images} if names else {}
    index = ImageIndex(by_name)
    for name in names[:_MOST_TABLES_READ]:
        with suppress(InputError, OSError):
            if table := table_of_images(tree.path(name), index.closest):
                guessed = replace(table, given=likely_columns(table, index.closest))
                matches = ((index.closest(guessed.by_role(cells).get("path", "")), cells) for _, cells in table.cells())
                rows = [(by_name[files[0]], cells) for files, cells in matches if len(files) == 1]
                if len(rows) > 1:
                    yield _UnusedTable(name, table, guessed, rows)


def _doubt(unused: _UnusedTable) -> str | None:
    """What the table says that the listing does not."""
    images, rows = zip(*unused.rows, strict=True)
    if unused.table.has("subject") and not images[0].subject:
        return "it tells who is shown, which keeps people out of their own tests."
    if unused.guessed.has("split") and not all(image.split for image in images):
        return "it gives a split."
    labels = tuple(unused.guessed.by_role(cells).get("label", "") for cells in rows)
    for cells in (labels, *islice(zip(*rows, strict=False), SEARCHED_COLUMNS)):
        are_labels = (cells is labels and unused.table.has("label")) or vocabulary.are_expressions(set(cells))
        if wrong := disagreeing(cells, [image.label for image in images], are_labels):
            return (
                f"it disagrees with the folders and file names on {len(wrong):,} of {len(images):,} images: "
                f"it has '{cells[wrong[0]]}' for {images[wrong[0]].name}."
            )
    return None
