"""The commands that read results folders."""

import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from fer_bench.cli.shared import AllColumns, Folder, Folders, Form, Format, find_boards, find_stores, say, show, synced
from fer_bench.core.errors import InputError, unknown
from fer_bench.core.imports import lasting_imports

if TYPE_CHECKING:
    from fer_bench.results.store import Store


Only = Annotated[str | None, typer.Option(metavar="NAME", help="Only the rows that have this one.")]
Focus = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sampler to test against the others; by default your own.")
]
Reference = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sampler that speed-ups are against; by default the grid.")
]


def status(folder: Folder = None, form: Format = Form.table) -> None:
    """Show done, running and failed jobs."""
    from fer_bench.reports.tables.status import status

    show(status(find_stores(folder)[0]), form)


def leaderboard(folders: Folders = None, form: Format = Form.table, all_columns: AllColumns = False) -> None:
    """Rank pipelines for each data set and protocol."""
    from fer_bench.reports.tables.leaderboard import leaderboard

    show(leaderboard(find_boards(folders)), form, all_columns)


def best(folders: Folders = None, form: Format = Form.table, all_columns: AllColumns = False) -> None:
    """Name the pipeline to use, chosen by tuning scores alone, and estimate that choice honestly."""
    from fer_bench.reports.tables.best import best

    printout = best(find_boards(folders))
    if not printout.rows:
        raise InputError("no row has all its jobs done, save any made elsewhere. Finish the sweep first.")
    show(printout, form, all_columns)


def compare(
    folders: Folders = None,
    focus: Focus = None,
    reference: Reference = None,
    form: Format = Form.table,
    all_columns: AllColumns = False,
) -> None:
    """Compare samplers in time, in how well they search, and in accuracy on new people."""
    from fer_bench.reports.tables.comparison import comparison

    printout = comparison(find_boards(folders), focus, reference)
    if not printout.rows:
        raise InputError(
            "no tuned pipeline has finished with two samplers. Run with --set 'samplers=[ssa, random, grid]'."
        )
    show(printout, form, all_columns)


class ShowCommand(TyperCommand):
    """Its help lists the tables, which take too long to import for any other command's."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from fer_bench.analysis.details import DETAILS
        from fer_bench.analysis.studies import STUDIES

        with formatter.section("Tables"):
            formatter.write_text(", ".join([*DETAILS, *STUDIES]))


def show_table(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="One of those below.")],
    folders: Folders = None,
    dataset: Only = None,
    pipeline: Only = None,
    sampler: Only = None,
    form: Format = Form.table,
    all_columns: AllColumns = False,
) -> None:
    """Print what lies behind each leaderboard row, such as its classes, its mistakes or its robustness."""
    from fer_bench.analysis.boards import named_rows
    from fer_bench.analysis.details import DETAILS
    from fer_bench.analysis.studies import STUDIES
    from fer_bench.reports.tables import Printout, studies
    from fer_bench.reports.tables.details import detail

    if (name := table.lower()) not in (*DETAILS, *STUDIES):
        raise unknown("table", table, [*DETAILS, *STUDIES])
    boards = find_boards(folders)
    listed = [row for board in boards for row in board.listed]
    rows = named_rows(listed, dataset=dataset, pipeline=pipeline, sampler=sampler)
    if name in STUDIES:
        show(studies.printout(name, boards, set(rows).__contains__), form, all_columns)
        return
    sections = [detail(name, row) for row in rows]
    show(Printout(sections, [line for section in sections for line in section.rows]), form, all_columns)


def show_sweep(store: "Store", form: Form, all_columns: bool) -> None:
    """What `run` ends with. A sweep that cites a paper also gets its report."""
    with lasting_imports():
        from fer_bench.analysis.boards import read_boards
        from fer_bench.reports.tables.summaries import after_run

    boards = read_boards([store])
    show(after_run(boards, brief=form is Form.table and not all_columns), form, all_columns)
    if boards[0].rows[0].sweep.citation:
        from fer_bench.reports.page import write_report

        try:
            figures = write_report(boards, store.report_path)
        except InputError as error:
            # The sweep itself has succeeded.
            say(str(error))
        else:
            say(f"Wrote {store.report_path}, and its figures (the ROC among them) to {figures}")


def report(
    folders: Folders = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default DIR/report.html.")] = None,
    faces: Annotated[
        bool, typer.Option("--faces", help="Show misread faces. Most sets forbid republishing them.")
    ] = False,
    pipelines: Annotated[
        list[str] | None,
        typer.Option("--pipeline", metavar="NAME", help="Draw its rows' figures too, beside the leading pipelines'."),
    ] = None,
    form: Format = Form.table,
    all_columns: AllColumns = False,
) -> None:
    """Write an HTML report with figures, and print its summary tables."""
    from fer_bench.analysis.boards import named_rows, read_boards
    from fer_bench.analysis.rows import Row
    from fer_bench.faces.loading import Faces
    from fer_bench.reports.page import write_report
    from fer_bench.reports.tables.summaries import of_report

    def load_faces(row: Row) -> Faces:
        from fer_bench.planning.datasets import reload_faces

        return reload_faces(row.sweep, row.plan.dataset)

    stores = find_stores(*folders or [])
    boards, path = read_boards(stores), out.expanduser() if out else stores[0].report_path
    path = path / "report.html" if path.is_dir() else path
    for name in pipelines or []:
        named_rows([row for board in boards for row in board.rows], pipeline=name)
    figures = write_report(boards, path, load_faces if faces else None, pipelines or [])
    show(of_report(boards, brief=form is Form.table), form, all_columns)
    say(f"Wrote {path}, and its figures to {figures}")


def ui(
    folders: Folders = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default 5000, or any that is free.")] = None,
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
) -> None:
    """Browse results in MLflow, served on this machine alone."""
    from fer_bench.tracking.server import serving, view_address

    experiment = synced(find_stores(*folders or []))
    destination = experiment.destination

    def announce(server: str) -> None:
        address = view_address(server, experiment.id, next(iter(experiment.views)))
        print(address, flush=True)
        if browser:
            webbrowser.open(address)

    if destination.is_web_server:
        announce(str(destination))
        return
    with suppress(KeyboardInterrupt), serving(destination, port) as (server, process):
        announce(server)
        say("Ctrl-C stops the server.")
        raise InputError(f"the MLflow server ended with status {process.wait()}.")


def sync(folders: Folders = None) -> None:
    """Bring MLflow up to date with the result files."""
    say(f"MLflow at {synced(find_stores(*folders or [])).destination} is up to date.")
