"""Layouts that a CSV file describes: manifests, and FER2013's rows of pixels."""

import math
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, located, unknown
from fer_bench.datasets import vocabulary
from fer_bench.datasets.listing import SPLITS, Eyes, ListedImage, Listing, Skipped
from fer_bench.datasets.tables import EYE_COLUMNS, CsvFile
from fer_bench.datasets.tree import natural_key

_SIDE = 48
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")


def manifest(table: CsvFile, codes: Literal["fer2013", "ckplus"] | None = None) -> Listing:
    """Columns path and label; optionally subject, split, and left_eye_x ... right_eye_y."""
    _require(table, "path")
    entries = []
    first_rows: dict[Path, int] = {}
    for line, row in table.rows():
        with located(f"{table.path.name}, row {line}"):
            for column in ("path", "label", "subject"):
                if row.get(column) == "":
                    raise InputError(f"the {column} is empty. Fill it in or remove the row.")
            name = PurePosixPath(row["path"].replace("\\", "/"))
            source = table.path.parent / Path(name).expanduser()
            if not source.is_file():
                raise InputError(f"there is no file '{row['path']}'. Paths start at the manifest's folder.")
            if first_rows.setdefault(source, line) != line:
                raise InputError(f"'{name}' is already in row {first_rows[source]}. Remove one of the rows.")
            label = vocabulary.from_code(row["label"], codes) if codes else row["label"]
            entries.append(ListedImage(str(name), source, label, row.get("subject"), _split(row), _eyes(row)))
    entries.sort(key=lambda entry: natural_key(entry.name))
    return Listing(entries, cropped=False if any(entry.eyes for entry in entries) else None)


def fer2013_csv(table: CsvFile) -> Listing:
    """Columns emotion and pixels, and Usage for the official split."""
    return Listing(_pixel_rows(table, "fer2013"), cropped=True)


def ckplus_csv(table: CsvFile, contempt: bool = True) -> Listing:
    """CK+ in FER2013's columns, with 7 for contempt. Its Usage column shares people, so it is not used."""
    listing = Listing([], cropped=True)
    for entry in _pixel_rows(table, "ckplus_csv"):
        if contempt or entry.label != "contempt":
            listing.images.append(entry._replace(split=None))
        else:
            listing.skipped.append(Skipped(entry.name, "contempt is left out"))
    return listing


def recognise_table(table: CsvFile) -> str:
    if not table.has("pixels"):
        return "manifest"
    # Contempt is 2% of CK+ or more. A lone 7 among FER2013's codes is a mistake, and is reported as one.
    sevens = [row["label"].lower() in ("7", "7.0", "contempt") for _, row in table.rows()]
    is_ckplus = table.path.name.lower().startswith("ck") or sum(sevens) >= max(2, len(sevens) / 100)
    return "ckplus_csv" if is_ckplus else "fer2013_csv"


def _require(table: CsvFile, column: str) -> None:
    if not table.has(column):
        raise InputError(f"{table.path.name} has no column '{column}', which this layout needs.")


def _pixel_rows(table: CsvFile, codes: str) -> list[ListedImage]:
    _require(table, "pixels")
    entries = []
    for line, row in table.rows():
        with located(f"{table.path.name}, row {line}"):
            label = vocabulary.expression(row["label"]) or vocabulary.from_code(row["label"], codes)
            entries.append(ListedImage(f"row {line}", _pixels(row["pixels"]), label, split=_split(row)))
    return entries


def _pixels(text: str) -> Array:
    try:
        values = np.fromstring(text, sep=" ", dtype=np.int64)
    except ValueError:
        values = None
    if values is None or ((values < 0) | (values > 255)).any():
        raise InputError("pixels must be whole numbers from 0 to 255, with spaces between. Correct or remove the row.")
    if len(values) != _SIDE**2:
        raise InputError(
            f"it has {len(values):,} pixels, not {_SIDE**2:,} ({_SIDE} x {_SIDE}). Correct or remove the row."
        )
    return values.astype(np.uint8).reshape(_SIDE, _SIDE)


def _split(row: dict[str, str]) -> str | None:
    if "split" not in row:
        return None
    if (split := vocabulary.split(row["split"])) is None:
        raise unknown("split", row["split"], SPLITS)
    return split


def _eyes(row: dict[str, str]) -> Eyes | None:
    cells = [row.get(column, "") for column in EYE_COLUMNS]
    if all(cell.lower() in _NO_VALUE for cell in cells):
        return None
    try:
        left_x, left_y, right_x, right_y = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        raise InputError(f"the eye positions are {cells}. Give four numbers or leave all four empty.") from None
    if not 2 <= math.dist((left_x, left_y), (right_x, right_y)) < math.inf:
        raise InputError(f"the eye positions are {cells}. Give two different points, in pixels.")
    # Some tools mean the person's left, which would turn the face upside down.
    return (left_x, left_y, right_x, right_y) if left_x <= right_x else (right_x, right_y, left_x, left_y)
