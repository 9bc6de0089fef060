"""Reading the keys `corruptions` and `train_sizes`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fer_bench.core.errors import InputError, located, unknown
from fer_bench.faces.corruptions.corrupted import Corruption
from fer_bench.faces.corruptions.kinds import CORRUPTIONS

MAX_CORRUPTIONS, MAX_TRAIN_SIZES = 100, 20
EVERY_CORRUPTION = "all"


def read_corruptions(written: list[Any]) -> list[Corruption]:
    """Names, alone or with their levels. Each kind keeps its first place, and its levels rise."""
    levels: dict[str, set[float]] = {}
    for item in written:
        for typed, wanted in item.items() if isinstance(item, Mapping) else [(item, None)]:
            name = re.sub(r"[ -]", "_", str(typed).strip().lower())
            if name not in (*CORRUPTIONS, EVERY_CORRUPTION):
                raise unknown("corruption", typed, [*CORRUPTIONS, EVERY_CORRUPTION])
            if name == EVERY_CORRUPTION and wanted is not None:
                raise InputError("all takes no levels, since each kind has its own unit.")
            for each in CORRUPTIONS if name == EVERY_CORRUPTION else [name]:
                with located(each):
                    levels.setdefault(each, set()).update(_levels(each, wanted))
    found = [Corruption(name=name, level=level) for name, own in levels.items() for level in sorted(own)]
    if len(found) > MAX_CORRUPTIONS:
        raise InputError(f"{len(found)} levels in all are above the limit of {MAX_CORRUPTIONS}.")
    return found


def _levels(name: str, written: Any) -> list[float]:
    kind = CORRUPTIONS[name]
    if written is None:
        return list(kind.levels)
    levels = []
    for each in written if isinstance(written, list) and written else [written]:
        if (level := _number(each)) is None or not 0 <= level <= kind.most:
            raise InputError(f"a level is {each!r}; write numbers from 0 to {kind.most:g} ({kind.unit}).")
        levels.append(level)
    return levels


def read_train_sizes(written: list[Any]) -> list[float]:
    """The shares below 1, rising. All of the training people are always the curve's last point."""
    shares = set()
    for each in written:
        is_percent = isinstance(each, str) and each.strip().endswith("%")
        number = _number(each.strip()[:-1] if is_percent else each)
        if number is None or not 0 < (share := number / 100 if is_percent else number) <= 1:
            raise InputError(f"a size is {each!r}; write shares of the training people, such as 0.25 or 25%.")
        shares.add(share)
    if written and shares == {1}:
        raise InputError("give a share below 1. All of the training people are always the last point.")
    if len(shares) > MAX_TRAIN_SIZES:
        raise InputError(f"{len(shares)} sizes are above the limit of {MAX_TRAIN_SIZES}.")
    return sorted(shares - {1})


def _number(written: Any) -> float | None:
    with suppress(ValueError):
        # By way of text, so that true is no number. Adding 0 makes -0 plain.
        return float(str(written)) + 0
    return None
