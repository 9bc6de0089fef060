"""From a job's description to the objects that run it."""

from typing import Any

import numpy as np
from optuna.samplers import BaseSampler
from sklearn.pipeline import Pipeline

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.core.ranges import Range
from fer_bench.estimators import FeatureFusion, UnitVariance
from fer_bench.results.job import Component, Job, PipelineSpec
from fer_bench.search.spaces import Space, distributions, in_sharing_order, path_name
from fer_bench.search.steps import BlockWeights, FeatureLookup, Tables

_SAMPLER_STREAM, _MODEL_STREAM = 1, 2


def build_pipeline(spec: PipelineSpec, tables: Tables, model_seed: int) -> tuple[Pipeline, dict[str, Range]]:
    """The untuned pipeline from image numbers to classes, and what there is to tune."""
    steps: dict[str, Any] = {"features": FeatureLookup(spec, tables)}
    space = {
        f"features__{label}_{name}": values
        for label, feature in spec.features.items()
        for name, values in feature.ranges.items()
    }
    if spec.fusion and spec.weights:
        widths = steps["features"].widths or [1]
        steps["fuse"] = FeatureFusion(widths, **spec.fusion.options)
        reduced = spec.fusion.options["n_components"] or "n_components" in spec.fusion.ranges
        weights = {label: spec.weights.options[label] for label in spec.features}
        steps["weight"] = BlockWeights([1] * len(widths) if reduced else widths, weights)
        space |= _prefixed("fuse", spec.fusion) | _prefixed("weight", spec.weights)

    def add(kind: catalog.Kind, part: Component, method: str) -> None:
        name = catalog.short_name(part.name)
        name = f"{name}{len(steps)}" if name in steps else name
        steps[name] = catalog.build(kind, part.name, part.options, random_state=model_seed)
        if not all(hasattr(steps[name], each) for each in ("fit", "get_params", method)):
            raise InputError(f"{part.name} is no {kind}: it must be a scikit-learn estimator with fit and {method}.")
        space.update(_prefixed(name, part))

    for reducer in spec.reducers:
        add("reducer", reducer, "transform")
    steps["scale"] = UnitVariance()
    add("classifier", spec.classifier, "predict")
    pipeline = Pipeline(list(steps.items()))
    return pipeline, in_sharing_order(space, pipeline)


def build_sampler(
    sampler: Component, space: Space, path: str | None, budget: int | None, seed: int | None
) -> BaseSampler | None:
    """None for the untuned baseline. `path` names the parameter whose values cost little together."""
    context: dict[str, Any] = {"seed": seed, "path": path, **({"budget": budget} if budget else {})}
    # Others' samplers mean other things by the name, or need no space in advance.
    if catalog.import_path("sampler", sampler.name) is None:
        context["search_space"] = distributions(space)
    built = catalog.build("sampler", sampler.name, sampler.options, **context)
    if not isinstance(built, BaseSampler) and sampler.name != "default":
        raise InputError(f"{sampler.name} is not an Optuna sampler.")
    return built


def assemble(job: Job, tables: Tables) -> tuple[Pipeline, dict[str, Range], BaseSampler | None]:
    """The model's seed does not depend on the sampler, so all samplers search the same surface."""
    sampler_seed, model_seed = (
        int(np.random.SeedSequence([job.seed, job.fold, stream]).generate_state(1)[0])
        for stream in (_SAMPLER_STREAM, _MODEL_STREAM)
    )
    pipeline, space = build_pipeline(job.pipeline, tables, model_seed)
    return pipeline, space, build_sampler(job.sampler, space, path_name(pipeline), job.budget, sampler_seed)


def _prefixed(step: str, part: Component) -> dict[str, Range]:
    return {f"{step}__{name}": values for name, values in part.ranges.items()}
