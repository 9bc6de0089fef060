"""From a job's description to the objects that run it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from optuna.samplers import BaseSampler
from sklearn.preprocessing import Normalizer

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.core.ranges import Range
from fer_bench.core.traits import SamplerTraits
from fer_bench.estimators import PCAUpToRank, UnitVariance, Weight
from fer_bench.jobs import Component, Job, PipelineSpec
from fer_bench.learners.chain.steps import Chain, Step
from fer_bench.learners.feature_step import FeatureStep
from fer_bench.samplers.function import FunctionSampler, TimeBudget
from fer_bench.samplers.optimisers.calling import is_optimiser
from fer_bench.search.spaces import Space, distributions, in_sharing_order

_SAMPLER_STREAM, _MODEL_STREAM = 1, 2


class Assembly(NamedTuple):
    chain: Chain
    space: dict[str, Range]
    # None for the untuned baseline.
    sampler: BaseSampler | None


def assemble(job: Job) -> Assembly:
    """The model's seed is the same for all samplers, and for all replayed runs, so that they search one surface."""
    sampler_seed, model_seed = (
        int(np.random.SeedSequence([seed, job.fold, stream]).generate_state(1)[0])
        for seed, stream in ((job.seed, _SAMPLER_STREAM), (0 if job.replay else job.seed, _MODEL_STREAM))
    )
    chain, space = build_chain(job.pipeline, model_seed)
    return Assembly(chain, space, build_sampler(job.sampler, space, chain.path_name, job.budget, sampler_seed))


def build_chain(spec: PipelineSpec, model_seed: int) -> tuple[Chain, dict[str, Range]]:
    """The untuned chain from faces to classes, and what there is to tune."""
    builder = _ChainBuilder(spec, model_seed)
    branches = [builder.branch(label) for label in spec.features]
    trunk = [builder.step("reducer", part) for part in (*spec.reducers, *spec.scale)]
    chain = Chain(branches, [*trunk, builder.step("classifier", spec.classifier)])
    return chain, in_sharing_order(builder.space, chain)


def build_sampler(
    sampler: Component, space: Space, path: str | None, budget: int | None, seed: int | None
) -> BaseSampler | None:
    """None for the untuned baseline. `path` names the parameter whose values cost little together."""
    entry = catalog.lookup("sampler", sampler.name)
    if entry.import_path and is_optimiser(entry.make, sampler.options):
        return function_sampler(entry.make, sampler.options, space, budget, seed)
    context: dict[str, Any] = {"seed": seed, "path": path, **({"budget": budget} if budget else {})}
    # Others' samplers mean other things by the name, or need no space in advance.
    if entry.import_path is None:
        context["search_space"] = distributions(space)
    built = catalog.build("sampler", sampler.name, sampler.options, **context)
    if SamplerTraits.of(entry.make).searches and not isinstance(built, BaseSampler):
        raise InputError(f"{sampler.name} is neither an Optuna sampler nor a function f(objective, lower, upper, ...).")
    return built


def function_sampler(
    optimiser: Callable[..., Any], options: Mapping[str, Any], space: Space, budget: int | None, seed: int | None
) -> FunctionSampler:
    """The optimiser minimises 1 - score: the error rate, which papers call fitness. No `budget` means a time."""
    return FunctionSampler(optimiser, options, distributions(space), budget or TimeBudget(), offset=1, seed=seed)


class _ChainBuilder:
    def __init__(self, spec: PipelineSpec, model_seed: int) -> None:
        self.space: dict[str, Range] = {}
        self._spec, self._model_seed = spec, model_seed
        self._names = ["features", *(("fuse", "weight") if spec.fusion else ())]

    def branch(self, label: str) -> list[Step]:
        feature = self._spec.features[label]
        aliases = {f"features__{label}_{option}": option for option in feature.ranges}
        self.space |= {alias: feature.ranges[option] for alias, option in aliases.items()}
        steps = [Step("", FeatureStep(feature), aliases)]
        steps += [self.step("reducer", part, f"{label}_") for part in feature.reducers]
        return steps + self._fusing_steps(label)

    def step(self, kind: catalog.Kind, part: Component, prefix: str = "") -> Step:
        name = prefix + catalog.short_name(part.name)
        self._names.append(f"{name}{len(self._names)}" if name in self._names else name)
        estimator = catalog.build(kind, part.name, part.options, random_state=self._model_seed)
        method = "transform" if kind == "reducer" else "predict"
        if not all(hasattr(estimator, each) for each in ("fit", "get_params", method)):
            raise InputError(f"{part.name} is no {kind}: it must be a scikit-learn estimator with fit and {method}.")
        self._tune(self._names[-1], part)
        return Step(self._names[-1], estimator)

    def _fusing_steps(self, label: str) -> list[Step]:
        """Unit variance lets no feature win by its length or its units."""
        fusion, weights = self._spec.fusion, self._spec.weights
        if fusion is None or weights is None:
            return []
        self._tune("weight", weights)
        steps = []
        if fusion.options["n_components"] or fusion.ranges:
            self._tune("fuse", fusion)
            steps.append(Step("fuse", PCAUpToRank(fusion.options["n_components"], fusion.options["whiten"])))
        steps.append(Step("", UnitVariance()))
        if fusion.options.get("unit_length"):
            steps.append(Step("", Normalizer()))
        return [*steps, Step("", Weight(weights.options[label]), {f"weight__{label}": "weight"})]

    def _tune(self, step: str, part: Component) -> None:
        self.space |= {f"{step}__{name}": values for name, values in part.ranges.items()}
