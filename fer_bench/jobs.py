"""What a job and a pipeline are, as plain data. Result files store them."""

import json
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.masks import MaskSpace
from fer_bench.core.ranges import Range
from fer_bench.core.traits import Kind
from fer_bench.datasets.vocabulary import Codes
from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import ORIGINAL, TRAINING_VARIANTS, Variant

# Raise it with any change that alters every job's predictions, so that old results are not reused.
# A change to one component raises its `revision` in the catalog. Cached features have a revision of their own.
ENGINE_REVISION = 1


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Component(Frozen):
    """A catalog name with every option spelled out, or an import path with the options written.

    Its fields are its identity. Job ids, cache keys, surfaces and the check before an export are made from them.
    """

    name: str
    options: dict[str, Any] = {}
    ranges: dict[str, Range] = {}
    # What else it depends on: the user's code, a plug-in's version, a revision, or a digest of weights or rows.
    source: str = ""
    # What the user's code read: a hash of a feature's rows, or the edition of another part; see `PartReads`.
    inputs: str = ""
    # The options that hold a path on this machine. `source` or `inputs` stands for what is there.
    placed: list[str] = []

    def anywhere(self) -> Self:
        """Without those paths, so that it is the same part wherever its files lie."""
        options = {name: value for name, value in self.options.items() if name not in self.placed}
        return self.model_copy(update={"options": options, "placed": []})

    @property
    def code_key(self) -> str:
        """The same for every use of one version of its code."""
        return f"{self.name} {self.source}"

    def settings(self) -> list[dict[str, Any]]:
        """The options as they stand, and with every combination of the ranges' values."""
        axes = [map(each.value, range(each.count or 0)) for each in self.ranges.values()]
        tuned = [self.options | dict(zip(self.ranges, values, strict=True)) for values in product(*axes)]
        return list({json.dumps(options, sort_keys=True): options for options in (self.options, *tuned)}.values())


NO_PRUNER = Component(name="none")


class Feature(Component):
    """The start of a pipeline's branch."""

    # The keys of a `View` that the sweep file sets, over those that the feature itself asks for.
    view: dict[str, Any] = {}
    # The branch's own steps.
    reducers: list[Component] = []


# Gives what is to stand in place of a part.
PartChange: TypeAlias = Callable[[Kind, Component], Component]


class _Pipeline(Frozen):
    """What any learner's spec has."""

    name: str
    # What is computed ahead for it, by label.
    features: dict[str, Feature]
    # What joins the training side. Mirroring has a field of its own, which the ids of stored jobs hash.
    mirror: bool = False
    # The key of each, by name.
    other_variants: dict[str, str] = {}
    # The digest of each detector that frames its faces, if it has weights.
    detectors: dict[str, str] = {}

    @property
    def is_trained(self) -> bool:
        """Whether it has a learner. The jobs of the others only store or join predictions."""
        return True

    @property
    def is_from_elsewhere(self) -> bool:
        """Whether it rests on predictions that were made outside the sweep."""
        return False

    @property
    def variant_names(self) -> list[str]:
        return ["mirrored", *self.other_variants] if self.mirror else list(self.other_variants)

    @property
    def training_variants(self) -> tuple[Variant, ...]:
        return ORIGINAL, *(TRAINING_VARIANTS[name] for name in self.variant_names)

    def training_samples(self, faces: Array) -> Samples:
        """Variants join the training side alone, after the split."""
        return Samples.of(faces, self.training_variants)

    @property
    @abstractmethod
    def steps(self) -> list[Component]:
        """What follows the features."""

    @property
    def parts(self) -> dict[str, Component]:
        """Every feature and step by a label of its own, in the order in which a face meets them."""
        parts: dict[str, Component] = {}
        for label, feature in self.features.items():
            parts |= {label: feature} | {f"{label} {each.name}": each for each in feature.reducers}
        for step in self.steps:
            parts[f"{step.name} {len(parts)}" if step.name in parts else step.name] = step
        return parts

    @property
    def mask(self) -> MaskSpace | None:
        """What its mask is offered, once planning has tied it to a data set."""
        return next((each.mask for part in self.parts.values() for each in part.ranges.values() if each.mask), None)

    @property
    def places(self) -> list[str]:
        """The paths on this machine of the networks and other files that it is known by."""
        return [part.options[name] for part in (*self.features.values(), *self.steps) for name in part.placed]

    def anywhere(self) -> Self:
        return self.model_copy(update={"features": {label: each.anywhere() for label, each in self.features.items()}})

    @property
    def digest(self) -> str:
        """A hash of all but its name and its `places`."""
        return fingerprint(self.anywhere().model_dump(mode="json", exclude_defaults=True, exclude={"name"}))


class ChainSpec(_Pipeline):
    # With several features, `fusion` applies to each, and `weights` has an option for each.
    fusion: Component | None = None
    weights: Component | None = None
    reducers: list[Component]
    scale: list[Component] = [Component(name="unit_variance")]
    classifier: Component

    @property
    def steps(self) -> list[Component]:
        return list(filter(None, (self.fusion, self.weights, *self.reducers, *self.scale, self.classifier)))

    @property
    def named_parts(self) -> list[tuple[Kind, Component]]:
        """Those that a sweep names from the catalog, and that may be the user's own."""
        parts: list[tuple[Kind, Component]] = [("feature", each) for each in self.features.values()]
        in_branches = [each for feature in self.features.values() for each in feature.reducers]
        parts += [("reducer", each) for each in (*in_branches, *self.reducers, *self.scale)]
        return [*parts, ("classifier", self.classifier)]

    def with_parts(self, change: PartChange) -> Self:
        def reducers(steps: list[Component]) -> list[Component]:
            return [change("reducer", each) for each in steps]

        features = {
            label: change("feature", each).model_copy(update={"reducers": reducers(each.reducers)})
            for label, each in self.features.items()
        }
        steps = {"reducers": reducers(self.reducers), "scale": reducers(self.scale)}
        return self.model_copy(
            update={"features": features, **steps, "classifier": change("classifier", self.classifier)}
        )


class KeyedSpec(_Pipeline):
    """Any other learner, which a sweep names by a key."""

    learner: Component
    # The user's function that builds a network.
    module: Component | None = None

    @property
    def steps(self) -> list[Component]:
        return [self.module, self.learner] if self.module else [self.learner]

    def anywhere(self) -> Self:
        return super().anywhere().model_copy(update={"learner": self.learner.anywhere()})

    @property
    def named_parts(self) -> list[tuple[Kind, Component]]:
        parts: list[tuple[Kind, Component]] = [("feature", each) for each in self.features.values()]
        return [*parts, ("classifier", self.module)] if self.module else parts

    def with_parts(self, change: PartChange) -> Self:
        features = {label: change("feature", each) for label, each in self.features.items()}
        return self.model_copy(
            update={"features": features, "module": self.module and change("classifier", self.module)}
        )


class _Untrained(_Pipeline):
    features: dict[str, Feature] = {}

    @property
    def is_trained(self) -> bool:
        return False

    @property
    def steps(self) -> list[Component]:
        return []

    @property
    def named_parts(self) -> list[tuple[Kind, Component]]:
        return []

    def with_parts(self, change: PartChange) -> Self:
        return self


class OutsideSpec(_Untrained):
    """Predictions that were made elsewhere."""

    # Its `source` is a digest of them.
    outside: Component
    # How to read them, which is neither stored nor part of an id.
    file: str = Field("", exclude=True)
    codes: Codes | None = Field(None, exclude=True)

    @property
    def is_from_elsewhere(self) -> bool:
        return True


class EnsembleSpec(_Untrained):
    """Other pipelines of the sweep, joined by their stored scores."""

    ensemble: Component
    # Their names. A job knows its members by `Job.members`.
    members: list[str]
    has_outside_member: bool = False

    @property
    def is_from_elsewhere(self) -> bool:
        return self.has_outside_member


# Tried in order, so that reading a chain costs nothing for the other kinds.
PipelineSpec: TypeAlias = Annotated[
    ChainSpec | KeyedSpec | OutsideSpec | EnsembleSpec, Field(union_mode="left_to_right")
]


class Job(Frozen):
    dataset: str
    data_digest: str
    protocol: str
    fold: int
    fold_digest: str
    pipeline: PipelineSpec
    sampler_name: str
    sampler: Component
    budget: int | None
    budget_seconds: float | None = None
    seed: int
    sharing: bool = True
    # What tuning maximises, and what stops poor candidates early.
    metric: str = "accuracy"
    pruner: Component = NO_PRUNER
    # Whether it reads its scores and predictions from surfaces, so that its times are estimates.
    replay: bool = False
    engine_revision: int
    # Tells apart the jobs of rows that differ in nothing but their names.
    twin: int = 0
    # The ids of the jobs that an ensemble's job joins.
    members: list[str] = []

    @cached_property
    def id(self) -> str:
        """A hash of all but its names and places. Fields at their defaults are left out, so a new one changes no id."""
        job = self.but(pipeline=self.pipeline.anywhere()) if self.pipeline.places else self
        names: Any = {"dataset": True, "protocol": True, "pipeline": {"name", "members"}, "sampler_name": True}
        return fingerprint(job.model_dump(mode="json", exclude_defaults=True, exclude=names))

    @property
    def names(self) -> tuple[str, str, str, str]:
        return self.dataset, self.protocol, self.pipeline.name, self.sampler_name

    @property
    def parts(self) -> list[tuple[Kind, Component]]:
        """Those that a sweep names, and that may be the user's own."""
        return [*self.pipeline.named_parts, ("sampler", self.sampler), ("pruner", self.pruner)]

    def but(self, **changes: Any) -> Self:
        """A changed copy. `model_copy` would keep the id."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)

    def with_parts(self, change: PartChange) -> Self:
        """With each of `parts` replaced by what `change` makes of it."""
        sampler, pruner = change("sampler", self.sampler), change("pruner", self.pruner)
        return self.but(pipeline=self.pipeline.with_parts(change), sampler=sampler, pruner=pruner)

    @property
    def title(self) -> str:
        return f"{self.dataset} / {self.pipeline.name} / {self.sampler_name} / seed {self.seed} / fold {self.fold}"
