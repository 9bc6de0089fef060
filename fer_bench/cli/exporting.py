"""Making the model that `export` writes, in the way that suits its pipeline. This is imported when it runs."""

from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from rich.progress import Progress

from fer_bench.analysis.rows import Row
from fer_bench.cli.shared import say
from fer_bench.core.errors import InputError, located, some
from fer_bench.faces.loading import Faces
from fer_bench.jobs import Job, KeyedSpec
from fer_bench.models.description import Expectation
from fer_bench.models.ensembles import joined_model
from fer_bench.models.identity import has_own_search, is_network, require_exportable
from fer_bench.models.model import Model
from fer_bench.models.networks import kept_weights, tested_model, trained_model
from fer_bench.models.training import train_model
from fer_bench.results.training import Training


class Made(NamedTuple):
    model: Model
    # In words that follow the row's name.
    how: str


def require_exportable_row(row: Row) -> None:
    """An ensemble can be exported if its members can."""
    members = _members(row)
    for each in members or [row]:
        with located(f"its member {each.plan.pipeline}") if members else nullcontext():
            require_exportable(_first_job(each))
    if len(modules := _modules(row)) > 1:
        raise InputError(f"a model can hold one network of your own, and this has {some(modules)}. Choose another row.")


def module_needed(row: Row) -> str | None:
    """The import path of the user's code that builds its network, if any does."""
    return next(iter(_modules(row)), None)


def model_from(row: Row, faces: Faces, estimate: Expectation | None, module: str | None, progress: Progress) -> Made:
    if members := _members(row):
        made = [model_from(each, faces, estimate, module, progress) for each in members]
        how = "; ".join(f"{each.model.description.pipeline}, {each.how}" for each in made)
        return Made(joined_model([each.model for each in made], row.records(), faces.class_numbers), f"joining {how}")
    record = row.store.record(max(row.jobs, key=lambda job: job.tuning_score or 0).id)
    job, seed, everything = _first_job(row), row.sweep.split_seed, f"all {len(faces):,} images"
    if not is_network(job):
        if has_own_search(job):
            say(f"{job.sampler_name} is not run again: of its chosen settings, the best on all the images is taken.")
        bar = progress.add_task("Tuning", total=row.spent.proposals or None)
        settings = [each.best_params for each in row.jobs]
        model = train_model(job, faces, seed, estimate, settings, partial(progress.advance, bar))
        return Made(model, f"{'tuned and ' * bool(row.spent.proposals)}fitted on {everything} of {job.dataset}")
    if weights := kept_weights(row.store, record):
        return Made(
            tested_model(record, weights, faces, estimate), f"with the weights that were tested on {job.dataset}"
        )
    bar = progress.add_task("Training by epoch", total=None)

    def watch(training: Training) -> None:
        progress.update(bar, completed=len(training.epochs), total=training.planned_epochs)

    model = trained_model(record, faces, seed, estimate, row.setting.params, module, watch)
    return Made(model, f"trained on {everything} of {job.dataset} but about a tenth, which chose the epoch")


def _first_job(row: Row) -> Job:
    return row.store.record(row.jobs[0].id).job


def _members(row: Row) -> list[Row]:
    """Those of an ensemble; of any other row, none."""
    plans = [next(plan for plan in row.sweep.rows if member in plan.job_ids) for member in _first_job(row).members]
    return [Row.of(row.store, row.sweep, plan, list(map(row.store.record, plan.job_ids))) for plan in plans]


def _modules(row: Row) -> set[str]:
    specs = (_first_job(each).pipeline for each in _members(row) or [row])
    return {spec.module.name for spec in specs if isinstance(spec, KeyedSpec) and spec.module}
