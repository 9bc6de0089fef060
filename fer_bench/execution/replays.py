"""Running replayed jobs: first the surfaces that the folder lacks, then the searches, many to a task."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from rich.progress import Progress

from fer_bench.core.errors import USER_CODE_ERRORS, describe
from fer_bench.core.plugins import reads
from fer_bench.core.plugins.reads import Reads
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.execution.losses import WorkerLostError
from fer_bench.execution.workers import Ledger, Report, Work, Workers, attempt
from fer_bench.jobs import Job
from fer_bench.planning.plan import Plan
from fer_bench.results.store import DamagedFileError, Store
from fer_bench.results.surfaces import Surface
from fer_bench.search.replay import FoldSurfaces
from fer_bench.search.splits import outer_split, tuning_splits
from fer_bench.search.surfaces import SurfaceSplit, score_surface

# A task of this many searches takes a second or so, against which its own cost is small.
_JOBS_A_TASK = 15

Fetch: TypeAlias = Callable[[Any], Any]


class _FoldWork(NamedTuple):
    """The jobs of one pipeline on one outer fold, and the splits that they read, by key. The outer one is last."""

    work: list[Work]
    splits: list[tuple[str, SurfaceSplit]]


def run_replays(
    work: list[Work], plan: Plan, store: Store, workers: Workers, ledger: Ledger, progress: Progress
) -> None:
    by_fold = defaultdict(list)
    for each in work:
        by_fold[each.job.dataset, each.job.protocol, each.job.pipeline.name, each.job.fold].append(each)
    folds = [_FoldWork(group, _splits(plan, group[0].job)) for group in by_fold.values()]
    failed = _score_missing(folds, store, workers, ledger, progress)

    def tasks() -> Iterator[list[Work]]:
        for fold in folds:
            if failure := next((failed[key] for key, _ in fold.splits if key in failed), None):
                for each in fold.work:
                    ledger.reported(each.job, Report([], failure))
                continue
            *tuning, outer = (_stored(store, key) for key, _ in fold.splits)
            surfaces = workers.share(FoldSurfaces(tuning, outer))
            # By sampler, so that one which takes its worker down fails alone.
            for _, group in groupby(fold.work, lambda each: each.job.sampler_name):
                runs = [each._replace(tables={}, surfaces=surfaces) for each in group]
                yield from (runs[start : start + _JOBS_A_TASK] for start in range(0, len(runs), _JOBS_A_TASK))

    for task, ends in _despite_losses(workers, _replay, tasks()):
        for at, each in enumerate(task):
            ledger.reported(each.job, Report([], ends) if isinstance(ends, Failure) else ends[at]._replace(batches=[]))


def _splits(plan: Plan, job: Job) -> list[tuple[str, SurfaceSplit]]:
    fold, y = plan.fold(job), plan.faces[job.dataset].class_numbers
    splits = [SurfaceSplit(each, is_outer=False) for each in tuning_splits(job, fold, y)]
    splits.append(SurfaceSplit(outer_split(job, fold), is_outer=True))
    return [(split.key(job), split) for split in splits]


def _score_missing(
    folds: list[_FoldWork], store: Store, workers: Workers, ledger: Ledger, progress: Progress
) -> dict[str, Failure]:
    """Each surface is stored as it comes, so a run that is stopped keeps them. Returns those that failed, by key."""
    wanted = {key: (key, fold.work[0], split) for fold in folds for key, split in fold.splits}
    missing = [task for key, task in wanted.items() if Surface.read(store.surface_path(key)) is None]
    bar, failed = progress.add_task("Scoring every point, to replay", total=len(missing)), {}
    for (key, _, _), scored in _despite_losses(workers, _score, missing):
        if isinstance(scored, Failure):
            failed[key] = scored
        else:
            surface, seen = scored
            ledger.saw(seen)
            surface.write(store.surface_path(key))
        progress.advance(bar)
    progress.remove_task(bar)
    return failed


def _stored(store: Store, key: str) -> Surface:
    if (surface := Surface.read(path := store.surface_path(key))) is None:
        raise DamagedFileError(f"{path} is damaged. Run the sweep again to replace it.")
    return surface


def _despite_losses(
    workers: Workers, function: Callable[[Fetch, Any], Any], tasks: Iterable[Any]
) -> Iterator[tuple[Any, Any]]:
    """Each task with its result, which is a Failure if its worker was lost on every attempt."""
    unsent, sent = iter(tasks), deque[Any]()

    def sending(again: list[Any]) -> Iterator[Any]:
        yield from again
        for task in unsent:
            sent.append(task)
            yield task

    while True:
        try:
            for result in workers.map(function, workers.fetch, sending(list(sent))):
                yield sent.popleft(), result
            return
        except WorkerLostError as cause:
            yield sent.popleft(), Failure(f"it was cut short on every attempt, last because {cause}.")


def _score(fetch: Fetch, task: tuple[str, Work, SurfaceSplit]) -> tuple[Surface, Reads] | Failure:
    _, work, split = task
    try:
        with as_a_job():
            return score_surface(work.opened(fetch), split, work.time_limit), reads.so_far()
    except USER_CODE_ERRORS as error:
        return Failure(describe(error))


def _replay(fetch: Fetch, task: list[Work]) -> list[Report]:
    return [list(attempt(work, fetch, []))[-1] for work in task]
