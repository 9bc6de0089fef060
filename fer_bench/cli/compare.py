"""compare."""

from fer_bench.cli.shared import Folders, Form, Format, find_stores, show
from fer_bench.core.errors import InputError


def compare(folders: Folders = None, form: Format = Form.table) -> None:
    """Compare samplers with the grid, in time and in accuracy."""
    from fer_bench.analysis.boards import read_boards
    from fer_bench.reports.comparison import comparison

    printout = comparison(read_boards(find_stores(*folders or [])))
    if not printout.rows:
        raise InputError(
            "no tuned pipeline has finished with two samplers. Run with --set 'samplers=[ssa, random, grid]'."
        )
    show(printout, form)
