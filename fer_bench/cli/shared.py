"""Options and output that several commands share."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fer_bench.cli.limits import checked_folder
from fer_bench.core.errors import printable

if TYPE_CHECKING:
    from fer_bench.analysis.boards import Board
    from fer_bench.config.spec import DatasetSpec
    from fer_bench.reports.tables import Printout
    from fer_bench.results.store import Store
    from fer_bench.tracking.experiment import Experiment


class Form(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


_LATEST = "By default, the sweep last run under ./results."

Format = Annotated[Form, typer.Option("--format", case_sensitive=False, help="How to print it.")]
AllColumns = Annotated[
    bool,
    typer.Option("--all-columns", help="Print every column in the terminal and in LaTeX, as the other formats do."),
]
Folder = Annotated[
    Path | None, typer.Argument(metavar="[DIR]", help=f"A results folder. {_LATEST}", show_default=False)
]
Folders = Annotated[
    list[Path] | None, typer.Argument(metavar="[DIR]...", help=f"Results folders. {_LATEST}", show_default=False)
]
DataPath = Annotated[
    Path, typer.Argument(metavar="DATA", callback=checked_folder, help="A folder, an archive or a CSV file.")
]
DataKeys = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A data set's key, as in layout=jaffe or align=false."),
]


def dataset_keys(path: Path, settings: list[str] | None) -> "DatasetSpec":
    from fer_bench.config.files import apply_setting
    from fer_bench.config.spec import DatasetSpec, validated

    keys = {"path": str(path)}
    for setting in settings or []:
        apply_setting(keys, setting)
    return validated(DatasetSpec, keys)


def find_stores(*folders: Path | None) -> list["Store"]:
    from fer_bench.results.store import DEFAULT_PARENT, Store

    stores = [Store.find((folder or DEFAULT_PARENT).expanduser()) for folder in folders or [None]]
    return list({store.folder.resolve(): store for store in stores}.values())


def find_boards(folders: list[Path] | None) -> list["Board"]:
    from fer_bench.analysis.boards import read_boards

    return read_boards(find_stores(*folders or []))


def synced(stores: list["Store"]) -> "Experiment":
    """Their experiment in MLflow, brought up to date."""
    from fer_bench.reports.figures.row_figures import plot_row
    from fer_bench.tracking.sync import sync

    return sync(stores, plot_row)


def show(printout: "Printout", form: Form = Form.table, all_columns: bool = False) -> None:
    from fer_bench.reports.formats import write

    write(printout, form, sys.stdout, all_columns)


def say(message: str) -> None:
    """For people, on standard error."""
    print(printable(message), file=sys.stderr, flush=True)
