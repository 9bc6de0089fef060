"""What `predict` prints."""

from pathlib import Path
from typing import Any

from fer_bench.core.errors import InputError
from fer_bench.core.progress import Track
from fer_bench.datasets.images import read_grey
from fer_bench.datasets.layouts import require_path
from fer_bench.datasets.tree import scan
from fer_bench.models.model import Model
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section, Values


def predictions(model: Model, places: list[Path], track: Track) -> Printout:
    paths, skipped = [], []
    for place in places:
        require_path(place)
        tree = scan(place) if place.is_dir() else None
        if tree and not tree.images:
            raise InputError(f"{place} holds no images.")
        paths += [place / name for name in tree.images] if tree else [place]
        skipped += tree.unused() if tree else []
    rows = [_row(model, path) for path in track(paths, "Predicting")]
    columns = [
        tables.text("Image", "image"),
        tables.text("Label", "label"),
        tables.text("Face", "face"),
        Column("Top scores", _top_scores),
    ]
    notes = [f"{len(skipped)} files were skipped, such as {skipped[0].path}: {skipped[0].reason}."] if skipped else []
    return Printout(
        [Section(f"{model.description.pipeline}, trained on {model.description.dataset}", columns, rows, notes)], rows
    )


def _row(model: Model, path: Path) -> dict[str, Any]:
    try:
        return {"image": str(path), **model.predict(read_grey(path))._asdict(), "error": None}
    except InputError as error:
        return {"image": str(path), "face": "unreadable", "label": None, "scores": {}, "error": str(error)}


def _top_scores(row: Values) -> str:
    return ", ".join(
        f"{name} {score:.2f}" for name, score in sorted(row["scores"].items(), key=lambda pair: -pair[1])[:3]
    )
