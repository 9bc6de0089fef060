"""A worker's side of a job, and of a surface: one attempt at it, as a series of reports."""

import math
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from fer_bench.core import plugins
from fer_bench.core.environment import environment_with
from fer_bench.core.errors import USER_CODE_ERRORS, describe
from fer_bench.core.plugins import reads
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.scores import Failure
from fer_bench.core.threads import PATIENT_THREADS, as_a_job
from fer_bench.execution.pieces import Fetch, Report, Shared, Site, StartElsewhere, out_of_time
from fer_bench.features.tables import TableKey
from fer_bench.jobs import Job
from fer_bench.learners.evaluator import Evaluator
from fer_bench.learners.network.evaluator import Workshop
from fer_bench.learners.network.shelf import Earlier, Shelf
from fer_bench.results.outcome import ScoredBatch
from fer_bench.results.training import Checkpoint, Training
from fer_bench.search.job_run import JobRun, warm_up
from fer_bench.search.replay import ReplayRun
from fer_bench.search.surfaces import SurfaceSplit, score_surface
from fer_bench.search.training_run import TrainingRun

# The most search time that a crash can lose.
JOURNAL_SECONDS = 2.0

# On a spare core, the evaluator of the attempt that it last served.
_serving: dict[str, Evaluator] = {}


class JobInputs(NamedTuple):
    """The tables, the labels and the fold are what `Workers` returned for sharing them."""

    tables: dict[TableKey, Shared]
    labels: Shared
    fold: Shared
    code: list[UserCode]
    time_limit: float | None
    # A replayed job's `FoldSurfaces`, once they are scored.
    surfaces: Shared = None
    # A network's `Start`.
    start: Shared = None
    # Whether other samplers search the same pipeline.
    is_compared: bool = False

    def activate(self) -> None:
        with environment_with(PATIENT_THREADS if self.start is not None else {}):
            for each in self.code:
                plugins.activate(each)

    def opened(self, job: Job, fetch: Fetch, workshop: Workshop | None = None, borrows: bool = False) -> JobRun:
        """A run that `borrows` other jobs' fits counts their time itself, which a spare core's would not."""
        y, fold = fetch(self.labels), fetch(self.fold)
        if self.surfaces is not None:
            return ReplayRun(job, fetch(self.surfaces), y, fold)
        tables = {key: fetch(table) for key, table in self.tables.items()}
        if self.start is not None:
            return TrainingRun(job, tables, y, fold, fetch(self.start), workshop, self.is_compared)
        return JobRun(job, tables, y, fold, workshop.spare_cores if workshop else (), borrows and self.is_compared)


class SoFar(NamedTuple):
    """What earlier attempts at a job have left."""

    journal: list[ScoredBatch]
    # Each with its state, which is shared.
    trainings: list[tuple[Training, Shared]]

    def earlier(self, fetch: Fetch) -> list[Earlier]:
        return [Earlier(training, partial(fetch, state)) for training, state in self.trainings]


class _OutOfTime(BaseException):
    """It is no `Exception`, which would pass for one candidate's failure."""


def attempt_job(job: Job, inputs: JobInputs, so_far: SoFar, site: Site) -> Iterator[Report]:
    """Its progress is the batches that it has scored, and a network's checkpoints."""
    unreported: list[ScoredBatch] = []
    deadline = math.inf

    def keep(checkpoint: Checkpoint) -> None:
        site.send(Report(progress=[checkpoint], reads=reads.so_far()))
        if time.monotonic() > deadline:
            raise _OutOfTime

    def steps() -> Iterator[Report]:
        attempt = secrets.token_hex(8)
        spare_cores = [partial(_assign, job, inputs, attempt, site.threads, start) for start in site.spare_cores]
        with closing(Shelf(so_far.earlier(site.fetch), keep)) as shelf:
            try:
                workshop = Workshop(shelf, site.threads, spare_cores)
                yield from search_and_test(inputs.opened(job, site.fetch, workshop, borrows=True))
            except _OutOfTime:
                yield Report(end=out_of_time(inputs.time_limit or 0))

    def search_and_test(run: JobRun) -> Iterator[Report]:
        nonlocal deadline
        started = reported = time.monotonic()
        deadline = started + (inputs.time_limit or math.inf)
        for batch in run.search(so_far.journal):
            unreported.append(batch)
            if time.monotonic() > deadline:
                raise _OutOfTime
            if time.monotonic() - reported > JOURNAL_SECONDS:
                yield Report()
                reported = time.monotonic()
        if unreported and time.monotonic() - started > JOURNAL_SECONDS:
            yield Report()
        # The result makes a journal needless.
        outcome, unreported[:] = run.outcome(), []
        yield Report(end=outcome)

    for report in guarded(job, inputs, site, steps):
        batches, unreported[:] = unreported.copy(), []
        yield report._replace(progress=batches)


def attempt_surface(job: Job, inputs: JobInputs, split: SurfaceSplit, site: Site) -> Iterator[Report]:
    def steps() -> Iterator[Report]:
        yield Report(end=score_surface(inputs.opened(job, site.fetch), split, inputs.time_limit))

    return guarded(job, inputs, site, steps)


def guarded(job: Job, inputs: JobInputs, site: Site, steps: Callable[[], Iterator[Report]]) -> Iterator[Report]:
    """With the user's code in place. Any error but a loss ends the steps as a failure."""
    try:
        with as_a_job():
            inputs.activate()
            if inputs.time_limit:
                # Imports and compiling do not count against the limit.
                warm_up(job)
                yield Report()
            for report in steps():
                yield report._replace(reads=reads.so_far())
    except site.losses:
        raise
    except USER_CODE_ERRORS as error:
        yield Report(end=Failure(describe(error)), reads=reads.so_far())


def _assign(
    job: Job, inputs: JobInputs, attempt: str, threads: int, start: StartElsewhere, function: Callable[[Evaluator], Any]
) -> Callable[[], Any]:
    answer = start(partial(_serve, job, inputs, attempt, threads, function))

    def wait() -> Any:
        if isinstance(ended := answer(), Failure):
            raise RuntimeError(ended.reason)
        value, seen = ended
        reads.absorb(seen)
        return value

    return wait


def _serve(
    job: Job, inputs: JobInputs, attempt: str, threads: int, function: Callable[[Evaluator], Any], fetch: Fetch
) -> tuple[Any, reads.Reads] | Failure:
    try:
        with as_a_job():
            if attempt not in _serving:
                _serving.clear()
                inputs.activate()
                _serving[attempt] = inputs.opened(job, fetch, Workshop(Shelf(), threads)).evaluator()
            return function(_serving[attempt]), reads.so_far()
    except (SystemExit, MemoryError) as error:
        # Ray would take it for a lost worker, and run the job again.
        return Failure(describe(error))
