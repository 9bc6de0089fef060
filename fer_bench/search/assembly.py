"""From a job's description to its learner and its sampler."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from optuna.samplers import BaseSampler

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.core.traits import SamplerTraits
from fer_bench.jobs import Component, Job
from fer_bench.learners.candidates import Space
from fer_bench.learners.interface import Learner
from fer_bench.learners.kinds import learner_of
from fer_bench.samplers.function import FunctionSampler, TimeBudget
from fer_bench.samplers.optimisers.calling import is_optimiser
from fer_bench.search.studies import distributions

_SAMPLER_STREAM, _MODEL_STREAM = 1, 2


def assemble(job: Job) -> tuple[Learner, BaseSampler | None]:
    """The model's seed is the same for all samplers, and for all replayed runs, so that they search one surface."""
    sampler_seed, model_seed = (
        int(np.random.SeedSequence([seed, job.fold, stream]).generate_state(1)[0])
        for seed, stream in ((job.seed, _SAMPLER_STREAM), (0 if job.replay else job.seed, _MODEL_STREAM))
    )
    learner = learner_of(job.pipeline, model_seed)
    sampler = build_sampler(job.sampler, learner.space, learner.cheap_parameter, job.budget, sampler_seed)
    return learner, sampler


def build_sampler(
    sampler: Component, space: Space, cheap_parameter: str | None, budget: int | None, seed: int | None
) -> BaseSampler | None:
    """None for the untuned baseline."""
    entry = catalog.lookup("sampler", sampler.name)
    if entry.import_path and is_optimiser(entry.make, sampler.options):
        return function_sampler(entry.make, sampler.options, space, budget, seed)
    context: dict[str, Any] = {"seed": seed, "path": cheap_parameter, **({"budget": budget} if budget else {})}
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
