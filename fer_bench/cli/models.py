"""export, predict, explain and evaluate."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fer_bench.cli.shared import DataKeys, DataPath, Folder, Form, Format, dataset_keys, find_stores, say, show, synced
from fer_bench.core.errors import InputError

if TYPE_CHECKING:
    from fer_bench.datasets.listing import Skipped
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
    from fer_bench.cli.exporting import model_from, module_needed, require_exportable_row
    from fer_bench.core.cache_size import cache_in_use
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.models.files import require_replaceable, save_model
    from fer_bench.models.speed import cost_of
    from fer_bench.planning.datasets import reload_faces
    from fer_bench.reports import tables
    from fer_bench.reports.tables.models import cost_in_words, expectation

    (store,), out = find_stores(folder), out.expanduser()
    require_replaceable(out)
    selection = choose_for_export(read_boards([store]), dataset, pipeline, sampler)
    chosen = selection.row
    require_exportable_row(chosen)
    expected = expectation_of(selection.scores, chosen.metric, chosen.plan.protocol, chosen.plan.leaks)
    with cache_in_use(), progress_bars() as progress:
        faces = reload_faces(chosen.sweep, chosen.plan.dataset, data, tracker(progress))
        model, how = model_from(chosen, faces, expected, module, progress)
    save_model(model, out)
    say(f"Wrote {out}: {chosen.name}, {how}. {tables.parameters(model.description.best_params)}")
    say(" ".join([choice(selection), *expectation(model.description)]))
    if (needed := module_needed(chosen)) and not module:
        say(f"Its file has {tables.size(out.stat().st_size)}. With --module {needed} it would be timed too.")
    else:
        timed = _loaded(out, module) if needed else model
        say(cost_in_words(cost_of(timed, out, faces.photos), model.description))
    if mlflow:
        from fer_bench.tracking.sync import importing_mlflow

        with importing_mlflow():
            from fer_bench.tracking.models import log_model

        print(log_model(out, synced([store]), chosen.name, model.description.versions["fer_bench"]))


def predict(
    model: ModelFile,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Photos, videos, or folders of them.")],
    rate: Annotated[
        float | None, typer.Option(metavar="N", help="Label N frames a second of a video; by default every frame.")
    ] = None,
    form: Format = Form.table,
    module: Module = None,
) -> None:
    """Label every face in photos and videos with an exported model."""
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.datasets.files.video import has_frames
    from fer_bench.models.model import Prediction
    from fer_bench.reports.formats import write_rows
    from fer_bench.reports.tables.models import prediction_values, predictions

    loaded, (paths, skipped), unread = _loaded(model, module), _listed(images, with_videos=True), list[Prediction]()

    def noted(each: Prediction) -> Prediction:
        if each.error:
            unread.append(each)
        return each

    with progress_bars() as progress:
        found = map(noted, loaded.predictions(tracker(progress)(paths, "Predicting"), rate))
        if form in (Form.csv, Form.json):
            if sys.stdout.isatty():
                # The rows come one by one, and a bar would be drawn over them.
                progress.stop()
            keys = Prediction.columns(any(map(has_frames, paths)))
            write_rows((prediction_values(each, keys) for each in found), keys, form, sys.stdout)
            table = None
        else:
            table = predictions(loaded.description, found, skipped)
    if table:
        show(table, form)
    _require_read([(each.image, each.error) for each in unread])


def explain(
    model: ModelFile,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Photos, or folders of them.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the pictures.")],
    form: Format = Form.table,
    module: Module = None,
) -> None:
    """Draw where a model looks, by covering parts of each face, and the mean for each class."""
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.reports.figures.occlusion_figures import write_explanations
    from fer_bench.reports.tables.models import explanations

    loaded, (paths, skipped) = _loaded(model, module), _listed(images, with_videos=False)
    with progress_bars() as progress:
        rows = write_explanations(loaded, paths, out.expanduser(), tracker(progress))
    show(explanations(loaded.description, rows, skipped), form)
    _require_read([(row["image"], row["error"]) for row in rows if row["error"]])
    if not any(row["label"] for row in rows):
        raise InputError("no face was found, so nothing was drawn.")


def evaluate(
    model: ModelFile, data: DataPath, settings: DataKeys = None, form: Format = Form.table, module: Module = None
) -> None:
    """Score an exported model on a labelled set."""
    from fer_bench.analysis.evaluation import evaluate
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.models.speed import cost_of
    from fer_bench.planning.datasets import load_dataset
    from fer_bench.reports.tables.models import caveats, evaluation

    loaded = _loaded(model, module)
    with progress_bars() as progress:
        faces = load_dataset(dataset_keys(data, settings), 0, tracker(progress))
        found = evaluate(loaded, faces, tracker(progress))
    printout = evaluation(found, loaded.description, cost_of(loaded, model, faces.photos), data.resolve().stem)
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


def _listed(places: list[Path], with_videos: bool) -> tuple[list[Path], list["Skipped"]]:
    """The files that were named and those in the folders, and what else the folders hold."""
    from fer_bench.datasets.files.tree import scan
    from fer_bench.datasets.files.video import is_video
    from fer_bench.datasets.layouts import require_path

    paths, skipped = [], []
    for place in map(Path.expanduser, places):
        require_path(place)
        if not place.is_dir():
            paths.append(place)
            continue
        tree = scan(place)
        videos = dict.fromkeys(name for name, _ in tree.others if with_videos and is_video(place / name))
        if not (tree.images or videos):
            raise InputError(f"{place} holds no images.")
        paths += [place / name for name in (*tree.images, *videos)]
        skipped += [each for each in tree.unused() if each.path not in videos]
    return paths, skipped


def _require_read(errors: list[tuple[str, str | None]]) -> None:
    if errors:
        raise InputError(f"{len(errors)} could not be read, such as {errors[0][0]}: {errors[0][1]}")
