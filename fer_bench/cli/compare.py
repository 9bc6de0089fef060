"""compare."""

from typing import Annotated

import typer

from fer_bench.cli.shared import Folders, Form, Format, find_stores, show
from fer_bench.core.errors import InputError

Focus = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sampler to test against the others; by default your own.")
]
Reference = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sampler that speed-ups are against; by default the grid.")
]


def compare(
    folders: Folders = None, focus: Focus = None, reference: Reference = None, form: Format = Form.table
) -> None:
    """Compare samplers in time, in how well they search, and in accuracy on new people."""
    from fer_bench.analysis.boards import read_boards
    from fer_bench.reports.tables.comparison import comparison

    printout = comparison(read_boards(find_stores(*folders or [])), focus, reference)
    if not printout.rows:
        raise InputError(
            "no tuned pipeline has finished with two samplers. Run with --set 'samplers=[ssa, random, grid]'."
        )
    show(printout, form)
