"""The one estimate of a job's time and memory, by which jobs are forecast, ordered, bundled and placed.

The time follows from the learner's three `Rates`. `run` takes those that it assumes, and `plan` measures them.
"""

import math
from typing import NamedTuple

from fer_bench import catalog
from fer_bench.core.errors import USER_CODE_ERRORS, InputError, describe
from fer_bench.core.ranges import combinations
from fer_bench.core.traits import PrunerTraits, SamplerTraits
from fer_bench.jobs import Component, Job, PipelineSpec
from fer_bench.learners.interface import Rates, Workload, series_seconds
from fer_bench.learners.kinds import learner_of
from fer_bench.protocols import Fold
from fer_bench.search.assembly import build_sampler
from fer_bench.search.loop import planned_proposals
from fer_bench.search.mask_baselines import BASELINE_PROPOSALS

_PROCESS_BYTES = 400 * 2**20
# What even a job with next to nothing to fit takes.
_JOB_SECONDS = 0.01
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
    # Whether other samplers search the same pipeline.
    is_compared: bool = False


class Estimate(NamedTuple):
    """Of one job, in CPU seconds."""

    seconds: float
    fits: int
    memory_bytes: int
    # Of the surfaces that it reads, if it is replayed. They serve every job of its pipeline and outer fold.
    surface_seconds: float = 0.0
    surface_fits: int = 0


def search_size(pipeline: PipelineSpec, sampler: Component, budget: int | None) -> SearchSize:
    try:
        learner = learner_of(pipeline)
        space, cheap = learner.space, learner.cheap_parameter
        proposals = planned_proposals(space, build_sampler(sampler, space, cheap, budget, 0), budget)
    except InputError:
        raise
    except USER_CODE_ERRORS as error:
        raise InputError(f"one of its parts cannot be made. {describe(error)}") from None
    path = space.get(cheap or "")
    steps = min(path.count or _STEPS_OF_A_CONTINUOUS_RANGE, _MOST_PATH_STEPS) if path else 1
    return SearchSize(proposals, min(combinations(space.values()), _COUNTLESS), steps)


def estimate_job(job: Job, fold: Fold, widths: list[int], size: SearchSize, rates: Rates | None = None) -> Estimate:
    """`widths` are the numbers of columns of the pipeline's features."""
    learner, copies, folds = learner_of(job.pipeline), len(job.pipeline.training_variants), len(fold.inner)
    work = Workload(
        copies * len(fold.train), copies * len(fold.inner[0].train), widths, size.proposals, size.path_steps
    )
    rates, memory_bytes = rates or learner.assumed_rates(work), _PROCESS_BYTES + learner.memory_bytes(work)
    proposing = size.proposals * catalog.traits(SamplerTraits, job.sampler.name).proposal_seconds
    if job.replay:
        return Estimate(_JOB_SECONDS + proposing, 0, memory_bytes, *_surfaces(job, fold, size, rates))
    candidates, fitting = _fitting(job, size, rates)
    whole_search = folds * (rates.setup + fitting) + proposing
    search = min(whole_search, job.budget_seconds or math.inf)
    fits = folds * round(candidates * search / whole_search if whole_search else candidates)
    if learner.is_costly:
        # With one hold-out, the winner is tested as it is.
        refits = int(folds > 1)
        refit = rates.single * len(fold.train) / len(fold.inner[0].train)
        return Estimate(_JOB_SECONDS + search + refits * refit, max(1, fits + refits), memory_bytes)
    # For a comparison, a few candidates are timed alone after the search.
    timing_alone = min(8 * rates.single, max(rates.single, search / 10)) if size.is_compared else 0
    growth = len(fold.train) / len(fold.inner[0].train)
    refit = (rates.setup + rates.single * growth) * growth
    seconds, fits = _JOB_SECONDS + search + timing_alone + refit, fits + 1
    if size.proposals and (mask := job.pipeline.mask) and mask.baselines:
        baseline_fits = 3 * folds * (BASELINE_PROPOSALS if len(learner.space) > 1 else 1)
        seconds += folds * rates.setup + baseline_fits * rates.single * _SHORT_PATH_SHARE + 3 * refit
        fits += baseline_fits + 3
    return Estimate(seconds, fits, memory_bytes)


def _surfaces(job: Job, fold: Fold, size: SearchSize, rates: Rates) -> tuple[float, int]:
    """The seconds and fits of scoring every point on one outer fold and on its inner folds, to replay them."""
    folds, growth = len(fold.inner), len(fold.train) / len(fold.inner[0].train)
    fitting = size.points / size.path_steps * rates.series if job.sharing else size.points * rates.single
    return rates.setup * (folds + growth) + fitting * (folds + growth**2), int(size.points) * (folds + 1)


def _fitting(job: Job, size: SearchSize, rates: Rates) -> tuple[int, float]:
    """The distinct candidates, and the seconds that fitting them takes on one inner fold."""
    sampler, proposals = catalog.traits(SamplerTraits, job.sampler.name), size.proposals
    work_share = catalog.traits(PrunerTraits, job.pruner.name).work_share
    single = rates.single * work_share
    if not (proposals and job.sharing):
        return max(1, proposals), max(1, proposals) * single
    if sampler.is_exhaustive:
        steps = min(size.path_steps, job.sampler.options.get("points") or size.path_steps)
        series = series_seconds(rates.series, rates.single / rates.series, steps, size.path_steps) if single else 0
        return proposals, proposals / steps * series * work_share
    if sampler.proposes_series and not job.pipeline.mask:
        candidates = int(min(proposals, size.points))
        return candidates, candidates * single * (_SHORT_PATH_SHARE if size.path_steps > 1 else 1)
    # As many as that many random draws would hit.
    candidates = round(-size.points * math.expm1(-proposals / size.points))
    return candidates, candidates * single
