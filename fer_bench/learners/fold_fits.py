"""Decompositions that the jobs of one fold have in common, as when samplers are compared.

The first job in a process makes each, and later ones take it over, which gives the very same numbers. They are charged
the CPU time that it took, so that no sampler looks quicker for having run second.
"""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fer_bench.core.arrays import Array

FOLD_FITS_BYTES = 64 * 2**20


class _Fit(NamedTuple):
    # Of the fitted step.
    attributes: dict[str, Any]
    output: Array
    cpu_seconds: float

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.output, *self.attributes.values()) if isinstance(each, np.ndarray))


@dataclass
class FoldFits:
    """One job's use of its fold's fits."""

    # Equal for jobs with the same rows, pipeline and splits.
    fold: Hashable
    # The CPU time of the fits that it has taken over from other jobs.
    borrowed_seconds: float = 0.0
    _paid_for: set[Hashable] = field(default_factory=set)

    def fit_transform(self, key: Hashable, step: Any, fit_transform: Callable[[], Array]) -> Array:
        """Leave `step` as `fit_transform` would, and return what that would. `key` names both the step and its rows."""
        kept = _fits_of(self.fold)
        if (fit := kept.get(key)) is None:
            started = time.process_time()
            output = fit_transform()
            fit = _Fit(dict(vars(step)), output, time.process_time() - started)
            # Every job asks in the same order, so making room would only push out what is wanted next.
            if sum(each.nbytes for each in (fit, *kept.values())) <= FOLD_FITS_BYTES:
                kept[key] = fit
        else:
            vars(step).update(fit.attributes)
            self.borrowed_seconds += 0 if key in self._paid_for else fit.cpu_seconds
        self._paid_for.add(key)
        # The next step may write to it.
        return fit.output.copy(order="K")


@lru_cache(maxsize=1)
def _fits_of(fold: Hashable) -> dict[Hashable, _Fit]:
    """Only the latest fold's are kept."""
    return {}
