"""The values that one parameter may take, as a sweep file writes them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from fer_bench.core.errors import InputError, unknown
from fer_bench.core.masks import MaskSpace, mask_text

RANGE_KINDS = ("log2", "log10", "log", "float", "int", "choice")
_BASES = {"log2": 2.0, "log10": 10.0}
MAX_STEPS = 1_000_000


class Range(BaseModel):
    """For `log2` and `log10`, the ends and the step are exponents."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["log2", "log10", "log", "float", "int", "choice", "mask"]
    low: float = 0
    high: float = 0
    step: float | None = None
    choices: list[Any] = []
    # Whether planning is to cut it at the training data's rank; and whether it then reached that rank.
    up_to_rank: bool = False
    ends_at_rank: bool = False
    # Of the kind `mask`, which planning makes and no sweep file writes.
    mask: MaskSpace | None = None

    @classmethod
    def parse(cls, written: Any, is_bound_by_rank: bool = False) -> Self:
        """From `{log2: [-8, 8], step: 0.2}` and the like, or from a list of choices.

        The range of a parameter that `is_bound_by_rank` may also say `up_to_rank: true`.
        """
        if not isinstance(written, Mapping):
            written = {"choice": written}
        if "up_to_rank" in written:
            return cls._marked_up_to_rank(written, is_bound_by_rank)
        for key in written:
            if key not in (*RANGE_KINDS, "step"):
                raise unknown("key", key, (*RANGE_KINDS, "step"))
        kinds = [key for key in written if key != "step"]
        if len(kinds) != 1:
            raise InputError(f"a range needs exactly one of: {', '.join(RANGE_KINDS)}.")
        kind, step = kinds[0], written.get("step")
        values = written[kind].tolist() if hasattr(written[kind], "tolist") else written[kind]
        if kind in ("choice", "log") and step is not None:
            raise InputError(f"{kind} takes no step. For steps on a log scale, use log2 or log10.")
        if kind != "choice":
            return cls._between(kind, values, step)
        if not isinstance(values, list | tuple | range) or not values:
            raise InputError("the choices are empty; give a list such as [1, 10, 100].")
        return cls(kind=kind, choices=list(values))

    @classmethod
    def _marked_up_to_rank(cls, written: Mapping[str, Any], is_bound_by_rank: bool) -> Self:
        if not is_bound_by_rank:
            raise InputError("up_to_rank is for n_components of a sweep's pca or within_class_pca.")
        if not isinstance(is_marked := written["up_to_rank"], bool):
            raise InputError(f"up_to_rank is true or false, not {is_marked!r}.")
        values = cls.parse({key: value for key, value in written.items() if key != "up_to_rank"})
        if is_marked and not all(type(end) is int for end in values.extremes):
            raise InputError("up_to_rank needs whole numbers: an int range, or choices.")
        return values.model_copy(update={"up_to_rank": is_marked})

    @classmethod
    def _between(cls, kind: Any, ends: Any, step: Any) -> Self:
        if not (isinstance(ends, list | tuple) and len(ends) == 2 and all(map(_is_number, ends))):
            raise InputError(f"{kind} needs two numbers, [low, high], not {ends!r}.")
        low, high = ends
        if low > high:
            raise InputError(f"the range [{low}, {high}] is reversed. Did you mean [{high}, {low}]?")
        if step is not None and not (_is_number(step) and step > 0):
            raise InputError(f"step must be a number above 0, not {step!r}.")
        if kind == "log" and low <= 0:
            raise InputError("a log range must be above 0. To give exponents, use log2 or log10.")
        if kind in _BASES and max(-low, high) * math.log10(_BASES[kind]) > 30:
            raise InputError(f"{kind} takes exponents, and [{low}, {high}] is too wide. To give values, use log.")
        step = 1 if step is None and kind == "int" else step
        if kind == "int" and any(number != int(number) for number in (low, high, step)):
            raise InputError("an int range needs whole numbers. For fractions, use float.")
        if step is not None and low < high < low + step * (1 - 1e-9):
            raise InputError(f"step {step} is wider than the range [{low}, {high}].")
        if step is not None and (high - low) / step >= MAX_STEPS:
            raise InputError(f"the range is above the limit of {MAX_STEPS:,} steps. Raise step.")
        return cls(kind=kind, low=low, high=high, step=step)

    def __str__(self) -> str:
        if self.mask:
            return f"masks of {self.mask.offered:,} {self.mask.unit}"
        limit = " up to the rank" if self.up_to_rank else ""
        if self.kind == "choice":
            return f"{self.choices}{limit}"
        return f"{self.kind} {self.low:g}..{self.high:g}" + (f" by {self.step:g}" if self.step else "") + limit

    def cut_at(self, rank: int) -> Self:
        """Whole numbers without those above `rank`. Choices get `rank` itself in their place."""
        changes: dict[str, Any] = {"up_to_rank": False, "ends_at_rank": max(self.extremes) >= rank}
        if self.kind == "choice":
            changes["choices"] = list(dict.fromkeys(min(choice, rank) for choice in self.choices))
        elif rank < self.high:
            low = min(self.low, float(rank))
            changes |= {"low": low, "high": rank - (rank - low) % (self.step or 1)}
        return self.model_copy(update=changes)

    @property
    def count(self) -> int | None:
        """How many values there are, or None for a continuous range and for masks."""
        if self.mask:
            return None
        if self.kind == "choice":
            return len(self.choices)
        if self.low == self.high:
            return 1
        return None if self.step is None else int((self.high - self.low) / self.step + 1e-9) + 1

    def value(self, coordinate: float) -> Any:
        """The value at step number `coordinate` or, if continuous, at that point between `low` and `high`."""
        if self.kind == "choice":
            return self.choices[int(coordinate)]
        # Twelve digits drop the rounding error of the steps, so that 0.3 is not 0.30000000000000004.
        point = coordinate if self.count is None else self.low + coordinate * (self.step or 0)
        point = round(point, 12 - int(math.log10(self.step))) if self.step else point
        return round(point) if self.kind == "int" else _BASES[self.kind] ** point if self.kind in _BASES else point

    def at(self, share: float) -> Any:
        """The value that lies `share` of the way through the range; of masks, one that keeps that share."""
        if self.mask:
            return mask_text(np.arange(self.mask.offered) <= share * self.mask.offered)
        if self.count is not None:
            return self.value(min(int(share * self.count), self.count - 1))
        if self.kind == "log":
            return self.low * (self.high / self.low) ** share
        return self.value(self.low + share * (self.high - self.low))

    @property
    def extremes(self) -> list[Any]:
        """The lowest and highest values, or all the choices."""
        if self.kind == "choice":
            return self.choices
        if self.mask:
            return [self.at(0), self.at(1)]
        return [self.value(end) for end in ((self.low, self.high) if self.count is None else (0, self.count - 1))]

    def is_edge(self, value: Any) -> bool:
        """Whether a better value might lie just outside the range."""
        values = self.extremes
        if not all(map(_is_number, values)) or (self.count or 3) < 3:
            return False
        if math.isclose(value, min(values)):
            # No count is below 1, be it of neighbours or of components, and no weight or penalty is below 0.
            return not (value == 0 or (value == 1 and self.kind == "int"))
        return math.isclose(value, max(values)) and not self.ends_at_rank


def combinations(ranges: Iterable[Range]) -> float:
    """How many settings the ranges make together: infinity if one is continuous, or if a float cannot say."""
    return math.prod(float(values.count or math.inf) for values in ranges)


def spelled_count(count: float) -> str:
    return f"{count:,.0f}" if count <= 10**15 else "over 10^15"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
