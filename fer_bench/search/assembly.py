"""From a job's description to the objects that run it."""

from typing import Any

import numpy as np
from optuna.samplers import BaseSampler
from sklearn.pipeline import Pipeline

from fer_bench import catalog
from fer_bench.estimators import UnitVariance
from fer_bench.search.job import Component, Job, PipelineSpec
from fer_bench.search.loop import Space, distributions, in_sharing_order
from fer_bench.search.ranges import Range

_SAMPLER_STREAM, _MODEL_STREAM = 1, 2


def build_pipeline(spec: PipelineSpec, model_seed: int) -> tuple[Pipeline, dict[str, Range]]:
    """The untuned pipeline, with the scaling step before its classifier, and what there is to tune."""
    parts: list[tuple[catalog.Kind, Component]] = [*(("reducer", each) for each in spec.reducers), ("classifier", spec.classifier)]
    steps: dict[str, Any] = {}
    space = {}
    for position, (kind, part) in enumerate(parts):
        if kind == "classifier":
            steps["scale"] = UnitVariance()
        name = part.name if part.name not in steps else f"{part.name}{position + 1}"
        steps[name] = catalog.build(kind, part.name, part.options, random_state=model_seed)
        space |= {f"{name}__{parameter}": values for parameter, values in part.ranges.items()}
    pipeline = Pipeline(list(steps.items()))
    return pipeline, in_sharing_order(space, pipeline)


def build_sampler(sampler: Component, space: Space, budget: int | None, seed: int | None) -> BaseSampler | None:
    """None for the untuned baseline."""
    return catalog.build("sampler", sampler.name, sampler.options, seed=seed, budget=budget, search_space=distributions(space))


def assemble(job: Job) -> tuple[Pipeline, dict[str, Range], BaseSampler | None]:
    """The model's seed does not depend on the sampler, so all samplers search the same surface."""
    sampler_seed, model_seed = (
        int(np.random.SeedSequence([job.seed, job.fold, stream]).generate_state(1)[0])
        for stream in (_SAMPLER_STREAM, _MODEL_STREAM)
    )
    pipeline, space = build_pipeline(job.pipeline, model_seed)
    return pipeline, space, build_sampler(job.sampler, space, job.budget, sampler_seed)
