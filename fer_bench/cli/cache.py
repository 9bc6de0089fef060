"""cache."""

from collections import Counter
from typing import Annotated

import typer

from fer_bench.cli.shared import Form, Format, say, show
from fer_bench.core.errors import InputError


def cache(
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop what was used least recently, down to the size.")
    ] = False,
    size: Annotated[
        str | None, typer.Option(metavar="5GB", help="With --prune; by default FER_BENCH_CACHE_SIZE, or else 20GB.")
    ] = None,
    form: Format = Form.table,
) -> None:
    """Show the cache's place and size, or prune it."""
    from fer_bench.core import cache_size
    from fer_bench.core.cache import cache_folder
    from fer_bench.reports import tables

    if size is not None and not prune:
        raise InputError("--size goes with --prune. To set the size for good, set FER_BENCH_CACHE_SIZE.")
    limit = cache_size.size_limit(size)
    if prune:
        dropped = cache_size.prune(limit)
        say(f"Dropped {len(dropped):,} files, {tables.size(sum(file.size for file in dropped))}.")
    files = cache_size.cached_files()
    rows = [
        {
            "kind": kind,
            "files": count,
            "bytes": sum(file.size for file in files if file.kind == kind),
            "folder": str(cache_folder() / kind),
        }
        for kind, count in sorted(Counter(file.kind for file in files).items())
    ]
    total = sum(file.size for file in files)
    columns = [
        tables.text("Kind", "kind"),
        tables.number("Files", "files"),
        tables.number("Size", "bytes", tables.size),
    ]
    title = f"{cache_folder()} holds {tables.size(total)} of at most {tables.size(limit)}"
    notes = ["A running sweep needs the rest."] if prune and total > limit else []
    show(tables.Printout([tables.Section(title, columns, rows, notes)], rows), form)
