"""export, predict and evaluate."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fer_bench.cli.shared import DataKeys, DataPath, Folder, Form, Format, dataset_keys, find_stores, say, show, synced
from fer_bench.core.errors import InputError

if TYPE_CHECKING:
    from fer_bench.models.model import Model

Choice = Annotated[str | None, typer.Option(help="By default, that of the row with the best tuning score.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `fer-bench export`.")]
Module = Annotated[
    str | None, typer.Option(metavar="FILE:FUNCTION", help="Run this code of yours, which builds the network.")
]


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
    module: Module = None,
) -> None:
    """Save a row's pipeline as a model for new photos."""
    from fer_bench.analysis.best import choice
    from fer_bench.analysis.boards import read_boards
    from fer_bench.analysis.evaluation import expectation_of
    from fer_bench.analysis.selection import choose_for_export
    from fer_bench.cli.exporting import model_from
    from fer_bench.core.cache_size import cache_in_use
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.models.files import require_replaceable, save_model
    from fer_bench.models.identity import require_exportable
    from fer_bench.planning.datasets import reload_faces
    from fer_bench.reports import tables
    from fer_bench.reports.tables.models import expectation

    (store,), out = find_stores(folder), out.expanduser()
    require_replaceable(out)
    selection = choose_for_export(read_boards([store]), dataset, pipeline, sampler)
    chosen = selection.row
    job = store.record(chosen.jobs[0].id).job
    require_exportable(job)
    expected = expectation_of(selection.scores, job.metric, job.protocol, chosen.plan.leaks)
    with cache_in_use(), progress_bars() as progress:
        faces = reload_faces(chosen.sweep, job.dataset, data, tracker(progress))
        model, how = model_from(chosen, faces, expected, module, progress)
    save_model(model, out)
    say(f"Wrote {out}: {chosen.name}, {how}. {tables.parameters(model.description.best_params)}")
    say(" ".join([choice(selection), *expectation(model.description)]))
    if mlflow:
        from fer_bench.tracking.sync import importing_mlflow

        with importing_mlflow():
            from fer_bench.tracking.models import log_model

        print(log_model(out, synced([store]), chosen.name, model.description.versions["fer_bench"]))


def predict(
    model: ModelFile,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Photos, or folders of them.")],
    form: Format = Form.table,
    module: Module = None,
) -> None:
    """Label every face in photos with an exported model."""
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.datasets.files.tree import scan
    from fer_bench.datasets.layouts import require_path
    from fer_bench.reports.tables.models import predictions

    loaded, paths, skipped = _loaded(model, module), [], []
    for place in map(Path.expanduser, images):
        require_path(place)
        tree = scan(place) if place.is_dir() else None
        if tree and not tree.images:
            raise InputError(f"{place} holds no images.")
        paths += [place / name for name in tree.images] if tree else [place]
        skipped += tree.unused() if tree else []
    with progress_bars() as progress:
        table = predictions(loaded, tracker(progress)(paths, "Predicting"), skipped)
    show(table, form)
    if unread := [row for row in table.rows if row["error"]]:
        raise InputError(f"{len(unread)} could not be read, such as {unread[0]['image']}: {unread[0]['error']}")


def evaluate(
    model: ModelFile, data: DataPath, settings: DataKeys = None, form: Format = Form.table, module: Module = None
) -> None:
    """Score an exported model on a labelled set."""
    from fer_bench.analysis.evaluation import evaluate
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.planning.datasets import load_dataset
    from fer_bench.reports.tables.models import caveats, evaluation

    loaded = _loaded(model, module)
    with progress_bars() as progress:
        faces = load_dataset(dataset_keys(data, settings), 0, tracker(progress))
        found = evaluate(loaded, faces, tracker(progress))
    printout = evaluation(found, loaded.description)
    for note in (*faces.notes, *(caveats(found) if form in (Form.json, Form.csv) else ())):
        say(note)
    if form == Form.json:
        print(json.dumps(printout.rows[0], indent=1, ensure_ascii=False))
    else:
        show(printout, form)


def _loaded(path: Path, module: str | None) -> "Model":
    from fer_bench.models.files import load_model

    if module:
        sys.path.insert(0, str(Path.cwd()))
    return load_model(path, module)
