"""Feature selection as plain data: the units that a mask keeps or drops, a mask as text, and its fitness."""

import re
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict

from fer_bench.core.arrays import Array

MAX_UNITS = 10_000

Transfer: TypeAlias = Literal["threshold", "s1", "s2", "s3", "s4", "v1", "v2", "v3", "v4"]

_MASK_TEXT = re.compile(r"(\d+) of (\d+): ([0-9a-f]+)")


class Part(NamedTuple):
    """So many `units` that take turns along a row, each with `run` columns at a time."""

    units: int
    run: int

    def of(self, columns: int) -> Array:
        """The unit that each of so many columns belongs to."""
        return np.arange(columns) // self.run % self.units


class Grid(NamedTuple):
    """Cells on the face, numbered row by row. The edges are shares of its height and width."""

    rows: int
    columns: int
    top: float = 0
    bottom: float = 1
    left: float = 0
    right: float = 1


class Layout(NamedTuple):
    """How a feature's row is made up. `grid` places the part called `cells`."""

    parts: dict[str, Part]
    grid: Grid


class MaskSpace(BaseModel):
    """What a search of masks chooses among, and how."""

    model_config = ConfigDict(frozen=True)

    # What a unit is, in the plural: columns, groups, or a feature's part.
    unit: str
    offered: int
    # As in `Part`; None for equal groups of neighbouring columns.
    run: int | None = None
    # Where the units lie on the face, if they have places, and how many in a row share a cell.
    grid: Grid | None = None
    units_a_cell: int = 1
    penalty: float = 0
    transfer: Transfer = "threshold"
    baselines: bool = True

    def fitness(self, score: float, kept: int) -> float:
        """As papers have it, where lower is better: the error and the share kept, weighed by `penalty`."""
        return (1 - self.penalty) * (1 - score) + self.penalty * kept / self.offered


def mask_text(bits: Array) -> str:
    """A mask as a candidate's value, such as "3 of 8: a8". Text can be compared, hashed and stored as it is."""
    return f"{np.count_nonzero(bits)} of {len(bits)}: {np.packbits(bits).tobytes().hex()}"


def mask_bits(text: str) -> Array:
    if not (found := _MASK_TEXT.fullmatch(text)):
        raise ValueError(f"{text!r} is no mask")
    return np.unpackbits(np.frombuffer(bytes.fromhex(found[3]), np.uint8), count=int(found[2])).astype(bool)


def count_kept(text: str) -> int:
    return int(text[: text.index(" ")])


def is_mask(value: Any) -> bool:
    return isinstance(value, str) and bool(_MASK_TEXT.fullmatch(value))


def abridged(value: Any) -> Any:
    """A mask as "3 of 8", and any other value as it is."""
    return value.partition(":")[0] if is_mask(value) else value
