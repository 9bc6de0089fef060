"""What a search chooses among."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from fer_bench.core.ranges import Range

# A range, and a value, for each tuned parameter, by the name that results show, such as `svm__C`.
Space: TypeAlias = Mapping[str, Range]
Candidate: TypeAlias = Mapping[str, Any]

_PLAIN = (float, int, str, np.generic, type(None))


def mask_name(space: Space) -> str | None:
    """The parameter that is a mask. A space has one at most."""
    return next((name for name, values in space.items() if values.mask), None)


def candidate_key(candidate: Candidate) -> str:
    """Equal for equal candidates."""
    return " ".join(setting_key(name, candidate[name]) for name in sorted(candidate))


def setting_key(name: str, value: Any) -> str:
    """Objects count by their address, because their repr may be cut short."""
    return f"{name}={value!r}" if isinstance(value, _PLAIN) else f"{name}@{id(value)}"
