"""export and predict."""

from pathlib import Path
from typing import Annotated

import typer

from fer_bench.cli.shared import Folder, Form, Format, find_stores, say, show
from fer_bench.core.errors import InputError

Choice = Annotated[str | None, typer.Option(help="By default, that of the row with the best tuning score.")]


def export(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MODEL", help="The file to write.")],
    folder: Folder = None,
    dataset: Annotated[str | None, typer.Option(help="Needed if the sweep has several.")] = None,
    pipeline: Choice = None,
    sampler: Choice = None,
    data: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Where the images are now, if they have moved.")
    ] = None,
    mlflow: Annotated[bool, typer.Option("--mlflow", help="Also log it as an MLflow model.")] = False,
) -> None:
    """Tune and refit a pipeline on all of its data, and save it."""
    from fer_bench.analysis.boards import read_boards
    from fer_bench.analysis.selection import choose_for_export
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.execution.export import reload_faces, require_exportable, train_model
    from fer_bench.models.model import require_replaceable
    from fer_bench.reports import tables
    from fer_bench.reports.best import choice, estimate

    (store,), out = find_stores(folder), out.expanduser()
    require_replaceable(out)
    selection = choose_for_export(read_boards([store]), dataset, pipeline, sampler)
    chosen = selection.row
    job = store.record(chosen.jobs[0].id).job
    require_exportable(job)
    with progress_bars() as progress:
        faces = reload_faces(chosen.manifest, job.dataset, data, tracker(progress))
        bar = progress.add_task("Tuning", total=chosen.costs.proposals or None)
        model = train_model(job, faces, chosen.manifest.split_seed, lambda count: progress.advance(bar, count))
    model.save(out)
    chosen_params = tables.parameters(model.description.best_params)
    say(f"Wrote {out}: {chosen.name} on all {len(faces):,} images of {job.dataset}. {chosen_params}")
    say(f"{choice(selection)} {estimate(selection)} That is by {job.protocol}.")
    if mlflow:
        from fer_bench.reports.row_figures import plot_row
        from fer_bench.tracking.destination import Destination
        from fer_bench.tracking.models import log_model
        from fer_bench.tracking.sync import sync

        experiment, version = sync([store], plot_row), model.description.versions["fer_bench"]
        print(log_model(out, Destination.of(store.folder), experiment.id, chosen.name, version))


def predict(
    model: Annotated[Path, typer.Argument(help="A file from `fer-bench export`.")],
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Photos, or folders of them.")],
    form: Format = Form.table,
) -> None:
    """Label photos with an exported model."""
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.models.model import Model
    from fer_bench.reports.predictions import predictions

    loaded = Model.load(model.expanduser())
    with progress_bars() as progress:
        table = predictions(loaded, [each.expanduser() for each in images], tracker(progress))
    show(table, form)
    if unread := [row for row in table.rows if row["error"]]:
        raise InputError(f"{len(unread)} could not be read, such as {unread[0]['image']}: {unread[0]['error']}")
