"""The methods paragraph of a report, from what the result files record."""

from fer_bench.analysis.boards import Board
from fer_bench.results.job import Component, Feature, Job

_RUNS = (
    "Samplers were compared over runs with Wilcoxon's signed-rank test and Holm's correction, and any ranks with "
    "Friedman's test and Nemenyi's critical difference. "
)
_REPLAY = (
    "Replayed searches read their scores and predictions from one fit of every candidate on each split, with model "
    "seed 0, so their times are estimates. "
)


def methods(boards: list[Board]) -> list[str]:
    rows = [each for board in boards for each in board.rows]
    records = [each.store.record(each.jobs[0].id) for each in rows]
    seeds = sorted({job.seed for each in rows for job in each.jobs})
    split_seeds = sorted({each.manifest.split_seed for each in rows})
    versions = dict.fromkeys(
        f"{name} {number}" for record in records for name, number in record.outcome.versions.items()
    )
    sets = dict.fromkeys(
        f"{each.plan.dataset} ({each.data.images:,} images, {len(each.data.classes)} classes, "
        f"{f'{each.data.subjects} subjects' if each.data.subjects else 'no subject ids'}"
        f"{', aligned' if each.data.placements else ''}; {each.plan.protocol})"
        for each in rows
    )
    samplers = dict.fromkeys(f"{_sampler(record.job)}{_budget(record.job)}" for record in records)
    is_replayed = any(each.is_replayed for each in rows)
    has_runs = len(seeds) > 1 and len(samplers) > 1
    return [
        f"We evaluated on {'; '.join(sets)}. Every learned step was fitted on training images alone. "
        f"Parameters were tuned on inner splits of each training fold with {'; '.join(samplers)}. "
        "The best candidate (of equal ones, the first proposed) was refitted on the training fold and scored once on "
        "the test fold. Scores pool those predictions. Their 95% intervals are Clopper-Pearson intervals for an "
        "effective sample size, from a jackknife that leaves out one subject, or one set of near-duplicates, "
        "at a time. Differences are tested with the paired jackknife and corrected with Holm's method. "
        f"{_RUNS * has_runs}{_REPLAY * is_replayed}"
        f"Split seed: {', '.join(map(str, split_seeds))}. Sampler and model seeds: {', '.join(map(str, seeds))}. "
        f"Each job had one thread. Software: {', '.join(versions)}.",
        *dict.fromkeys(_pipeline(record.job) for record in records),
    ]


def _sampler(job: Job) -> str:
    """The user's own goes by its display name."""
    name = job.sampler_name.partition("(")[0].strip() if job.sampler.source else ""
    return _described(job.sampler.model_copy(update={"name": name or job.sampler.name}))


def _budget(job: Job) -> str:
    return (
        f", {job.budget_seconds:g} seconds" if job.budget_seconds else f", {job.budget} proposals" if job.budget else ""
    )


def _pipeline(job: Job) -> str:
    spec = job.pipeline
    trunk = filter(None, (spec.fusion, spec.weights, *spec.reducers, *spec.scale, spec.classifier))
    chain = ", then ".join([" and ".join(map(_branch, spec.features.values())), *map(_described, trunk)])
    return f"{spec.name}: {chain}{'; training images were also mirrored' if spec.mirror else ''}."


def _branch(feature: Feature) -> str:
    view = [f"in a {_described(Component(name='view', options=feature.view))}"] if feature.view else []
    return " ".join([_described(feature), *view, *(f"through {_described(step)}" for step in feature.reducers)])


def _described(part: Component) -> str:
    settings = [
        f"{key} {f'{value:.4g}' if isinstance(value, float) else value}"
        for key, value in part.options.items()
        if key not in part.ranges and value is not None
    ]
    settings += [f"{key} tuned over {values}" for key, values in part.ranges.items()]
    return f"{part.name} ({', '.join(settings)})" if settings else part.name
