"""What the catalog knows of a component. The engine reads these traits, and never a component's name."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import defaults

# What a row of numbers is: the pixels of a 48 x 48 face, equally many values for each of GAAES-Net's windows,
# or neither. Of the user's own parts it is not known.
Structure: TypeAlias = Literal["face image", "windows", "vector", "unknown"]


@dataclass(frozen=True)
class CatalogEntry:
    make: Callable[..., Any]
    # Where this name departs from the defaults of `make`.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # What is tuned when a sweep gives the name alone.
    ranges: Mapping[str, Any] = field(default_factory=dict)
    about: str = ""
    # Set for the user's own parts.
    import_path: str | None = None
    # Raise it with any change to what the component computes, so that its jobs and cached rows are made again.
    revision: int = 0
    # Options that are newer than the component. At their defaults they are left out of a job, whose id then stays.
    added_options: tuple[str, ...] = ()

    # Features and reducers: the structure that it needs, if any; and that of its output, from its options.
    # None keeps the structure of its input.
    takes: Structure | None = None
    gives: Callable[[Mapping[str, Any]], Structure] | None = lambda options: "vector"

    # Reducers: for each option that the training data's rank bounds, its highest value from the classes' sizes.
    rank_limits: Mapping[str, Callable[[Array], int]] = field(default_factory=dict)

    # Features: whether it can describe any image, such as a mirror image or a new photo.
    is_computed: bool = True
    # Options that say only where its files are. Its digest stands for them.
    file_options: tuple[str, ...] = ()
    # Options that hold a name or a path. A path is made absolute, so that an exported model finds it from anywhere.
    path_options: tuple[str, ...] = ()
    # Optional packages that it may run on, whose versions a result records.
    libraries: tuple[str, ...] = ()

    # Classifiers: the bytes of kernel that a fit holds, from its options and the number of training images.
    kernel_bytes: Callable[[Mapping[str, Any], int], int] = lambda options, images: 0
    # Compiles its code, so that no search is charged for that.
    warm_up: Callable[[], None] | None = None

    # Samplers: whether it proposes anything.
    searches: bool = True
    # Whether it never proposes a point twice, and proposes several values of the cheap parameter together.
    follows_paths: bool = False
    # The pruner that it is meant to run with.
    pruner: str = "none"
    proposal_seconds: float = 3e-4
    # Its part in a comparison, which results keep as `RowPlan.sampler_role`.
    role: Literal["exhaustive", "baseline", "subject", ""] = ""

    # Pruners: about what share of a search's fits they leave.
    work_share: float = 1

    # Protocols: whether it tests on a second data set, which its option `test` may name.
    tests_another_set: bool = False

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

    @property
    def is_exhaustive(self) -> bool:
        """Whether it tries every point, whatever the budget."""
        return self.role == "exhaustive"

    @property
    def uses_budget(self) -> bool:
        return self.searches and not self.is_exhaustive


def by_name(module: Any, names: str) -> dict[str, CatalogEntry]:
    return {name: CatalogEntry(getattr(module, name)) for name in names.split()}
