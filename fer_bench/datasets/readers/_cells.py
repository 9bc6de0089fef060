"""What the cells of a table's row say."""

import math
import re

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, unknown
from fer_bench.datasets import vocabulary
from fer_bench.datasets.columns import BOX_BY_CORNERS, BOX_BY_SIZE, EYE_COLUMNS
from fer_bench.datasets.listing import SPLITS, Box, Eyes

_SIDE = 48
_NO_POSITION = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
# Anything smaller is a share of the image's size, not a count of pixels.
_LEAST_PIXELS = 2


def split_of(row: dict[str, str]) -> str | None:
    if "split" not in row:
        return None
    if not row["split"]:
        raise InputError(f"the split is empty. Fill in one of {', '.join(SPLITS)}, or remove the row.")
    if (split := vocabulary.split(row["split"])) is None:
        raise unknown("split", row["split"], SPLITS)
    return split


def pixels_of(row: dict[str, str]) -> Array:
    try:
        values = np.fromstring(row["pixels"], sep=" ", dtype=np.int64)
    except ValueError:
        values = None
    if values is None or ((values < 0) | (values > 255)).any():
        raise InputError("pixels must be whole numbers from 0 to 255, with spaces between. Correct or remove the row.")
    if len(values) != _SIDE**2:
        raise InputError(
            f"it has {len(values):,} pixels, not {_SIDE**2:,} ({_SIDE} x {_SIDE}). Correct or remove the row."
        )
    return values.astype(np.uint8).reshape(_SIDE, _SIDE)


def eyes_of(row: dict[str, str]) -> Eyes | None:
    cells = [row.get(column, "") for column in EYE_COLUMNS]
    if not (numbers := _four_numbers(cells, "the eye positions are")):
        return None
    # Some tools mean the person's left, which would turn the face upside down.
    left, right = sorted([(numbers[0], numbers[1]), (numbers[2], numbers[3])])
    if math.dist(left, right) < _LEAST_PIXELS:
        raise InputError(f"the eye positions are {cells}. Give two different points, in pixels.")
    return *left, *right


def box_of(row: dict[str, str]) -> Box | None:
    roles = BOX_BY_CORNERS if "right" in row else BOX_BY_SIZE
    cells = re.split(r"[,;\s]+", row["box"].strip("[]() ")) if "box" in row else [row.get(role, "") for role in roles]
    if not (numbers := _four_numbers(cells, f"the box's {', '.join(roles)} are")):
        return None
    left, top, across, down = numbers
    box = Box(left, top, across - left, down - top) if "right" in row else Box(left, top, across, down)
    if min(box.width, box.height) < _LEAST_PIXELS:
        raise InputError(
            f"the box's {', '.join(roles)} are {cells}. Give them in pixels. "
            "If these columns are not the face's box, set columns: {box: null}."
        )
    return box


def _four_numbers(cells: list[str], what: str) -> list[float]:
    """Or none, if the cells are empty."""
    if all(cell.lower() in _NO_POSITION for cell in cells):
        return []
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        numbers = []
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)):
        raise InputError(f"{what} {cells}. Give four numbers or leave all four empty.")
    return numbers
