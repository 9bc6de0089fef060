"""functions: optimisers on standard test functions."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fer_bench.cli.results import Focus
from fer_bench.cli.shared import AllColumns, Form, Format, say, show
from fer_bench.cli.stopping import STOPPED, STOPPED_STATUS, ending_in_time
from fer_bench.cli.sweeps import Address, Workers
from fer_bench.core.errors import located
from fer_bench.core.imports import lasting_imports
from fer_bench.core.streams import prints_to_stderr

Samplers = Annotated[
    list[str],
    typer.Argument(metavar="SAMPLER...", help="As in a sweep: ssa, my_paper:igwo or 'pso: {population: 30}'."),
]


def functions(
    samplers: Samplers,
    runs: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Seeds, from 0.")] = 30,
    dim: Annotated[int, typer.Option(min=2, max=1000, metavar="N", help="F14 to F23 keep their own.")] = 30,
    budget: Annotated[int, typer.Option(min=1, max=10_000_000, metavar="N", help="Evaluations a run.")] = 15_000,
    suite: Annotated[str, typer.Option(metavar="NAME", help="classical, or bbob, which needs ioh.")] = "classical",
    only: Annotated[str | None, typer.Option(metavar="F1-F7,F9", help="Only these functions.")] = None,
    shift: Annotated[bool, typer.Option(help="Also run each with its optimum moved off the origin.")] = True,
    figures: Annotated[bool, typer.Option(help="Draw the figures into DIR.")] = True,
    focus: Focus = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")] = Path("results/functions"),
    workers: Workers = None,
    address: Address = None,
    form: Format = Form.table,
    all_columns: AllColumns = False,
) -> None:
    """Compare optimisers on standard test functions, as published and shifted. Running it again resumes it."""
    from fer_bench.functions import problems

    chosen = problems(suite, dim, only, shift)
    with lasting_imports():
        from fer_bench.analysis.samplers.on_functions import FunctionComparison, chosen_focus
        from fer_bench.core.progress import progress_bars
        from fer_bench.execution.function_runs import run_functions
        from fer_bench.execution.pool import Pool
        from fer_bench.planning.function_plan import FunctionPlan, read_entrants
        from fer_bench.reports.tables.functions import function_tables
        from fer_bench.results.store import Store

    pool, store = Pool.chosen(workers, address), Store(out.expanduser())
    try:
        with ending_in_time(), prints_to_stderr(), store.held(), progress_bars() as progress:
            plan = FunctionPlan(read_entrants(_as_in_a_sweep(samplers)), chosen, runs, budget, store.folder)
            focus = chosen_focus(plan.entrants, focus)
            say(f"{len(plan.entrants) * len(chosen) * runs:,} runs, with results in {store.folder}")
            series, failures, ran = run_functions(plan, pool, progress)
    except KeyboardInterrupt:
        say(STOPPED)
        raise typer.Exit(STOPPED_STATUS) from None
    # Without its focus, the tests would be of another sampler than was asked for.
    if focus in series:
        compared = FunctionComparison.of(
            [each for each in plan.entrants if each.sampler in series], series, focus, runs
        )
        show(function_tables(compared), form, all_columns)
        sys.stdout.flush()
        if figures:
            from fer_bench.reports.figures.function_figures import write_figures

            write_figures(compared, folder := store.folder / f"{suite.lower()}_figures")
            say(f"Wrote the figures to {folder}")
    say(f"{ran:,} runs were made now.")
    for reason in failures.values():
        say(f"Failed, and left out: {reason}")
    if failures:
        raise typer.Exit(1)


def _as_in_a_sweep(written: list[str]) -> list[Any]:
    """Each is YAML. Several may share an argument, with commas between them."""
    from fer_bench.config.files import parse_yaml

    found = []
    for text in written:
        with located(text):
            found += parse_yaml(text if text.lstrip().startswith("[") else f"[{text}]")
    return found
