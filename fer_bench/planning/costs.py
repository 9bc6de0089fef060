"""What a job costs in time and memory.

The time follows from three rates. `run` assumes them from the job's sizes, which is enough to order the jobs, and
`plan` measures them.
"""

import math
from typing import NamedTuple

from fer_bench import catalog
from fer_bench.core.errors import USER_CODE_ERRORS, InputError, describe
from fer_bench.core.ranges import combinations
from fer_bench.core.traits import ClassifierTraits, PrunerTraits, SamplerTraits
from fer_bench.jobs import Component, Job, PipelineSpec
from fer_bench.protocols import Fold
from fer_bench.search.assembly import build_chain, build_sampler
from fer_bench.search.job_run import memo_bytes
from fer_bench.search.loop import planned_proposals

_PROCESS_BYTES = 400 * 2**20
_REDUCED_WIDTH = 200
_JOB_SECONDS = 0.1
# Measured on the SVM: the seconds of a fit for each squared training image, and a fit's share of that on a path.
_FIT_SECONDS, _PATH_SHARE = 8e-9, 0.15
_DECOMPOSITION_SECONDS = 1e-10
# A sampler that follows short paths saves about half.
_SHORT_PATH_SHARE = 0.5
_MOST_PATH_STEPS, _STEPS_OF_A_CONTINUOUS_RANGE = 200, 11
# So many points that no search meets one twice by chance. Larger spaces count as this.
_COUNTLESS = 1e15


class SearchSize(NamedTuple):
    proposals: int
    # How many candidates the space holds, and how many values the parameter has that cost little together.
    points: float
    path_steps: int


class Rates(NamedTuple):
    """Seconds on one inner fold: for the shared steps, for one candidate, and for a whole path."""

    setup: float
    single: float
    path: float


class Cost(NamedTuple):
    seconds: float
    fits: int
    memory_bytes: int


def search_size(pipeline: PipelineSpec, sampler: Component, budget: int | None) -> SearchSize:
    try:
        chain, space = build_chain(pipeline, 0)
        proposals = planned_proposals(space, build_sampler(sampler, space, chain.path_name, budget, 0), budget)
    except InputError:
        raise
    except USER_CODE_ERRORS as error:
        raise InputError(f"one of its parts cannot be made. {describe(error)}") from None
    path = space.get(chain.path_name or "")
    steps = min(path.count or _STEPS_OF_A_CONTINUOUS_RANGE, _MOST_PATH_STEPS) if path else 1
    return SearchSize(proposals, min(combinations(space.values()), _COUNTLESS), steps)


def job_cost(job: Job, fold: Fold, widths: list[int], size: SearchSize, rates: Rates | None = None) -> Cost:
    """`widths` are the numbers of columns of the pipeline's features."""
    rates, folds = rates or _assumed_rates(job, fold, widths, size), len(fold.inner)
    proposing = size.proposals * catalog.traits(SamplerTraits, job.sampler.name).proposal_seconds
    if job.replay:
        return Cost(proposing, 0, _memory_bytes(job, fold, widths, size))
    candidates, fitting = _fitting(job, size, rates)
    whole_search = folds * (rates.setup + fitting) + proposing
    search = min(whole_search, job.budget_seconds or math.inf)
    # After a search, a few candidates are timed alone.
    timing_alone = min(8 * rates.single, max(rates.single, search / 10)) if size.proposals else 0
    growth = len(fold.train) / len(fold.inner[0].train)
    refit = (rates.setup + rates.single * growth) * growth
    fits = 1 + folds * round(candidates * search / whole_search if whole_search else candidates)
    return Cost(_JOB_SECONDS + search + timing_alone + refit, fits, _memory_bytes(job, fold, widths, size))


def surface_cost(job: Job, fold: Fold, size: SearchSize, rates: Rates) -> tuple[float, int]:
    """The seconds and fits of scoring every point on one outer fold and on its inner folds, to replay them."""
    folds, growth = len(fold.inner), len(fold.train) / len(fold.inner[0].train)
    fitting = size.points / size.path_steps * rates.path if job.sharing else size.points * rates.single
    return rates.setup * (folds + growth) + fitting * (folds + growth**2), int(size.points) * (folds + 1)


def _fitting(job: Job, size: SearchSize, rates: Rates) -> tuple[int, float]:
    """The distinct candidates, and the seconds that fitting them takes on one inner fold."""
    sampler, proposals = catalog.traits(SamplerTraits, job.sampler.name), size.proposals
    single = rates.single * catalog.traits(PrunerTraits, job.pruner.name).work_share
    if not (proposals and job.sharing):
        return max(1, proposals), max(1, proposals) * single
    if sampler.is_exhaustive:
        steps = min(size.path_steps, job.sampler.options.get("points") or size.path_steps)
        per_path = 1 + (rates.path / (rates.single or 1) - 1) * (steps - 1) / max(1, size.path_steps - 1)
        return proposals, proposals / steps * per_path * single
    if sampler.follows_paths:
        candidates = int(min(proposals, size.points))
        return candidates, candidates * single * (_SHORT_PATH_SHARE if size.path_steps > 1 else 1)
    # As many as that many random draws would hit.
    candidates = round(-size.points * math.expm1(-proposals / size.points))
    return candidates, candidates * single


def _assumed_rates(job: Job, fold: Fold, widths: list[int], size: SearchSize) -> Rates:
    images = len(job.pipeline.training_variants) * len(fold.inner[0].train)
    single = 1e-3 + _FIT_SECONDS * images**2
    setup = _DECOMPOSITION_SECONDS * images * sum(widths) * _decomposed_side(job.pipeline, images, widths)
    return Rates(setup, single, single * max(1, _PATH_SHARE * size.path_steps))


def _memory_bytes(job: Job, fold: Fold, widths: list[int], size: SearchSize) -> int:
    pipeline, copies = job.pipeline, len(job.pipeline.training_variants)
    images, inner_images = copies * len(fold.train), copies * len(fold.inner[0].train)
    side = _decomposed_side(pipeline, images, widths)
    # Branches that are reduced by themselves hold their raw features one at a time.
    raw = 4 * images * (max(widths) if _reduces_each_branch(pipeline) else sum(widths))
    kept_width = (pipeline.fusion and pipeline.fusion.options["n_components"]) or _REDUCED_WIDTH
    reduced = 8 * images * (kept_width * len(widths) if side else sum(widths))
    classifier = catalog.traits(ClassifierTraits, pipeline.classifier.name)
    kernel = classifier.kernel_bytes(pipeline.classifier.options, images)
    kept = min(memo_bytes(inner_images), max(1, size.proposals) * (2**20 + 4 * inner_images**2))
    return int(_PROCESS_BYTES + kept + max(2 * raw + 4 * 8 * side**2, raw + 4 * reduced + kernel))


def _decomposed_side(pipeline: PipelineSpec, images: int, widths: list[int]) -> int:
    """The side of the largest matrix that a reducer decomposes; 0 if nothing is reduced."""
    if _reduces_each_branch(pipeline):
        return min(images, max(widths))
    return min(images, sum(widths)) if pipeline.reducers else 0


def _reduces_each_branch(pipeline: PipelineSpec) -> bool:
    fusion = pipeline.fusion
    is_fused_by_pca = fusion is not None and bool(fusion.options["n_components"] or fusion.ranges)
    return is_fused_by_pca or any(feature.reducers for feature in pipeline.features.values())
