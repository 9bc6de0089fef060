"""The `fer-bench` command. Each command imports what it needs when it runs, so that --help is instant."""

import atexit
import errno
import gc
import io
import logging
import os
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from fer_bench.cli import cache, data, functions, launchers, models, results, sweeps
from fer_bench.core.errors import InputError, printable

app = typer.Typer(
    help="Tune and benchmark facial-expression pipelines. Start with: fer-bench run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(sweeps.run)
app.command()(sweeps.plan)
app.command()(functions.functions)
app.command()(sweeps.folds)
for command in (
    results.status,
    results.leaderboard,
    results.best,
    results.compare,
    results.report,
    results.ui,
    results.sync,
):
    app.command()(command)
app.command("show", cls=results.ShowCommand)(results.show_table)
app.command()(models.export)
app.command()(models.predict)
app.command()(models.explain)
app.command()(models.evaluate)
app.command()(cache.cache)
app.command("list")(sweeps.list_names)
app.command()(sweeps.schema)
app.command()(launchers.launchers)
app.add_typer(data.app, name="data")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(version("fer_bench"))
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")]


@app.callback()
def _options(_: Version = False) -> None:
    """Those that come before a command."""


def main() -> None:
    handler = logging.StreamHandler()
    handler.emit = lambda record: print(printable(record.getMessage()), file=sys.stderr)  # type: ignore[method-assign]
    logging.getLogger("fer_bench").addHandler(handler)
    logging.getLogger("fer_bench").propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A scheduler ends a job with SIGTERM, which should clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The interpreter's last search for garbage would take half a second, and free what the system frees anyway.
    atexit.register(gc.freeze)
    try:
        app(prog_name="fer-bench")
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("there is not enough memory. `fer-bench plan` shows what a sweep needs.")
    except OSError as error:
        remedy = (
            " Free some space and run it again; finished jobs are kept."
            if error.errno in (errno.ENOSPC, errno.EDQUOT)
            else ""
        )
        place = f"{os.fspath(error.filename)}: " if isinstance(error.filename, str | os.PathLike) else ""
        _fail(f"{place}{error.strerror or error}.{remedy}")


def _fail(message: str) -> None:
    sys.exit("Error: " + "\n".join(map(printable, message.splitlines())))
