"""data check and data fetch."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated

import typer

from fer_bench.cli.shared import DataKeys, DataPath, Form, Format, dataset_keys, say, show
from fer_bench.core.errors import InputError

app = typer.Typer(help="Check or fetch a data set.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def check(
    path: DataPath,
    settings: DataKeys = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="The contact sheet; by default in the cache.")
    ] = None,
    form: Format = Form.table,
) -> None:
    """Show what is read from a data set, and what is wrong with it."""
    from fer_bench.analysis.audit import audit
    from fer_bench.core.own_files import is_our_picture, require_ours
    from fer_bench.core.progress import progress_bars, tracker
    from fer_bench.planning.datasets import load_dataset
    from fer_bench.reports.figures.contact_sheet import sample_sheet
    from fer_bench.reports.figures.drawing import encoded, styled
    from fer_bench.reports.tables.audit import audit_table

    if sheet and sheet.suffix.lower() != ".png":
        raise InputError(f"--sheet {sheet}: give the name of a .png file.")
    if sheet:
        require_ours(sheet.expanduser(), is_our_picture, "Give --sheet another name.")
    with progress_bars() as progress:
        faces = load_dataset(dataset_keys(path, settings), 0, tracker(progress))
        found = audit(faces)
    with styled():
        sheet = _saved(encoded(sample_sheet(faces, found.lookalike_groups), "png"), sheet, faces.digest)
    if form == Form.json:
        print(json.dumps(asdict(found) | {"contact_sheet": str(sheet)}, indent=1, ensure_ascii=False))
    else:
        show(audit_table(found, sheet), form)
    if found.problem:
        raise InputError(found.problem)


def _saved(picture: bytes, wanted: Path | None, digest: str) -> Path:
    """Where the user wants it, or else in the cache, or else among the temporary files."""
    from fer_bench.core.cache import cache_folder
    from fer_bench.core.files import replacing

    path = wanted.expanduser() if wanted else cache_folder() / "sheets" / f"{digest}.png"
    try:
        with replacing(path) as file:
            file.write(picture)
    except OSError:
        if wanted:
            raise
        with NamedTemporaryFile(prefix="fer_bench_sheet_", suffix=".png", delete=False) as temporary:
            temporary.write(picture)
        path = Path(temporary.name)
        say(f"The contact sheet is a temporary file, as {cache_folder()} cannot be written. Set FER_BENCH_CACHE.")
    return path


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="cmu or olivetti. For others it says where to apply.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to put it in.")] = Path("data"),
    url: Annotated[str | None, typer.Option(help="A mirror. The checksum still applies.")] = None,
) -> None:
    """Download a freely available data set and print its path."""
    from fer_bench.datasets.files.downloads import fetch

    path, credit = fetch(name, out.expanduser(), url)
    say(credit)
    print(path)
