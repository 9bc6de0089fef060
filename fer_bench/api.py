"""Running a sweep from start to end, for Python and for the command line."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.progress import Progress

from fer_bench.config.spec import SweepSpec, load_spec
from fer_bench.core.cache_size import cache_in_use
from fer_bench.core.errors import InputError
from fer_bench.core.progress import progress_bars, step, tracker
from fer_bench.execution import driver
from fer_bench.execution.handover import agreement, notes_on_copy
from fer_bench.execution.pool import Pool
from fer_bench.planning.plan import Plan, make_plan
from fer_bench.planning.received import Received
from fer_bench.reports.tables.decisions import remarks
from fer_bench.results.store import Store
from fer_bench.tracking.sync import catch_up, following

if TYPE_CHECKING:
    from fer_bench.analysis.frames import SweepResults

Sweep = str | os.PathLike[str] | Mapping[str, Any]

logger = logging.getLogger(__name__)


def run_sweep(
    sweep: Sweep,
    *,
    data: Mapping[str, str | os.PathLike[str]] | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    address: str | None = None,
    settings: Iterable[str] = (),
) -> "SweepResults":
    """Run or resume a sweep as `fer-bench run` does, and return its frames as `load_results` does.

    Parameters
    ----------
    sweep : a file, a built-in name, a dict of a file's keys, or a results folder. Any code that it names is run.
    data : paths by the data set's name, as for `--data`.
    out : the results folder; by default results/NAME or, if `sweep` is a results folder, that one.
    workers : local Ray workers; by default one a core. 0 runs in this process.
    address : a Ray cluster, in place of `workers`.
    settings : as for `--set`, such as ["budget=50"].

    Examples
    --------
    >>> results = run_sweep("starter", data={"mine": "my_faces"})  # doctest: +SKIP
    >>> results.best[["pipeline", "accuracy"]]  # doctest: +SKIP
    """
    from fer_bench.analysis.frames import SweepResults
    from fer_bench.reports.figures.row_figures import plot_row

    pool = Pool.chosen(workers, address)
    with begun(sweep, data or {}, settings, out) as (plan, store, progress):
        for dataset in plan.faces:
            for remark in remarks(plan, dataset):
                logger.warning("%s: %s", dataset, remark)
        summary = execute(plan, store, pool, progress)
    for note in filter(None, [*notes_on_copy(plan, store), agreement(plan, store)]):
        logger.warning("%s", note)
    catch_up(store, plot_row)
    failures, failed = summary.failures, summary.without_result
    if failed == len(plan.jobs):
        raise InputError(f"every job failed. {failures[0].title}: {failures[0].reason}")
    if failed:
        logger.warning("%d of %d jobs failed; `failures` has the reasons.", failed, len(plan.jobs))
    if untested := failures[failed:]:
        logger.warning("%d failed, such as %s: %s", len(untested), untested[0].title, untested[0].reason)
    return SweepResults([store])


@contextmanager
def planned(
    sweep: Sweep, data: Mapping[str, Any], settings: Iterable[str], with_rows: bool = True
) -> Iterator[tuple[Plan, Progress]]:
    spec, received = _loaded(sweep, data, settings)
    with _working_folder(received), cache_in_use(), progress_bars() as progress:
        yield _plan(spec, received, progress, with_rows), progress


@contextmanager
def begun(
    sweep: Sweep, data: Mapping[str, Any], settings: Iterable[str], out: str | os.PathLike[str] | None
) -> Iterator[tuple[Plan, Store, Progress]]:
    """As `planned`, but the results folder is held from the start, so that `status` can follow the reading too."""
    spec, received = _loaded(sweep, data, settings)
    store = store_for(spec, received, out)
    with store.running(), _working_folder(received), cache_in_use(), progress_bars(store.note_step) as progress:
        yield _plan(spec, received, progress), store, progress


def store_for(spec: SweepSpec, received: Received | None, out: str | os.PathLike[str] | None) -> Store:
    if received is None:
        return Store.of_sweep(spec.name, out)
    return Store(received.working_folder / Path(out).expanduser()) if out else received.store


def execute(plan: Plan, store: Store, pool: Pool, progress: Progress) -> driver.Summary:
    """Run the missing jobs, inside `begun`. MLflow may be behind afterwards, so that the results can be shown first."""
    driver.begin(plan, store)
    with following(store):
        return driver.run_jobs(plan, store, pool, progress)


def _loaded(sweep: Sweep, data: Mapping[str, Any], settings: Iterable[str]) -> tuple[SweepSpec, Received | None]:
    if received := Received.of(sweep, settings := list(settings)):
        received.require_inputs(data)
    spec, left_out = load_spec(sweep, data, settings)
    if left_out:
        logger.warning("Left out, because --data gave no path: %s.", ", ".join(left_out))
    return spec, received


def _working_folder(received: Received | None) -> AbstractContextManager[None]:
    return received.entered() if received else nullcontext()


def _plan(spec: SweepSpec, received: Received | None, progress: Progress, with_rows: bool = True) -> Plan:
    with step("Reading the data and drawing the folds"):
        plan = make_plan(spec, tracker(progress), with_rows)
    plan.received = received
    return plan
