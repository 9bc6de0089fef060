"""Standard test functions, on which optimisers are compared."""

import re

from fer_bench.core.errors import InputError, unknown
from fer_bench.functions.bbob import bbob
from fer_bench.functions.classical import classical
from fer_bench.functions.problem import Problem

SUITES = {"classical": classical, "bbob": bbob}
# Raise it with any change to a formula, or to how samplers are run on one, so that stored runs are made again.
REVISION = 0


def problems(suite: str, dimensions: int, only: str | None = None, shift: bool = True) -> list[Problem]:
    """A suite's functions, and then their shifted twins. `only` is such as "F1-F7,F9"."""
    if suite.lower() not in SUITES:
        raise unknown("suite", suite, SUITES)
    found = SUITES[suite.lower()](dimensions)
    if only is not None:
        found = [found[number - 1] for number in _numbers(only, len(found))]
    return found + [each.twin() for each in found if shift and each.can_shift]


def _numbers(written: str, count: int) -> list[int]:
    numbers = set[int]()
    for part in re.split(r"[,; ]+", re.sub(r" *[-\u2013] *", "-", written).strip(",; ")):
        match = re.fullmatch(r"f?(\d{1,4})(?:-f?(\d{1,4}))?", part, re.IGNORECASE)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= count:
            raise InputError(f"--only has '{part}'. Write functions from F1 to F{count}, as in F1-F7,F9.")
        numbers.update(range(first, last + 1))
    return sorted(numbers)
