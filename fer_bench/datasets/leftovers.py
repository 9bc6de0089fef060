"""What a reader left unused that could change a result: tables of labels or people, archives and photos."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from fer_bench.core.errors import InputError, some
from fer_bench.datasets import vocabulary
from fer_bench.datasets.archives import archive_stem
from fer_bench.datasets.listing import ListedImage, Listing
from fer_bench.datasets.tables import column_named, plain_rows
from fer_bench.datasets.tree import Tree, stem_of

# Label tables lie near the top. Below them there can be a file of landmarks for each image.
_MOST_TABLES_READ = 20
_UNREAD_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".mat")
_UNREAD_PHOTOS = (".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".rw2", ".raf", ".psd", ".jxl")
_HOW_TO_USE = "To use it, save it as manifest.csv with the columns path, label and, if known, subject and split."


def check_leftovers(tree: Tree, listing: Listing) -> None:
    """Add the doubts and notes to `listing`."""
    _check_archives(tree, listing)
    if photos := tree.documents(_UNREAD_PHOTOS):
        listing.notes.append(f"The format of {some(photos)} cannot be read. To use them, save them as JPEG or PNG.")
    # A set whose labels came from a file has no use for more of them.
    if tree.used:
        return
    tables = list(map(str, tree.tables))
    readable = sorted([*tables, *tree.documents(".txt")], key=lambda name: name.count("/"))[:_MOST_TABLES_READ]
    images = _by_any_name(listing) if readable else {}
    unused = {*tables, *tree.documents(_UNREAD_FORMATS)}
    for name in readable:
        with suppress(InputError, OSError):
            header, columns = _columns_by_image(tree, name, images)
            for position, column in columns.items():
                unused.add(name)
                if doubt := _doubt(column_named(header[position]) if position < len(header) else None, column, listing):
                    listing.doubts.append(f"{name} is not used, but {doubt} {_HOW_TO_USE}")
                    break
    if unused:
        listing.notes.append(f"Labels come from the folders and file names, not from {some(unused)}. {_HOW_TO_USE}")


@contextmanager
def blaming_archives(tree: Tree) -> Iterator[None]:
    """Add to a reader's refusal that what it lacks may be in an archive."""
    try:
        yield
    except InputError as error:
        if packed := _still_packed(tree):
            raise InputError(f"{error} Still packed: {some(packed)}.") from None
        raise


def _still_packed(tree: Tree) -> dict[str, str]:
    """The stem of each archive that has no folder of its name."""
    unpacked = {folder.rpartition("/")[2].lower() for folder in tree.folders} | {tree.root.name.lower()}
    stems = {str(name): archive_stem(name) or "" for name in tree.archives}
    return {name: stem for name, stem in stems.items() if stem.lower() not in unpacked}


def _check_archives(tree: Tree, listing: Listing) -> None:
    packed = _still_packed(tree)
    present = {vocabulary.label_key(image.label) for image in listing.images}
    present |= {image.split for image in listing.images if image.split}
    for name, stem in packed.items():
        holds = vocabulary.expression(stem, False) or vocabulary.split(stem)
        if holds and holds not in present:
            listing.doubts.append(f"{name} is still packed, so the set would lack its {holds} images. Unpack it.")
    if packed:
        listing.notes.append(f"Archives beside unpacked files are not read: {some(packed)}.")


def _by_any_name(listing: Listing) -> dict[str, ListedImage]:
    """Each image under its stem, and under its folder and stem, wherever that is no other image's."""
    found = defaultdict(list)
    for image in listing.images:
        for key in set(_keys(image.name)):
            found[key].append(image)
    return {key: images[0] for key, images in found.items() if len(images) == 1}


def _keys(path: str) -> list[str]:
    """From the most telling to the least."""
    parts = path.replace("\\", "/").split("/")
    return ["/".join([*parts[-depth:-1], stem_of(parts[-1])]) for depth in (3, 2, 1)]


def _columns_by_image(
    tree: Tree, name: str, images: Mapping[str, ListedImage]
) -> tuple[list[str], dict[int, list[tuple[ListedImage, str]]]]:
    """The header, and each other column's cells with their images, if a column of the table names images."""
    rows = [cells for _, cells in plain_rows(tree.path(name))]

    def image_in(cell: str) -> ListedImage | None:
        # 0.5 is a measurement, not the image 0.
        is_fraction = "." in cell and cell.rpartition(".")[2].isdigit()
        return None if is_fraction else images.get(cell) or next(filter(None, map(images.get, _keys(cell))), None)

    named = defaultdict(set)
    for cells in rows[:1000]:
        for position, cell in enumerate(cells[:10]):
            if image := image_in(cell):
                named[position].add(image.name)
    # A file name is surer than a row number, which may happen to be a stem.
    key = max(named, key=lambda position: (len(named[position]), "." in "".join(rows[-1][position:][:1])), default=None)
    if key is None or len(named[key]) < 2:
        return [], {}
    header: list[str] = []
    columns = defaultdict(list)
    for cells in rows:
        if key < len(cells) and (image := image_in(cells[key])):
            for position, cell in enumerate(cells[:30]):
                if position != key and cell:
                    columns[position].append((image, cell))
        elif not columns and (not header or any(map(column_named, cells))):
            header = cells
    return header, columns


def _doubt(role: str | None, column: list[tuple[ListedImage, str]], listing: Listing) -> str | None:
    """What the column says that the listing does not. `role` is what its header calls it."""
    values = {vocabulary.label_key(cell) for _, cell in column}
    if role == "subject":
        return (
            None if listing.images[0].subject else "it tells who is shown, which keeps people out of their own tests."
        )
    if len(values) > 1 and all(map(vocabulary.split, values)):
        return None if all(image.split for image, _ in column) else "it gives a split."

    classes = {vocabulary.label_key(label) for label in {image.label for image, _ in column}}
    shared = 2 * len(values & classes) > len(values) and not all(map(str.isdigit, values))
    if shared or (vocabulary.are_expressions(values) and vocabulary.are_expressions(classes)):
        wrong = [
            (image, cell) for image, cell in column if vocabulary.label_key(cell) != vocabulary.label_key(image.label)
        ]
    else:
        # Codes, or words of another language, agree if each stands for one folder.
        pairs = Counter((cell, image.label) for image, cell in column)
        meaning = {cell: label for (cell, label), _ in reversed(pairs.most_common())}
        wrong = [(image, cell) for image, cell in column if meaning[cell] != image.label]
        looks_like_labels = len(values) == len(classes) and len(wrong) < len(column) / 4
        if role != "label" and not looks_like_labels:
            return None
    if not wrong:
        return None
    image, cell = wrong[0]
    return (
        f"it disagrees with the folders and file names on {len(wrong):,} of {len(column):,} images: "
        f"it has '{cell}' for {image.name}."
    )
