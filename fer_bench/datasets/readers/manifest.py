"""A user's own table of files or of pixels."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fer_bench.core.errors import InputError, located, some, unknown
from fer_bench.datasets import ids, vocabulary
from fer_bench.datasets.attributes import MAX_VALUES, tidy_values
from fer_bench.datasets.columns import Columns, places_of, setting
from fer_bench.datasets.files.tables import CsvFile, open_table
from fer_bench.datasets.files.tree import Tree, basename, folder_of, natural_key
from fer_bench.datasets.listing import Box, ListedImage, Listing
from fer_bench.datasets.matching import disagreeing
from fer_bench.datasets.readers._cells import box_of, eyes_of, pixels_of, split_of
from fer_bench.datasets.readers._folder_kinds import folder_splits
from fer_bench.datasets.readers._folders import expression_folders
from fer_bench.datasets.readers._layout import Layout
from fer_bench.datasets.readers._tables import ImageFinder, describing_tables, split_in_path

# Columns that are groups without being named.
_USUAL_GROUPS = ("pose", "sex", "gender", "session", "light", "lighting")


def read(
    tree: Tree,
    codes: vocabulary.Codes | None = None,
    columns: Columns | None = None,
    groups: str | list[str] | None = None,
) -> Listing:
    """Columns path and label; optionally subject, split, the eyes and a box. `columns` says which is which.

    `groups` names further columns, by which results are broken down.
    """
    named = [name.strip() for name in groups.split(",")] if isinstance(groups, str) else groups or []
    tables = describing_tables(tree, columns)
    if not tables:
        # Opening one says what it lacks.
        if tree.tables:
            open_table(tree.root / tree.tables[0], columns=columns)
        raise InputError("it holds no CSV file with the columns that this layout needs.")
    if len({(table.has("subject"), table.has("pixels")) for table in tables.values()}) > 1:
        raise InputError(f"{some(tables)} differ in their columns. Give each the same.")
    tree.used.update(tables)

    listing = Listing([])
    for name, table in tables.items():
        images = list(_listed(tree, name, table, codes, is_alone=len(tables) == 1))
        images = _with_attributes(images, table, named)
        with located(name):
            listing.notes += ids.check_for_missing(images)
            _check_missing_labels(images)
        listing.images += images
    first = next(iter(tables.values()))
    _check_groups(named, listing)
    _tell_of_unused_columns(first, listing, named)
    _tell_of_numbers(first, listing, codes)
    if first.has("pixels"):
        listing.cropped = True
    else:
        with located(some(tables)):
            listing.images = _named_apart(sorted(listing.images, key=lambda image: natural_key(image.name)))
        _tell_of_folders(first, listing)
    if any(image.eyes or image.box for image in listing.images):
        listing.cropped = False
    listing.leave_out(_unlisted(tree, listing), f"not listed in {some(tables)}", with_note=True)
    return listing


def _listed(
    tree: Tree, name: str, table: CsvFile, codes: vocabulary.Codes | None, is_alone: bool
) -> Iterator[ListedImage]:
    """Images are named from the table's folder, or from the set's if it has a table for each split."""
    finder, start = ImageFinder(tree, name), table.path.parent if is_alone else tree.root
    for line, row in table.rows():
        with located(f"{name}, row {line}"):
            label = _label(row, codes)
            split = split_of(row) or (None if is_alone else split_in_path(name))
            facts = label, row.get("subject"), split, eyes_of(row), line, box_of(row)
            if "pixels" in row:
                image = ListedImage(f"row {line}" if is_alone else f"{name}, row {line}", pixels_of(row), *facts)
            else:
                file = finder.find(row["path"])
                is_absolute = file == Path(row["path"]) and file.is_absolute()
                image = ListedImage(str(file) if is_absolute else os.path.relpath(file, start), file, *facts)
        yield image


def _with_attributes(images: list[ListedImage], table: CsvFile, named: list[str]) -> list[ListedImage]:
    """`images` has one for each of the table's rows."""
    names: dict[int, str] = {}
    for name in (*_USUAL_GROUPS, *named):
        places = places_of(name, table.header)
        if name in named and not places:
            raise unknown(f"column of {table.path.name}", name, filter(None, table.header))
        if name in named and len(places) > 1:
            raise InputError(f"{table.path.name} has {len(places)} columns called '{name}'. Rename all but one.")
        if len(places) == 1:
            names[places[0]] = name
    if not names:
        return images
    return [
        image._replace(attributes={name: cells[at] for at, name in names.items()})
        for image, (_, cells) in zip(images, table.cells(), strict=True)
    ]


def _check_groups(named: list[str], listing: Listing) -> None:
    for name in named:
        values = set(tidy_values([image.attributes.get(name, "") for image in listing.images])) - {""}
        if len(values) > MAX_VALUES:
            raise InputError(
                f"groups: '{name}' has {len(values):,} different values, above the limit of {MAX_VALUES}. "
                "Add a column that sorts them into a few bands, such as 20-39."
            )
        if len(values) < 2:
            listing.notes.append(f"The column '{name}' tells no images apart, so it makes no groups.")


def _label(row: dict[str, str], codes: vocabulary.Codes | None) -> str:
    for column in ("pixels" if "pixels" in row else "path", "label", "subject"):
        if row.get(column) == "":
            raise InputError(f"the {column} is empty. Fill it in or remove the row.")
    if ids.is_written_for_missing(row["label"]):
        raise InputError(f"the label '{row['label']}' stands for a missing value. Fill it in or remove the row.")
    return vocabulary.from_code(row["label"], codes) if codes else row["label"]


def _check_missing_labels(images: list[ListedImage]) -> None:
    """`NA` could be a class among initials, but not among expressions or numbers."""
    labels = {image.label for image in images}
    if "NA" in labels and (vocabulary.are_expressions(labels - {"NA"}) or all(map(str.isdigit, labels - {"NA"}))):
        row = next(image.row for image in images if image.label == "NA")
        raise InputError(f"row {row}: the label 'NA' stands for a missing value. Fill it in or remove the row.")


def _named_apart(images: list[ListedImage]) -> list[ListedImage]:
    """A photo can be listed once for each box in it. Its faces are then named `a.jpg#1`, `a.jpg#2` and so on."""
    faces: dict[object, dict[Box | None, ListedImage]] = {}
    for image in images:
        others = faces.setdefault(image.source, {})
        if first := next((other for box, other in others.items() if not box or image.box in (box, None)), None):
            raise InputError(f"row {image.row}: '{image.name}' is already in row {first.row}. Remove one of the rows.")
        others[image.box] = image
    return [
        image._replace(name=f"{image.name}#{number}") if len(shown) > 1 else image
        for shown in faces.values()
        for number, image in enumerate(shown.values(), start=1)
    ]


def _unlisted(tree: Tree, listing: Listing) -> list[str]:
    files = {image.source for image in listing.images if isinstance(image.source, Path)}
    others = [name for name in tree.images if tree.root / name not in files]
    real = {file.resolve() for file in files} if others else set()
    return [name for name in others if (tree.root / name).resolve() not in real]


def _tell_of_unused_columns(table: CsvFile, listing: Listing, groups: list[str]) -> None:
    for role, name in table.hints().items():
        meaning = "face's left, top, width and height" if role == "box" else role
        listing.doubts.append(
            f"{table.path.name}: the column '{name}' is not used. "
            f"If it gives the {meaning}, set {setting({**table.given, role: name})}."
        )
    # Labelling tools write the image's size beside each box.
    unused = [name for name in table.unused_columns() if not places_of(name, ["width", "height", *groups])]
    if unused and not table.has("subject") and "subject" not in table.given:
        listing.notes.append(
            f"{table.path.name} has no subject column, and {some(unused, 8)} went unused. "
            "If one of them tells who is shown, set columns: {subject: ITS_NAME}."
        )


def _tell_of_numbers(table: CsvFile, listing: Listing, codes: vocabulary.Codes | None) -> None:
    counts = Counter(image.label for image in listing.images)
    if codes:
        listing.notes.append(f"The labels are read as: {vocabulary.meanings(codes)}.")
    elif counts and all(label.removesuffix(".0").isdecimal() for label in counts):
        example = ", ".join(f"{number}: NAME" for number in sorted(counts, key=natural_key)[:12])
        # Whoever brings a table of pixels expects some known set's classes.
        (listing.doubts if table.has("pixels") else listing.notes).append(
            f"The labels in {table.path.name} are numbers, and nothing settles what they stand for. Set "
            f"codes: {{{example}}}, or set codes to the set whose numbers they are: {', '.join(vocabulary.CODES)}."
        )


def _tell_of_folders(table: CsvFile, listing: Listing) -> None:
    """The table decides, but the user hears where the paths say more, or otherwise."""
    images = listing.images
    folders = [folder_of(image.name) for image in images]
    classes, splits = expression_folders(set(folders)), folder_splits(set(folders))
    homes = [classes.get(folder) or basename(folder) for folder in folders]
    otherwise = "lie in another class's folder. The table is used; for the folders, set layout: class_folders."
    listing.counted_notes[otherwise] = {
        images[at].name: f"{images[at].name}, listed as {images[at].label}"
        for at in disagreeing([image.label for image in images], homes)
    }
    if len(set(splits.values()) - {None}) < 2:
        return
    if not images[0].split:
        listing.notes.append(f"The train and test folders are pooled, as {table.path.name} has no split column.")
    else:
        listing.counted_notes["lie in another split's folder. The table's split is used."] = {
            each.name: each.place for each in images if splits[folder_of(each.name)] not in (None, each.split)
        }


LAYOUT = Layout("manifest", read, lambda tree: bool(describing_tables(tree)), chosen_by=("columns",))
