"""The methods paragraph of a report, from what the result files record."""

from collections import defaultdict
from collections.abc import Iterator

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.jobs import NO_PRUNER, Component, EnsembleSpec, Feature, Job, OutsideSpec

_TRAINING = "Every learned step was fitted on training images alone. "
_TUNING = (
    "Parameters that had a range were tuned on inner splits of each training fold with {}. The best candidate (of "
    "equal ones, the first proposed) was refitted on the training fold and scored once on the test fold. "
)
_RUNS = (
    "Samplers were compared over runs with Wilcoxon's signed-rank test and Holm's correction, and any ranks with "
    "Friedman's test and Nemenyi's critical difference. Seeds that gave the same search count as one run. "
)
_NETWORKS = (
    "Networks were trained with AdamW, a warm-up and a cosine schedule. Unless inner folds are named, a network was "
    "validated on one hold-out of its training fold and was not refitted: its last epoch within a standard error of "
    "its best was tested. "
)
_REPLAY = (
    "Replayed searches read their scores and predictions from one fit of every candidate on each split, with model "
    "seed 0, so their times are estimates. "
)
_PLACES = (
    "on {dataset}",
    "on {dataset} under {protocol}",
    "on {dataset} in the sweep {sweep}",
    "on {dataset} under {protocol} with {sampler} in the sweep {sweep}",
)


def methods(boards: list[Board]) -> list[str]:
    rows = [each for board in boards for each in board.rows]
    records = [each.store.record(each.jobs[0].id) for each in rows]
    seeds = sorted({job.seed for each in rows for job in each.jobs})
    split_seeds = sorted({each.sweep.split_seed for each in rows})
    versions = dict.fromkeys(
        f"{name} {number}" for record in records for name, number in record.outcome.versions.items()
    )
    sets = dict.fromkeys(
        f"{each.plan.dataset} ({each.data.images:,} images, {len(each.data.classes)} classes, "
        f"{f'{each.data.subjects} subjects' if each.data.subjects else 'no subject ids'}"
        f"{', aligned' if each.data.placements else ''}; {each.plan.protocol})"
        for each in rows
    )
    trained = [record for record in records if record.job.pipeline.is_trained]
    tuned = [record.job for record in trained if record.outcome.history.proposals]
    samplers = dict.fromkeys(f"{_sampler(job)}{_effort(job)}" for job in tuned)
    is_replayed = any(each.is_replayed for each in rows)
    has_networks = any(record.outcome.training for record in records)
    has_runs = len(seeds) > 1 and len(samplers) > 1
    return [
        f"We evaluated on {'; '.join(sets)}. {_TRAINING * bool(trained)}"
        f"{_TUNING.format('; '.join(samplers)) * bool(tuned)}"
        "Scores pool the predictions of the test folds. Their 95% intervals are Clopper-Pearson intervals for an "
        "effective sample size, from a jackknife that leaves out one subject (without ids, one group of look-alikes "
        "or of near-duplicates) at a time. Those of balanced accuracy and macro-F1 also allow for one more person "
        "in the class where that matters most. Differences are tested with the paired jackknife and corrected with "
        "Holm's method. "
        f"{_NETWORKS * has_networks}{_RUNS * has_runs}{_REPLAY * is_replayed}"
        f"Split seed: {', '.join(map(str, split_seeds))}. Sampler and model seeds: {', '.join(map(str, seeds))}. "
        f"Each job{' but a network' * has_networks} had one thread, and times are CPU times. "
        f"Software: {', '.join(versions)}.",
        *_pipelines({row: _pipeline(record.job) for row, record in zip(rows, records, strict=True)}),
    ]


def _pipelines(descriptions: dict[Row, str]) -> Iterator[str]:
    """A paragraph for each. A pipeline whose settings vary has one for each variant, which says where that was run."""
    variants: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row, description in descriptions.items():
        variants[row.plan.pipeline][description].append(row)
    for name, own in variants.items():
        for description, where in zip(own, _places(list(own.values())), strict=True):
            yield f"{name}{where}: {description}"


def _places(variants: list[list[Row]]) -> list[str]:
    """For each variant its sets, with as many further names as it takes to tell it from the others."""
    if len(variants) == 1:
        return [""]
    for wording in _PLACES:
        places = [dict.fromkeys(wording.format(sweep=row.sweep.name, **row.names()) for row in own) for own in variants]
        if len(set().union(*places)) == sum(map(len, places)):
            break
    return [f", {' and '.join(each)}" for each in places]


def _sampler(job: Job) -> str:
    """The user's own goes by its display name."""
    name = job.sampler_name.partition("(")[0].strip() if job.sampler.source else ""
    return _described(job.sampler.model_copy(update={"name": name or job.sampler.name}))


def _effort(job: Job) -> str:
    budget = f"{job.budget_seconds:g} seconds" if job.budget_seconds else job.budget and f"{job.budget} proposals"
    pruner = job.pruner.name != NO_PRUNER.name and f"stopping poor ones early by {_described(job.pruner)}"
    return "".join(f", {words}" for words in (budget, f"for {METRIC_NAMES[job.metric].words}", pruner) if words)


def _pipeline(job: Job) -> str:
    spec = job.pipeline
    if isinstance(spec, OutsideSpec):
        return "trained and tuned elsewhere. Only its predictions of the same test images were scored here."
    if isinstance(spec, EnsembleSpec):
        exception = ", but a member made elsewhere kept its probabilities and made the weights equal"
        return (
            f"a weighted mean of the probabilities of {' and '.join(spec.members)}. Their temperatures, "
            "and weights shrunk toward equal ones, were fitted on out-of-fold predictions of each training fold"
            f"{exception * spec.is_from_elsewhere}."
        )
    inputs = " and ".join(_branch(label, feature) for label, feature in spec.features.items())
    steps = [_fusion(step) if step.name == "fuse" else _described(step) for step in spec.steps]
    way = ", then ".join(filter(None, [inputs, *steps]))
    variants = " and ".join(spec.variant_names).replace("_", " ")
    return f"{way}{variants and f'; training images were also {variants}'}."


def _fusion(fusion: Component) -> str:
    options = {key: value for key, value in fusion.options.items() if key != "unit_length"}
    pca = fusion.model_copy(update={"name": "a PCA", "options": options})
    reduced = f"reduced by {_described(pca)} and " if options["n_components"] or fusion.ranges else ""
    return f"each {reduced}brought to unit {'length' if fusion.options.get('unit_length') else 'variance'}"


def _branch(label: str, feature: Feature) -> str:
    view = [f"in a {_described(Component(name='view', options=feature.view))}"] if feature.view else []
    steps = [f"through {_described(step)}" for step in feature.reducers]
    return " ".join([*([] if label == feature.name else [f"{label} ="]), _described(feature), *view, *steps])


def _described(part: Component) -> str:
    settings = [
        f"{key} {f'{value:.8g}' if isinstance(value, float) else value}"
        for key, value in part.options.items()
        if key not in part.ranges and value is not None
    ]
    settings += [
        f"{key} tuned {'among' if values.kind == 'choice' else 'over'} {values}" for key, values in part.ranges.items()
    ]
    return f"{part.name} ({', '.join(settings)})" if settings else part.name
