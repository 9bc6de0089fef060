"""Giving a finished job the corrupted tests that it lacks, by one fit with its stored parameters and no search."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from rich.progress import Progress

from fer_bench.core.scores import Failure
from fer_bench.execution.attempts import JobInputs, SoFar, guarded
from fer_bench.execution.ledger import Ledger, Ready
from fer_bench.execution.pieces import Piece, Report, Site, Work
from fer_bench.execution.preparation import Features
from fer_bench.execution.spreading import Spreading
from fer_bench.execution.workers import Workers
from fer_bench.faces.variants import ORIGINAL
from fer_bench.jobs import Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.network.evaluator import Workshop
from fer_bench.learners.network.shelf import Shelf
from fer_bench.planning.plan import Plan
from fer_bench.results.predictions import CORRUPTED, REFITTED, PredictionSet, corrupted_set
from fer_bench.results.schema import FailedJob, Record
from fer_bench.search.corrupted_tests import corrupted_predictions, predictions_under


def lacks_tests(record: Record, plan: Plan) -> bool:
    return any(corrupted_set(each) not in record.outcome.predictions for each in plan.corruptions_for(record.job))


class FailedTest(FailedJob):
    """Of a job that has its result, so it is not stored. The next run tries again."""


class Retests:
    """Those of one run. A live job tests its own fit, so these are for earlier runs' jobs and for replayed ones."""

    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self._plan, self._ledger = plan, ledger
        # Each job that is to have corrupted tests, with its inputs or with why there are none.
        self._expected: list[tuple[Job, Ready | Failure]] = []
        self._failures: list[FailedJob] = []
        self._advance: Callable[[], None] = lambda: None

    def expect(self, jobs: list[Job], found: dict[str, Features | Failure], readied: list[tuple[Job, Ready]]) -> None:
        ready_for = {job.id: ready for job, ready in readied}
        for job in filter(self._plan.corruptions_for, jobs):
            features = found[job.pipeline.name]
            tables = features if isinstance(features, Failure) else features.corrupted
            self._expected.append((job, tables if isinstance(tables, Failure) else ready_for[job.id]))

    def run(self, workers: Workers, progress: Progress) -> list[FailedJob]:
        """After the jobs."""
        store, pieces = self._ledger.store, []
        spreading = Spreading(self._plan, [(job, each) for job, each in self._expected if isinstance(each, Ready)])
        finished = store.finished_ids()
        for job, ready in self._expected:
            if job.id in finished and lacks_tests(record := store.record(job.id), self._plan):
                if isinstance(ready, Failure):
                    self._ended(job, Report(end=ready))
                else:
                    pieces.append(_Retest(job, spreading.of(job, ready), record, self._ledger, self._ended))
        if pieces:
            self._advance = partial(
                progress.advance, progress.add_task("Testing on corrupted faces", total=len(pieces))
            )
            workers.run(pieces)
        return self._failures

    def _ended(self, job: Job, report: Report) -> None:
        self._ledger.saw(report.reads)
        self._advance()
        if isinstance(report.end, Failure):
            title = f"{job.title}, on corrupted faces"
            self._failures.append(FailedTest(id=job.id, title=title, reason=report.end.reason))
        else:
            store = self._ledger.store
            store.write_record(_with_tests(store.record(job.id), report.end))


class _Retest(Piece):
    def __init__(
        self, job: Job, ready: Ready, record: Record, ledger: Ledger, ended: Callable[[Job, Report], None]
    ) -> None:
        outcome = record.outcome
        seconds = outcome.fit_seconds + outcome.predict_seconds * len(ready.inputs.tables)
        threads = ready.needs.threads and ready.needs.threads._replace(at_once=1)
        super().__init__(job.title, ready.needs._replace(seconds=seconds, one_of=None, threads=threads))
        self._work, self._ended = partial(_attempt, job, ready.inputs, outcome.best_params), partial(ended, job)
        self._so_far = partial(ledger.so_far, job)

    def work(self) -> Work:
        return partial(self._work, self._so_far())

    def reported(self, report: Report) -> None:
        if report.end is not None:
            self._ended(report)


def _attempt(job: Job, inputs: JobInputs, best_params: Candidate, so_far: SoFar, site: Site) -> Iterator[Report]:
    def steps() -> Iterator[Report]:
        # A network whose weights the folder has kept is not trained again.
        with closing(Shelf(so_far.earlier(site.fetch))) as shelf:
            fitted = inputs.opened(job, site.fetch, Workshop(shelf, site.threads)).refit(best_params)
        tables = {key: site.fetch(table) for key, table in inputs.tables.items()}
        test = fitted, tables, site.fetch(inputs.fold), site.fetch(inputs.labels)
        yield Report(end=corrupted_predictions(*test) | {REFITTED: predictions_under(ORIGINAL, *test)})

    return guarded(job, inputs, site, steps)


def _with_tests(record: Record, new: dict[str, PredictionSet]) -> Record:
    """Earlier corrupted tests go, so that all are of one fit. Its plain predictions stay if they are not the job's."""
    outcome = record.outcome
    sets = {name: each for name, each in outcome.predictions.items() if not name.startswith(CORRUPTED)} | new
    if sets[REFITTED].classes == outcome.test.classes:
        del sets[REFITTED]
    return record.model_copy(update={"outcome": outcome.model_copy(update={"predictions": sets})})
