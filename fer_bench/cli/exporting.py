"""Making the model that `export` writes, in the way that suits its pipeline. This is imported when it runs."""

from functools import partial
from typing import NamedTuple

from rich.progress import Progress

from fer_bench.analysis.rows import Row
from fer_bench.cli.shared import say
from fer_bench.faces.loading import Faces
from fer_bench.models.description import Expectation
from fer_bench.models.identity import has_own_search, is_network
from fer_bench.models.model import Model
from fer_bench.models.networks import kept_weights, tested_model, trained_model
from fer_bench.models.training import train_model
from fer_bench.results.training import Training


class Made(NamedTuple):
    model: Model
    # In words that follow the row's name.
    how: str


def model_from(row: Row, faces: Faces, estimate: Expectation | None, module: str | None, progress: Progress) -> Made:
    record = row.store.record(max(row.jobs, key=lambda job: job.tuning_score or 0).id)
    job, seed, everything = row.store.record(row.jobs[0].id).job, row.sweep.split_seed, f"all {len(faces):,} images"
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
    return Made(model, f"trained on {everything} of {job.dataset}, of which a tenth chose the epoch")
