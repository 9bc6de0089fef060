"""Replayed jobs as pieces of work: first the surfaces that the folder lacks, then the searches that read them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from rich.progress import Progress

from fer_bench.core.scores import Failure
from fer_bench.execution.attempts import attempt_surface
from fer_bench.execution.ledger import JobPiece, Ledger, Ready
from fer_bench.execution.pieces import Piece, Report, Work
from fer_bench.execution.workers import Workers
from fer_bench.jobs import Job
from fer_bench.planning.plan import Plan
from fer_bench.results.store import DamagedFileError, Store
from fer_bench.results.surfaces import Surface
from fer_bench.search.replay import FoldSurfaces
from fer_bench.search.splits import outer_split, tuning_splits
from fer_bench.search.surfaces import SurfaceSplit


class _FoldJobs(NamedTuple):
    """The jobs of one pipeline on one outer fold, and the splits that they read, by key. The outer one is last."""

    jobs: list[tuple[Job, Ready]]
    splits: list[tuple[str, SurfaceSplit]]


class _SurfacePiece(Piece):
    def __init__(self, fold: _FoldJobs, split: SurfaceSplit, tell: Callable[[Report], None]) -> None:
        job, ready = fold.jobs[0]
        needs = ready.needs._replace(seconds=ready.surface_seconds / len(fold.splits))
        super().__init__(f"{job.dataset} / {job.pipeline.name} / every point / fold {job.fold}", needs)
        self._work, self._tell = partial(attempt_surface, job, ready.inputs, split), tell

    def work(self) -> Work:
        return self._work

    def reported(self, report: Report) -> None:
        if report.end is not None:
            self._tell(report)


def run_replays(
    jobs: list[tuple[Job, Ready]], plan: Plan, workers: Workers, ledger: Ledger, progress: Progress
) -> None:
    by_fold = defaultdict(list)
    for job, ready in jobs:
        by_fold[job.dataset, job.protocol, job.pipeline.name, job.fold].append((job, ready))
    folds = [_FoldJobs(group, _splits(plan, group[0][0])) for group in by_fold.values()]
    failed = _score_missing(folds, workers, ledger, progress)

    def pieces() -> Iterator[Piece]:
        for fold in folds:
            if failure := next((failed[key] for key, _ in fold.splits if key in failed), None):
                for job, ready in fold.jobs:
                    ledger.reported(job, ready, Report(end=failure))
                continue
            *tuning, outer = (_stored(ledger.store, key) for key, _ in fold.splits)
            surfaces = workers.share(FoldSurfaces(tuning, outer))
            for job, ready in fold.jobs:
                yield JobPiece(job, ready._replace(inputs=ready.inputs._replace(tables={}, surfaces=surfaces)), ledger)

    workers.run(pieces())


def _splits(plan: Plan, job: Job) -> list[tuple[str, SurfaceSplit]]:
    fold, y = plan.fold(job), plan.faces[job.dataset].class_numbers
    splits = [SurfaceSplit(each, is_outer=False) for each in tuning_splits(job, fold, y)]
    splits.append(SurfaceSplit(outer_split(job, fold), is_outer=True))
    return [(split.key(job), split) for split in splits]


def _score_missing(folds: list[_FoldJobs], workers: Workers, ledger: Ledger, progress: Progress) -> dict[str, Failure]:
    """Each surface is stored as it comes, so a run that is stopped keeps them. Returns those that failed, by key."""
    wanted = {key: (fold, split) for fold in folds for key, split in fold.splits}
    missing = [key for key in wanted if Surface.read(ledger.store.surface_path(key)) is None]
    bar, failed = progress.add_task("Data splits scored for replay", total=len(missing)), {}

    def keep(key: str, report: Report) -> None:
        ledger.saw(report.reads)
        if isinstance(report.end, Failure):
            failed[key] = report.end
        else:
            report.end.write(ledger.store.surface_path(key))
        progress.advance(bar)

    workers.run(_SurfacePiece(*wanted[key], partial(keep, key)) for key in missing)
    progress.remove_task(bar)
    return failed


def _stored(store: Store, key: str) -> Surface:
    if (surface := Surface.read(path := store.surface_path(key))) is None:
        raise DamagedFileError(f"{path} is damaged. Run the sweep again to replace it.")
    return surface
