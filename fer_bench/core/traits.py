"""What the engine knows of a component besides its options: a type for each kind.

Any component, built in or the user's, declares its traits by wearing them as a decorator, and `of` reads them:

    @ReducerTraits(takes="windows")
    class Pooling(TransformerMixin, BaseEstimator): ...

The defaults are safe for any component. A subclass inherits no declaration, since it may have changed what that
promises. It does inherit the members that come with a method, such as `path_parameter`, which `of` reads too.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar

from fer_bench.core.arrays import Array
from fer_bench.core.masks import MAX_UNITS, Layout

Kind: TypeAlias = Literal["feature", "reducer", "classifier", "sampler", "pruner", "protocol"]
# What a row of numbers is: the pixels of a 48 x 48 face, equally many values for each of GAAES-Net's windows,
# or neither.
Structure: TypeAlias = Literal["face image", "windows", "vector", "unknown"]

_DECLARED = "__fer_bench_traits__"
_Component = TypeVar("_Component")


@dataclass(frozen=True)
class Traits:
    kind: ClassVar[Kind]

    def __call__(self, component: _Component) -> _Component:
        setattr(component, _DECLARED, self)
        return component

    @classmethod
    def of(cls, component: Any) -> Self:
        """Those of a function, a class or an instance."""
        declared = getattr(component, "__dict__", {}).get(_DECLARED) or vars(type(component)).get(_DECLARED)
        return declared if isinstance(declared, cls) else cls()


@dataclass(frozen=True)
class FeatureTraits(Traits):
    kind = "feature"
    # The structure of its rows, or a function of its options that tells.
    gives: Structure | Callable[[Mapping[str, Any]], Structure] = "unknown"
    # Whether it can describe any image, such as a mirror image or a new photo.
    is_computed: bool = True
    # Options that say only where its files are. Its digest stands for them.
    file_options: tuple[str, ...] = ()
    # Options that hold a name or a path. A path is made absolute, so that it is found from anywhere.
    path_options: tuple[str, ...] = ()
    # Optional packages that it may run on, whose versions a result records.
    libraries: tuple[str, ...] = ()
    # From its options, the parts of its rows that a mask can choose among.
    layout: Callable[[Mapping[str, Any]], Layout] | None = None


@dataclass(frozen=True)
class StepTraits(Traits):
    """What reducers and classifiers have in common."""

    # Whether it may write to the arrays that it is given, and so gets copies of those that others use too.
    writes_to_input: bool = True


@dataclass(frozen=True)
class ReducerTraits(StepTraits):
    kind = "reducer"
    # The structure that it needs, if any; and that of its output, where None keeps that of its input.
    takes: Structure | None = None
    gives: Structure | None = "unknown"
    # For each option that the training data's rank bounds, its highest value from the classes' sizes.
    rank_limits: Mapping[str, Callable[[Array], int]] = field(default_factory=dict)
    # The option that, if it is a whole number, is the number of columns that it gives.
    width_option: str = ""
    # Whether `fit_transform` takes `products`, the inner products of its rows, which folds can share.
    takes_products: bool = False
    # Whether planning is to give it a range of masks.
    is_mask: bool = False
    # The members of these names; see "Sharing more work" in docs/extending.md.
    prefix_parameter: str = ""
    unused_by_prefix_width: tuple[str, ...] = ()

    @classmethod
    def of(cls, component: Any) -> Self:
        members = ("prefix_parameter", "unused_by_prefix_width")
        found = {name: getattr(component, name) for name in members if hasattr(component, name)}
        return replace(super().of(component), **found)


@dataclass(frozen=True)
class ClassifierTraits(StepTraits):
    kind = "classifier"
    # The bytes of kernel that a fit holds, from its options and the number of training images.
    kernel_bytes: Callable[[Mapping[str, Any], int], int] = lambda options, images: 0
    # Compiles its code, so that no search is charged for that.
    warm_up: Callable[[], None] = lambda: None
    # The member of this name, if it has `predict_path`.
    path_parameter: str = ""
    # Whether it has `fit_sharing(X, y, remember)`, a `fit` that starts from what `predict_path` remembered.
    shares_fit: bool = False

    @classmethod
    def of(cls, component: Any) -> Self:
        traits = super().of(component)
        has_path = hasattr(component, "predict_path")
        return replace(traits, path_parameter=component.path_parameter) if has_path else traits


@dataclass(frozen=True)
class SamplerTraits(Traits):
    kind = "sampler"
    # Whether it proposes anything.
    searches: bool = True
    # Whether it never proposes a point twice, and proposes several values of the cheap parameter together.
    proposes_series: bool = False
    # The pruner that it is meant to run with.
    pruner: str = "none"
    proposal_seconds: float = 3e-4
    # Its part in a comparison, which results keep as `RowPlan.sampler_role`.
    role: Literal["exhaustive", "baseline", "subject", ""] = ""
    # The most units of a mask that it can search; and the sampler that searches masks in its place, if any.
    most_mask_units: int = MAX_UNITS
    masks_by: str = ""
    # Whether it treats a mask's units as on or off, and so takes no transfer function.
    proposes_bits: bool = False
    # Whether the methods that this very class defines read more of a study than `DirectStudy` has.
    needs_optuna_study: bool = True
    # The method of this name, if it has one.
    batch_size: Callable[[Any, int], int] | None = None

    @classmethod
    def of(cls, component: Any) -> Self:
        return replace(super().of(component), batch_size=getattr(component, "batch_size", None))

    @property
    def is_exhaustive(self) -> bool:
        """Whether it tries every point, whatever the budget."""
        return self.role == "exhaustive"

    @property
    def uses_budget(self) -> bool:
        return self.searches and not self.is_exhaustive


@dataclass(frozen=True)
class PrunerTraits(Traits):
    kind = "pruner"
    # About what share of a search's fits it leaves.
    work_share: float = 1


@dataclass(frozen=True)
class ProtocolTraits(Traits):
    kind = "protocol"
    # Whether it tests on a second data set, which its option `test` may name.
    tests_another_set: bool = False
