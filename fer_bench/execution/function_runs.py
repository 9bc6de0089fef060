"""Runs on test functions as pieces of work. A piece is what one sampler still lacks on one function."""

import logging
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from rich.progress import Progress

from fer_bench.core import plugins
from fer_bench.core.errors import USER_CODE_ERRORS, InputError, describe, located
from fer_bench.core.plugins import reads
from fer_bench.core.progress import step
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.execution.attempts import JOURNAL_SECONDS
from fer_bench.execution.pieces import Needs, Piece, Report, Site, Work
from fer_bench.execution.pool import Pool
from fer_bench.functions.problem import Problem
from fer_bench.planning.function_plan import Entrant, FunctionPlan
from fer_bench.planning.own_reads import with_reads
from fer_bench.results.function_runs import Course, Series
from fer_bench.results.store import write_file
from fer_bench.search.function_search import FunctionSearch

logger = logging.getLogger(__name__)

# Rough times of an evaluation: in a generation of ours, by another's optimiser, and of each parameter of a trial.
_OUR_SECONDS, _OTHERS_SECONDS, _PARAMETER_SECONDS = 5e-6, 5e-5, 3e-4
# Less work than the first is over before Ray has started. More than the second, of trials, gets a warning.
_IN_PROCESS_SECONDS, _LONG_SECONDS = 10, 3600


class FunctionResults(NamedTuple):
    # By sampler. One that failed anywhere is in `failures` instead, with the first reason.
    series: dict[str, dict[Problem, Series]]
    failures: dict[str, str]
    # The runs that this call made.
    ran: int


class _SeriesPiece(Piece):
    def __init__(
        self, plan: FunctionPlan, entrant: Entrant, problem: Problem, series: Series, advance: Callable[[int], None]
    ) -> None:
        super().__init__(f"{entrant.sampler} on {'shifted ' * problem.is_shifted}{problem.function}", Needs(0))
        self.entrant, self.problem, self.series = entrant, problem, series
        self.failure, self.ran = "", 0
        self._plan, self._advance = plan, advance

    @property
    def missing_seeds(self) -> list[int]:
        return [seed for seed in range(self._plan.runs) if seed not in self.series.by_seed]

    def work(self) -> Work:
        return partial(_attempt, self.entrant, self.problem, self._plan.budget, self.missing_seeds)

    def reported(self, report: Report) -> None:
        if isinstance(report.end, Failure):
            self.failure = f"{self.title}: {report.end.reason}"
        if report.progress:
            known, code = self.series.reads, self.entrant.code
            known = with_reads(known, code, report.reads) if code and report.reads else known
            by_seed = self.series.by_seed | dict(report.progress)
            self.series = self.series.model_copy(update={"by_seed": by_seed, "reads": known})
            write_file(self._plan.path(self.series.id), self.series)
            self.ran += len(report.progress)
            self._advance(len(report.progress))


def run_functions(plan: FunctionPlan, pool: Pool, progress: Progress) -> FunctionResults:
    """Make the runs that the plan's folder lacks."""
    bar = progress.add_task("Runs")
    pieces = {
        entrant.sampler: [
            _SeriesPiece(plan, entrant, problem, series, partial(progress.advance, bar))
            for problem, series in plan.stored(entrant).items()
        ]
        for entrant in plan.entrants
    }
    for own in pieces.values():
        _check_and_size([piece for piece in own if piece.missing_seeds], plan.budget)
    # The samplers of one function run side by side, so that their times can be compared.
    missing = [piece for rivals in zip(*pieces.values(), strict=True) for piece in rivals if piece.missing_seeds]
    progress.update(bar, total=sum(len(piece.missing_seeds) for piece in missing))
    if missing:
        is_small = pool.is_default and sum(piece.needs.seconds for piece in missing) < _IN_PROCESS_SECONDS
        with (Pool(0, None) if is_small else pool).started() as workers:
            workers.run(missing)
    failures = {piece.entrant.sampler: piece.failure for piece in reversed(missing) if piece.failure}
    series = {name: {each.problem: each.series for each in own} for name, own in pieces.items() if name not in failures}
    return FunctionResults(series, failures, sum(piece.ran for piece in missing))


def _check_and_size(pieces: list[_SeriesPiece], budget: int) -> None:
    """Of one sampler, which is refused now if it cannot run."""
    if not pieces:
        return
    entrant = pieces[0].entrant
    with step(f"Checking {entrant.sampler}"), located(entrant.sampler), plugins.users_code():
        is_by_trial = FunctionSearch(entrant.component, pieces[0].problem, budget, 0).is_by_trial
    usual = _OTHERS_SECONDS if entrant.code else _OUR_SECONDS
    for piece in pieces:
        seconds = _PARAMETER_SECONDS * len(piece.problem.lower) if is_by_trial else usual
        piece.needs = Needs(seconds * budget * len(piece.missing_seeds))
    if is_by_trial and sum(piece.needs.seconds for piece in pieces) > _LONG_SECONDS:
        logger.warning("%s is made for costly trials, and may take hours. Try a lower --budget.", entrant.sampler)


def _attempt(entrant: Entrant, problem: Problem, budget: int, seeds: list[int], site: Site) -> Iterator[Report]:
    """Its progress is the runs that it has finished, with their seeds."""
    done, reported = list[tuple[int, Course]](), time.monotonic()
    end: Failure | bool = True
    try:
        with as_a_job():
            if entrant.code:
                plugins.activate(entrant.code)
            for seed in seeds:
                done.append((seed, FunctionSearch(entrant.component, problem, budget, seed).run()))
                if time.monotonic() - reported > JOURNAL_SECONDS:
                    yield Report(done, reads=reads.so_far())
                    done, reported = [], time.monotonic()
    except USER_CODE_ERRORS as error:
        end = Failure(str(error) if isinstance(error, InputError) else describe(error))
    yield Report(done, end, reads.so_far())
