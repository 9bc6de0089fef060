"""A worker's side of a job, and of a surface: one attempt at it, as a series of reports."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from fer_bench.core import plugins
from fer_bench.core.errors import USER_CODE_ERRORS, describe
from fer_bench.core.plugins import reads
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.execution.pieces import Fetch, Report, Shared, Site, StartElsewhere, out_of_time
from fer_bench.features.tables import TableKey
from fer_bench.jobs import Job
from fer_bench.learners.evaluator import Evaluator
from fer_bench.results.outcome import ScoredBatch
from fer_bench.search.job_run import JobRun, warm_up
from fer_bench.search.replay import ReplayRun
from fer_bench.search.scorer import Assignment, LabelMetric, Measured, SpareCore, measure_all
from fer_bench.search.surfaces import SurfaceSplit, score_surface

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

    def activate(self) -> None:
        for each in self.code:
            plugins.activate(each)

    def opened(self, job: Job, fetch: Fetch, spare_cores: Sequence[SpareCore] = ()) -> JobRun:
        if self.surfaces is not None:
            return ReplayRun(job, fetch(self.surfaces), fetch(self.labels), fetch(self.fold))
        tables = {key: fetch(table) for key, table in self.tables.items()}
        return JobRun(job, tables, fetch(self.labels), fetch(self.fold), spare_cores)


def attempt_job(job: Job, inputs: JobInputs, journal: list[ScoredBatch], site: Site) -> Iterator[Report]:
    """Its progress is the batches that it has scored."""
    unreported: list[ScoredBatch] = []

    def steps() -> Iterator[Report]:
        attempt = secrets.token_hex(8)
        spare_cores = [partial(_assign, job, inputs, attempt, start) for start in site.spare_cores]
        run, limit = inputs.opened(job, site.fetch, spare_cores), inputs.time_limit
        started = reported = time.monotonic()
        for batch in run.search(journal):
            unreported.append(batch)
            if limit and time.monotonic() - started > limit:
                yield Report(end=out_of_time(limit))
                return
            if time.monotonic() - reported > JOURNAL_SECONDS:
                yield Report()
                reported = time.monotonic()
        if unreported and time.monotonic() - started > JOURNAL_SECONDS:
            yield Report()
        # The result makes a journal needless.
        outcome, unreported[:] = run.outcome(), []
        yield Report(end=outcome)

    for report in _guarded(job, inputs, site, steps):
        batches, unreported[:] = unreported.copy(), []
        yield report._replace(progress=batches)


def attempt_surface(job: Job, inputs: JobInputs, split: SurfaceSplit, site: Site) -> Iterator[Report]:
    def steps() -> Iterator[Report]:
        yield Report(end=score_surface(inputs.opened(job, site.fetch), split, inputs.time_limit))

    return _guarded(job, inputs, site, steps)


def _guarded(job: Job, inputs: JobInputs, site: Site, steps: Callable[[], Iterator[Report]]) -> Iterator[Report]:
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
    job: Job, inputs: JobInputs, attempt: str, start: StartElsewhere, assignments: list[Assignment]
) -> Callable[[], Measured]:
    answer = start(partial(_serve, job, inputs, attempt, assignments))

    def wait() -> Measured:
        if isinstance(ended := answer(), Failure):
            raise RuntimeError(ended.reason)
        measured, seen = ended
        reads.absorb(seen)
        return measured

    return wait


def _serve(
    job: Job, inputs: JobInputs, attempt: str, assignments: list[Assignment], fetch: Fetch
) -> tuple[Measured, reads.Reads] | Failure:
    try:
        with as_a_job():
            if attempt not in _serving:
                _serving.clear()
                inputs.activate()
                _serving[attempt] = inputs.opened(job, fetch).evaluator()
            return measure_all(_serving[attempt], LabelMetric(job.metric), assignments), reads.so_far()
    except SystemExit as error:
        # Ray would take it for a lost worker, and run the job again.
        return Failure(describe(error))
