"""From a job's description to its learner and its sampler."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from optuna.samplers import BaseSampler, RandomSampler

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.core.masks import MaskSpace
from fer_bench.core.traits import SamplerTraits
from fer_bench.jobs import Component, Job
from fer_bench.learners.candidates import Space
from fer_bench.learners.interface import Learner
from fer_bench.learners.kinds import learner_of
from fer_bench.samplers import GridSampler
from fer_bench.samplers.function import FunctionSampler, TimeBudget
from fer_bench.samplers.optimisers.calling import is_optimiser
from fer_bench.search.studies import distributions, is_asked_directly, study_for
from fer_bench.search.transfer import MaskMaker

_SAMPLER_STREAM, _MODEL_STREAM, _TRANSFER_STREAM, BASELINE_STREAM = 1, 2, 3, 4
# An Optuna study holds a parameter for each unit, and copies them all several times a trial.
_MOST_UNITS_IN_A_STUDY = 100
# The same on any cluster, since it steers the search.
_COSTLY_SIDE_BY_SIDE = 4


def assemble(job: Job) -> tuple[Learner, BaseSampler | None]:
    """The model's seed is the same for all samplers, and for all replayed runs, so that they search one surface."""
    sampler_seed, model_seed = (
        int(np.random.SeedSequence([seed, job.fold, stream]).generate_state(1)[0])
        for seed, stream in ((job.seed, _SAMPLER_STREAM), (0 if job.replay else job.seed, _MODEL_STREAM))
    )
    learner = learner_of(job.pipeline, model_seed)
    side_by_side = _COSTLY_SIDE_BY_SIDE if learner.is_costly else 1
    sampler = build_sampler(job.sampler, learner.space, learner.cheap_parameter, job.budget, sampler_seed, side_by_side)
    return learner, sampler


def candidates_at_once(job: Job, proposals: int) -> int:
    """How many its sampler proposes before it needs a score. An optimiser of the user's is not run to find out."""
    learner, sampler = assemble(job)
    if isinstance(sampler, GridSampler | RandomSampler):
        return max(1, proposals)
    if not (proposals and sampler) or isinstance(sampler, FunctionSampler):
        return 1
    batch_size, study = SamplerTraits.of(sampler).batch_size, study_for(sampler, distributions(learner.space))
    return min(batch_size(study.as_samplers_see_it, 0), proposals) if batch_size else 1


def mask_maker(job: Job) -> MaskMaker | None:
    if (mask := job.pipeline.mask) is None:
        return None
    traits = catalog.traits(SamplerTraits, _for_masks(job.sampler).name)
    return MaskMaker("threshold" if traits.proposes_bits else mask.transfer, [job.seed, job.fold, _TRANSFER_STREAM])


def build_sampler(
    sampler: Component,
    space: Space,
    cheap_parameter: str | None,
    budget: int | None,
    seed: int | None,
    side_by_side: int = 1,
) -> BaseSampler | None:
    """None for the untuned baseline."""
    if mask := next((values.mask for values in space.values() if values.mask), None):
        sampler = _for_masks(sampler)
        traits = catalog.traits(SamplerTraits, sampler.name)
        _require_few_units(sampler, mask, 0 if traits.is_exhaustive else traits.most_mask_units)
    entry = catalog.lookup("sampler", sampler.name)
    if entry.import_path and is_optimiser(entry.make, sampler.options):
        return function_sampler(entry.make, sampler.options, space, budget, seed)
    context: dict[str, Any] = {"seed": seed, "path": cheap_parameter, **({"budget": budget} if budget else {})}
    # Others' samplers mean other things by the name, or need no space in advance.
    if entry.import_path is None:
        context |= {"search_space": distributions(space), "side_by_side": side_by_side}
    built = catalog.build("sampler", sampler.name, sampler.options, **context)
    if SamplerTraits.of(entry.make).searches and not isinstance(built, BaseSampler):
        raise InputError(f"{sampler.name} is neither an Optuna sampler nor a function f(objective, lower, upper, ...).")
    if mask and built and not is_asked_directly(built):
        _require_few_units(sampler, mask, _MOST_UNITS_IN_A_STUDY)
    return built


def _for_masks(sampler: Component) -> Component:
    other = catalog.traits(SamplerTraits, sampler.name).masks_by
    return Component(name=other) if other else sampler


def _require_few_units(sampler: Component, mask: MaskSpace, most: int) -> None:
    others = "a sampler such as ga, pso or ssa"
    if not most:
        raise InputError(f"{sampler.name} cannot try every mask of {mask.offered:,} {mask.unit}. Use {others}.")
    if mask.offered > most:
        raise InputError(
            f"{sampler.name} searches masks of up to {most:,} units, and this one has {mask.offered:,} {mask.unit}. "
            f"Give it equal groups, as in {{mask: {{units: {most}}}}}, or use {others}."
        )


def function_sampler(
    optimiser: Callable[..., Any], options: Mapping[str, Any], space: Space, budget: int | None, seed: int | None
) -> FunctionSampler:
    """The optimiser minimises 1 - score: the error rate, which papers call fitness. No `budget` means a time."""
    return FunctionSampler(optimiser, options, distributions(space), budget or TimeBudget(), offset=1, seed=seed)
