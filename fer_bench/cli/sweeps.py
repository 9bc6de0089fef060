"""run, plan, folds, list and schema."""

import json
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fer_bench.cli.limits import check_sweep
from fer_bench.cli.results import show_sweep
from fer_bench.cli.shared import AllColumns, Form, Format, say, show
from fer_bench.cli.stopping import STOPPED, STOPPED_STATUS, ending_in_time
from fer_bench.core.errors import InputError
from fer_bench.core.imports import lasting_imports
from fer_bench.core.streams import prints_to_stderr

if TYPE_CHECKING:
    from fer_bench.execution.driver import Summary
    from fer_bench.results.store import Store

Sweep = Annotated[str, typer.Argument(help="A sweep file, or a built-in name from `fer-bench list`.")]
SweepOrFolder = Annotated[
    str,
    typer.Argument(
        help="A sweep file, a built-in name from `fer-bench list`, or a results folder. The code that a file names, "
        "or that a folder holds, is run: read other people's first."
    ),
]
Data = Annotated[list[str] | None, typer.Option(metavar="NAME=PATH", help="Give or replace a data set's path.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The results folder; by default results/NAME, or the folder that is run."),
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=0, max=1024, metavar="N", help="Local Ray workers; by default one a core. 0 runs here, without Ray."
    ),
]
Address = Annotated[str | None, typer.Option(metavar="RAY", help="A Ray cluster: auto, host:port or ray://host:port.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in budget=50.")
]


def run(
    sweep: SweepOrFolder,
    data: Data = None,
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    settings: Settings = None,
    form: Format = Form.table,
    all_columns: AllColumns = False,
) -> None:
    """Run a sweep and print its leaderboard. Running it again resumes it."""
    check_sweep(sweep, _paths(data), settings or [])
    with lasting_imports():
        from fer_bench.api import begun, execute
        from fer_bench.execution.handover import agreement, notes_on_copy
        from fer_bench.execution.pool import Pool
        from fer_bench.reports.tables.decisions import decisions

    pool = Pool.chosen(workers, address)
    try:
        with (
            ending_in_time(),
            prints_to_stderr(),
            begun(sweep, _paths(data), settings or [], out) as (plan, store, progress),
        ):
            for line in decisions(plan):
                say(line)
            say(f"{plan.spec.name}: {len(plan.jobs):,} jobs, with results in {store.folder}")
            summary = execute(plan, store, pool, progress)
    except KeyboardInterrupt:
        say(STOPPED)
        raise typer.Exit(STOPPED_STATUS) from None
    if summary.without_result < len(plan.jobs):
        show_sweep(store, form, all_columns)
    for note in notes_on_copy(plan, store):
        say(note)
    _sum_up(summary, store)
    if sweep == "quickstart":
        say("Now try your own faces: fer-bench run starter --data mine=PATH")
    if answer := agreement(plan, store):
        # Last and apart, where the eye falls when the tables have scrolled by.
        say("")
        say(answer)
    _update_mlflow(store)
    if summary.failures:
        raise typer.Exit(1)


def plan(
    sweep: SweepOrFolder,
    data: Data = None,
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    settings: Settings = None,
    form: Format = Form.table,
) -> None:
    """Estimate a sweep's jobs, fits, time and memory from a short calibration."""
    check_sweep(sweep, _paths(data), settings or [])
    from fer_bench.api import planned, store_for
    from fer_bench.execution.driver import recall
    from fer_bench.execution.pool import Pool
    from fer_bench.planning.calibration import estimate
    from fer_bench.reports.tables.forecast import forecast

    pool = Pool.chosen(workers, address)
    with prints_to_stderr(), planned(sweep, _paths(data), settings or []) as (jobs, progress):
        recall(jobs, store := store_for(jobs.spec, jobs.received, out))
        cores, bar = pool.cores(), progress.add_task("Calibrating", total=len(jobs.rows))
        estimated = estimate(jobs, lambda: progress.advance(bar))
    show(forecast(estimated, cores, store.finished_ids(), pool.address is None), form)


def folds(sweep: Sweep, data: Data = None, settings: Settings = None, form: Format = Form.table) -> None:
    """List a sweep's outer folds, for a model that is run elsewhere."""
    from fer_bench.config.files import find_sweep

    check_sweep(sweep, _paths(data), settings or [])
    if Path(sweep).expanduser() in (file := find_sweep(sweep)).parents:
        raise InputError(f"only `run` and `plan` run a folder's code. If you trust it, give its sweep file: {file}")
    from fer_bench.api import planned
    from fer_bench.reports.tables.decisions import decisions
    from fer_bench.reports.tables.folds import folds

    with prints_to_stderr(), planned(sweep, _paths(data), settings or [], with_rows=False) as (drawn, _):
        for line in decisions(drawn):
            say(line)
    show(folds(drawn, lists_images=form in (Form.csv, Form.json)), form)


def list_names(form: Format = Form.table) -> None:
    """List the built-in sweeps, pipelines, components and data layouts."""
    from fer_bench.reports.tables.inventory import inventory

    show(inventory(), form)


def schema() -> None:
    """Print a JSON Schema of sweep files, for an editor's completion."""
    from fer_bench.config.json_schema import sweep_schema

    print(json.dumps(sweep_schema(), indent=1))


def _paths(data: list[str] | None) -> dict[str, str]:
    paths: dict[str, str] = {}
    for given in data or []:
        name, _, path = given.partition("=")
        if not (name and path):
            raise InputError(f"--data {given}: write NAME=PATH, as in --data mine={name or path}.")
        if paths.setdefault(name, path) != path:
            raise InputError(f"--data gives '{name}' twice. Give each set a name of its own.")
    return paths


def _update_mlflow(store: "Store") -> None:
    """What `run` does last, when the results are on the screen."""
    from fer_bench.core.progress import progress_bars, step
    from fer_bench.tracking.sync import TrackingError, catch_up, importing_mlflow, is_behind

    if not is_behind(store):
        return
    sys.stdout.flush()
    try:
        with progress_bars(), step("Updating MLflow"):
            with lasting_imports():
                from fer_bench.reports.figures.row_figures import plot_row

                with importing_mlflow():
                    import fer_bench.tracking.experiment  # noqa: F401
            catch_up(store, plot_row)
    except TrackingError as error:
        say(str(error))
    except KeyboardInterrupt:
        say("The results are complete. `fer-bench ui` brings MLflow up to date.")
        raise typer.Exit(STOPPED_STATUS) from None


def _sum_up(summary: "Summary", store: "Store") -> None:
    failed = summary.without_result
    say(f"{summary.ran - failed:,} jobs ran, {summary.reused:,} were done before, {failed:,} failed.")
    examples = {failure.reason: failure.title for failure in reversed(summary.failures)}
    for reason, count in Counter(failure.reason for failure in summary.failures).most_common(5):
        say(f"{count} failed, such as {examples[reason]}: {reason}")
    next_steps = ("status",) if summary.failures else ("report", "ui")
    say("See more with: " + "  or  ".join(f"fer-bench {each} {shlex.quote(str(store.folder))}" for each in next_steps))
