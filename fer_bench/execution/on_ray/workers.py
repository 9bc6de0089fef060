"""The driver's side of running bundles as Tune trials. Import this only inside a session from `session`."""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler

from fer_bench.execution.on_ray.losses import cause_of_loss
from fer_bench.execution.on_ray.private import Controller
from fer_bench.execution.on_ray.resources import Cluster, Request, Waits
from fer_bench.execution.on_ray.runner import JobRunner, Order
from fer_bench.execution.pieces import Piece, Report, Shared, out_of_time
from fer_bench.execution.schedule import Schedule
from fer_bench.execution.versions import local_versions
from fer_bench.execution.workers import Workers

# How many more workers are asked for at once, for each request.
_MOST_SOUGHT = 16
# When nothing else waits, a bundle that has lasted this long gives back the pieces that it has not begun.
_SLOW_SECONDS = 0.5
# A worker outlasts the pause between two stages of a sweep, but not a long job's lone end.
_IDLE_SECONDS = 15.0
_LOOK_SECONDS = 5.0

# A lost worker is reported in one line of our own, and not in Tune's traceback.
logging.getLogger("ray.tune").addHandler(logging.NullHandler())
logging.getLogger("ray.tune").propagate = False


@dataclass
class _Worker:
    """An actor, or a place that is sought for one. It is free when it has started and has no bundle."""

    request: Request
    has_started: bool = False
    # The first piece is running.
    bundle: deque[Piece] = field(default_factory=deque)
    # When it last got a bundle or became free.
    since: float = field(default_factory=time.monotonic)
    # When the running piece first reported.
    ready_at: float = math.inf


class _Listener(FIFOScheduler):
    """Tune tells it of each result and error. A trial at its bundle's end is held, so that its actor is kept."""

    def __init__(self) -> None:
        super().__init__()
        self.workers: dict[Trial, _Worker] = {}
        # They are dealt with after Tune's step, while the worker goes on.
        self.reports = deque[tuple[Piece, Report | None]]()
        self.failed = deque[Trial]()

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        worker, report = self.workers[trial], result["report"]
        worker.has_started, worker.ready_at = True, min(worker.ready_at, time.monotonic())
        if worker.bundle:
            self.reports.append((worker.bundle[0], report))
            if report.end is not None:
                worker.bundle.popleft()
                self.begin_next(worker)
        if worker.bundle:
            return self.CONTINUE
        worker.since = time.monotonic()
        return self.NOOP

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        self.failed.append(trial)

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        return None

    def begin_next(self, worker: _Worker) -> None:
        """A report of None says that a piece has started."""
        worker.ready_at = math.inf
        if worker.bundle:
            self.reports.append((worker.bundle[0], None))


class RayWorkers(Workers):
    """A worker is started by a trial with no work, so that no piece ever waits for one worker while another is free."""

    def __init__(self, folder: str, shares_disk: bool) -> None:
        tune.register_trainable(JobRunner.__name__, JobRunner)
        self._folder, self.shares_disk = folder, shares_disk
        self._waits, self._looked_at = Waits(_cluster), -math.inf
        self._begin()

    def share(self, value: Any) -> Shared:
        return ray.put(value)

    def running(self, pieces: Iterable[Piece]) -> Iterator[None]:
        if self._is_busy():
            # The last work was given up.
            self.close()
            self._begin()
        schedule = Schedule(pieces, lambda piece: self._cluster().request_for(piece.needs))
        self._waits.restart()
        nodes = self._cluster().nodes
        while True:
            if nodes != (nodes := self._cluster().nodes):
                schedule.reconsider()
            schedule.look_ahead(self._cluster().cores)
            if not (schedule.waiting or self._is_busy()):
                return
            self._hand_out(schedule)
            self._hire_and_dismiss(schedule)
            self._tell()
            self._controller.step()
            self._tell()
            self._after_losses(schedule)
            yield

    def close(self) -> None:
        self._controller.cleanup()

    def _begin(self) -> None:
        self._listener = _Listener()
        self._controller, self._workers = Controller(self._listener, self._folder), self._listener.workers

    def _cluster(self) -> Cluster:
        if time.monotonic() - self._looked_at > _LOOK_SECONDS:
            self._last_look, self._looked_at = _cluster(), time.monotonic()
        return self._last_look

    def _is_busy(self) -> bool:
        return any(worker.bundle for worker in self._workers.values())

    def _hand_out(self, schedule: Schedule[Request]) -> None:
        now = time.monotonic()
        for worker in self._workers.values():
            if worker.request not in schedule.waiting and now - worker.since > _SLOW_SECONDS:
                schedule.take_back(worker.bundle)
        for ended, worker in list(self._workers.items()):
            if worker.has_started and not worker.bundle and worker.request in schedule.waiting:
                worker.bundle, worker.since = schedule.bundle(worker.request), now
                work = [(piece.work(), piece.needs) for piece in worker.bundle]
                trial = self._trial(worker.request, order=Order(work, worker.request, local_versions()))
                self._workers[trial] = self._workers.pop(ended)
                self._controller.hand_over(ended, trial)
                self._listener.begin_next(worker)

    def _hire_and_dismiss(self, schedule: Schedule[Request]) -> None:
        now, sought = time.monotonic(), Counter[Request]()
        for trial, worker in list(self._workers.items()):
            if worker.request in schedule.waiting:
                sought[worker.request] += not worker.has_started
            elif not worker.bundle and (schedule.waiting or now - worker.since > _IDLE_SECONDS):
                self._controller.drop(trial)
                del self._workers[trial]
        for request, queue in schedule.waiting.items():
            for _ in range(min(len(queue), _MOST_SOUGHT) - sought[request]):
                self._workers[trial := self._trial(request)] = _Worker(request)
                self._controller.add_trial(trial)
        if self._waits.is_due() and schedule.waiting:
            self._waits.explain(next(iter(schedule.waiting)).resources, self._is_busy())

    def _trial(self, request: Request, **config: Any) -> Trial:
        place = tune.PlacementGroupFactory([request.resources] * request.cores)
        return Trial(JobRunner.__name__, config=config, placement_group_factory=place, storage=self._controller.storage)

    def _tell(self) -> None:
        while self._listener.reports:
            piece, report = self._listener.reports.popleft()
            if report is None:
                self._waits.restart()
                piece.started()
            else:
                piece.reported(report)

    def _after_losses(self, schedule: Schedule[Request]) -> None:
        while self._listener.failed:
            worker = self._workers.pop(trial := self._listener.failed.popleft())
            cause = cause_of_loss(Path(trial.error_file).read_text(errors="replace") if trial.error_file else "")
            self._controller.drop(trial)
            # Its node may be gone.
            self._looked_at = -math.inf
            if not worker.bundle:
                schedule.lost_while_starting(worker.request, cause)
            elif (limit := worker.bundle[0].needs.time_limit) and time.monotonic() - worker.ready_at > limit:
                schedule.take_back(worker.bundle)
                worker.bundle[0].reported(Report(end=out_of_time(limit)))
            else:
                schedule.lost(worker.bundle, cause)


@contextmanager
def ray_workers(shares_disk: bool) -> Iterator[RayWorkers]:
    """After Ctrl-C they are left to end with the session, which does not wait for their work."""
    with TemporaryDirectory(prefix="fer_bench_") as folder:
        workers = RayWorkers(folder, shares_disk)
        try:
            yield workers
        except Exception:
            workers.close()
            raise
        workers.close()


def _cluster() -> Cluster:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    return Cluster(nodes, ray.available_resources())


def cluster_cores() -> int:
    return _cluster().cores
