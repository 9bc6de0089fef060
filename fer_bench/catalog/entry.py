"""A name in a sweep file: the component behind it, and what the name adds to that."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fer_bench.core.parameters import defaults


@dataclass(frozen=True)
class CatalogEntry:
    make: Callable[..., Any]
    # Where this name departs from the defaults of `make`.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # What is tuned when a sweep gives the name alone.
    ranges: Mapping[str, Any] = field(default_factory=dict)
    about: str = ""
    # Where it departs from the traits of `make`, as its settings may make it do.
    traits: Mapping[str, Any] = field(default_factory=dict)
    # Set for the user's own parts.
    import_path: str | None = None
    # Raise it with any change to what the component computes, so that its jobs and cached rows are made again.
    revision: int = 0
    # Options that are newer than the component. At their defaults they are left out of a job, whose id then stays.
    added_options: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return self.about or (inspect.getdoc(self.make) or "").partition("\n")[0]

    @property
    def version(self) -> str:
        """A built-in component's `source` in a job."""
        return f"revision {self.revision}" if self.revision else ""

    @property
    def defaults(self) -> dict[str, Any]:
        return {**defaults(self.make), **self.settings}
