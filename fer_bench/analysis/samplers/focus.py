"""Which sampler a comparison is about."""

from collections.abc import Sequence
from typing import TypeVar

from fer_bench.core.plugins import is_import_path
from fer_bench.results.schema import NamedSampler

_LIBRARIES = ("optuna", "niapy", "mealpy")
_Named = TypeVar("_Named", bound=NamedSampler)


def named(samplers: Sequence[_Named], name: str) -> _Named | None:
    """By the name that tables show or, failing that, by the name or import path that the user wrote."""
    matches = [
        *(each for each in samplers if each.sampler == name),
        *(each for each in samplers if each.sampler.casefold() == name.casefold()),
        *(each for each in samplers if name.casefold() == each.sampler_kind.casefold().rpartition(":")[2]),
        *(each for each in samplers if each.sampler_kind == name),
    ]
    return next(iter(matches), None)


def interest(sampler: NamedSampler, searches: bool = True) -> tuple[bool, ...]:
    """Highest for the user's own sampler; then one from a library, sparrow search, and any that is no baseline."""
    kind, role = sampler.sampler_kind, sampler.sampler_role
    is_imported, package = is_import_path(kind), kind.replace(":", ".").partition(".")[0]
    return is_imported and package not in _LIBRARIES, is_imported, role == "subject", not role and searches
