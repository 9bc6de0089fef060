"""The driver's side of running jobs as Ray Tune trials. Import this only inside a session from `ray_session`."""

import logging
import math
import pickle
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryDirectory
from typing import Any, Literal

import ray
from ray import tune
from ray.exceptions import NodeDiedError, OutOfMemoryError, RayTaskError, WorkerCrashedError
from ray.train._internal.storage import StorageContext
from ray.tune.experiment import Experiment, Trial

from fer_bench import catalog
from fer_bench.core.row_cache import Rows
from fer_bench.core.scores import Failure
from fer_bench.execution.ray_runner import JobRunner
from fer_bench.execution.versions import Versions, local_versions, require_same
from fer_bench.execution.workers import Ledger, Report, Shared, Work

ATTEMPTS = 3
# Below this, starting more workers costs more than it saves.
_HEAVY_SECONDS = 20
# A batch seldom has more parts than this.
_MOST_CORES_A_JOB = 16
# Tune remembers every trial of a run, so a large sweep is several runs.
_JOBS_PER_CORE_AND_RUN = 250
# Ray's nodes have about this much memory for each core, so smaller jobs need no request of their own.
_SMALL_BYTES = 2**30

logger = logging.getLogger(__name__)
# A lost worker is reported in one line of our own, and not in Tune's traceback.
logging.getLogger("ray.tune").addHandler(logging.NullHandler())
logging.getLogger("ray.tune").propagate = False


class _DriverStorage(StorageContext):
    """Tune stages its own files in Ray's session folder, which a driver over ray:// does not have."""

    @property
    def experiment_driver_staging_path(self) -> str:
        return f"{self.storage_fs_path}/staging"


class _Collector(tune.Callback):
    def __init__(self, work: list[Work], ledger: Ledger) -> None:
        self._work, self._ledger = work, ledger
        self._started: dict[int, float] = {}
        self.ended: set[int] = set()

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a restore, which is never used."""
        return {}

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self._started[trial.config["position"]] = time.monotonic()
        self._ledger.started(self._work[trial.config["position"]].job)

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        # Taken out, because Tune keeps every trial's last result until the end.
        self._report(trial.config["position"], pickle.loads(result.pop("report")))

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        position = trial.config["position"]
        work, seconds = self._work[position], time.monotonic() - self._started.get(position, math.inf)
        if work.time_limit and seconds > work.time_limit and position not in self.ended:
            self._report(position, Report([], work.out_of_time()))

    def _report(self, position: int, report: Report) -> None:
        self._ledger.reported(self._work[position].job, report)
        if report.end is not None:
            self.ended.add(position)


class RayWorkers:
    """`spread` says whether a job may use several cores when there are more cores than jobs."""

    lost_errors: tuple[type[Exception], ...] = (WorkerCrashedError, OutOfMemoryError, NodeDiedError)

    def __init__(self, spread: bool | Literal["auto"], shares_disk: bool) -> None:
        self._spread, self._shares_disk, self._versions = spread, shares_disk, local_versions()

    @staticmethod
    def fetch(shared: Shared) -> Any:
        return ray.get(shared)

    def share(self, value: Any) -> Shared:
        return ray.put(value)

    def share_table(self, rows: Rows) -> Shared:
        return ray.put(rows if self._shares_disk else rows[:])

    def map(
        self, function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any], gpus: float = 0
    ) -> Iterator[Any]:
        task: Any = _apply.options(num_gpus=gpus if ray.cluster_resources().get("GPU") else 0)
        shared, ahead = ray.put(common), 4 * cluster_cores()
        pending: deque[Any] = deque()
        for item in items:
            pending.append(task.remote(self._versions, function, shared, item))
            if len(pending) > ahead:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())

    def run(self, work: list[Work], ledger: Ledger) -> None:
        """Jobs whose worker or node is lost run again, from their journals."""
        waiting, losses = work, Counter[str]()
        while waiting:
            count = _JOBS_PER_CORE_AND_RUN * cluster_cores()
            now, waiting = waiting[:count], waiting[count:]
            for each in self._run_once(now, ledger):
                losses[each.job.id] += 1
                if losses[each.job.id] < ATTEMPTS:
                    logger.warning("A worker was lost, so this job runs again: %s", each.job.title)
                    waiting.insert(0, each)
                else:
                    reason = f"its worker was lost {ATTEMPTS} times; it may have run out of memory"
                    ledger.reported(each.job, Report([], Failure(reason)))

    def _run_once(self, work: list[Work], ledger: Ledger) -> list[Work]:
        """The work that did not come to an end."""
        collector = _Collector(work, ledger)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        bundles = [self._bundles(each, len(work), nodes) for each in work]
        shared = ray.put((work, [ledger.journal(each.job) for each in work], self._versions))
        with TemporaryDirectory(prefix="fer_bench_") as scratch:
            trials = {"position": tune.grid_search(list(range(len(work))))}
            experiment: Any = Experiment(
                "sweep", JobRunner.serving(shared, bundles), config=trials, storage_path=scratch
            )
            experiment.storage = experiment.spec["storage"] = _DriverStorage(scratch, "sweep")
            # Not `Tuner`, which over ray:// would move the collector to the cluster, away from the results folder.
            tune.run(
                experiment,
                verbose=0,
                callbacks=[collector],
                reuse_actors=True,
                raise_on_failed_trial=False,
                _remote=False,
            )
        return [each for position, each in enumerate(work) if position not in collector.ended]

    def _bundles(self, work: Work, jobs: int, nodes: list[dict[str, float]]) -> list[dict[str, float]]:
        """A core for the job and for each helper. Memory is rounded up, so that workers can be reused."""
        memory = work.cost.memory_bytes
        memory = 0 if memory <= _SMALL_BYTES else math.ceil(memory / _SMALL_BYTES) * _SMALL_BYTES
        # A job that no node seems large enough for gets the largest to itself.
        memory = int(min(memory, max((node.get("memory", 0) for node in nodes), default=memory)))
        places = sum(min(node["CPU"], node.get("memory", 0) // memory if memory else math.inf) for node in nodes)
        is_heavy = work.cost.seconds > _HEAVY_SECONDS if self._spread == "auto" else self._spread
        searches = catalog.lookup("sampler", work.job.sampler.name).searches
        cores = min(int(places // jobs), _MOST_CORES_A_JOB) if is_heavy and searches else 1
        return [{"CPU": 1, **({"memory": memory} if memory else {})}] * max(1, cores)


# Without `max_calls`, Ray would end the worker after each task that has a GPU, and its network with it.
@ray.remote(max_calls=0)
def _apply(versions: Versions, function: Callable[[Any, Any], Any], common: Any, item: Any) -> Any:
    require_same(versions)
    return function(common, item)


def _result(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except RayTaskError as error:
        # Ray's wrapping would put the worker's traceback into the message.
        raise error.cause from None


def cluster_cores() -> int:
    return max(1, int(ray.cluster_resources().get("CPU", 0)))
