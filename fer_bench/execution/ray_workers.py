"""The driver's side of running jobs as Ray Tune trials. Import this only inside a session from `ray_session`."""

import logging
import math
import pickle
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal
from unittest.mock import patch

import ray
from ray import tune
from ray.exceptions import GetTimeoutError, NodeDiedError, OutOfMemoryError, RayTaskError, WorkerCrashedError
from ray.train._internal.storage import StorageContext
from ray.tune.experiment import Experiment, Trial

from fer_bench import catalog
from fer_bench.core.row_cache import Rows
from fer_bench.core.scores import Failure
from fer_bench.core.traits import SamplerTraits
from fer_bench.execution.losses import WorkerLostError, cause_of_loss
from fer_bench.execution.ray_runner import JobRunner
from fer_bench.execution.resources import Cluster, Resources, Waits
from fer_bench.execution.versions import Versions, local_versions, require_same
from fer_bench.execution.workers import Ledger, Report, Shared, Work

ATTEMPTS = 3
# Below this, starting more workers costs more than it saves.
_HEAVY_SECONDS = 20
# A batch seldom has more parts than this.
_MOST_CORES_A_JOB = 16
# Tune remembers every trial of a run, so a large sweep is several runs.
_JOBS_PER_CORE_AND_RUN = 250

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
    """Hands reports to the ledger, and notes which jobs ended and why the others did not."""

    def __init__(self, work: list[Work], bundles: list[list[Resources]], ledger: Ledger, waits: Waits) -> None:
        self._work, self._bundles, self._ledger, self._waits = work, bundles, ledger, waits
        self._started: dict[int, float] = {}
        self.ended: set[int] = set()
        self.errors: dict[int, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a restore, which is never used."""
        return {}

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        if self._waits.is_due() and (waiting := next((each for each in trials if each.status == Trial.PENDING), None)):
            is_running = any(each.status == Trial.RUNNING for each in trials)
            self._waits.explain(self._bundles[waiting.config["position"]][0], is_running)

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self._waits.restart()
        self._ledger.started(self._work[trial.config["position"]].job)

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        # A job with a time limit reports once before its clock starts.
        self._started.setdefault(trial.config["position"], time.monotonic())
        # Taken out, because Tune keeps every trial's last result until the end.
        self._report(trial.config["position"], pickle.loads(result.pop("report")))

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        position = trial.config["position"]
        work, seconds = self._work[position], time.monotonic() - self._started.get(position, math.inf)
        if work.time_limit and seconds > work.time_limit and position not in self.ended:
            self._report(position, Report([], work.out_of_time()))
        elif trial.error_file:
            self.errors[position] = Path(trial.error_file).read_text(errors="replace")

    def _report(self, position: int, report: Report) -> None:
        self._ledger.reported(self._work[position].job, report)
        if report.end is not None:
            self.ended.add(position)


class RayWorkers:
    """`spread` says whether a job may use several cores when there are more cores than jobs."""

    def __init__(self, spread: bool | Literal["auto"], shares_disk: bool) -> None:
        self._spread, self._shares_disk, self._versions = spread, shares_disk, local_versions()
        self._waits = Waits(_cluster)

    @staticmethod
    def fetch(shared: Shared) -> Any:
        return ray.get(shared)

    def share(self, value: Any) -> Shared:
        return ray.put(value)

    def share_table(self, rows: Rows) -> Shared:
        return ray.put(rows if self._shares_disk else rows.in_memory())

    def map(
        self, function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any], gpus: float = 0
    ) -> Iterator[Any]:
        gpus = gpus if gpus and any(node.get("GPU") for node in _cluster().nodes) else 0
        task: Any = _apply.options(num_gpus=gpus)
        request = {"CPU": 1, "GPU": gpus}
        shared, ahead = ray.put(common), 4 * cluster_cores()
        pending: deque[Any] = deque()
        for item in items:
            pending.append(task.remote(self._versions, function, shared, item))
            if len(pending) > ahead:
                yield self._result(pending.popleft(), request)
        while pending:
            yield self._result(pending.popleft(), request)

    def run(self, work: list[Work], ledger: Ledger) -> None:
        """Jobs whose worker or node is lost run again, from their journals."""
        waiting, losses = work, Counter[str]()
        while waiting:
            count = _JOBS_PER_CORE_AND_RUN * cluster_cores()
            now, waiting = waiting[:count], waiting[count:]
            for each, cause in self._run_once(now, ledger):
                losses[each.job.id] += 1
                if losses[each.job.id] < ATTEMPTS:
                    logger.warning("This job runs again, because %s: %s", cause, each.job.title)
                    waiting.insert(0, each)
                else:
                    reason = f"it was cut short {ATTEMPTS} times, last because {cause}."
                    ledger.reported(each.job, Report([], Failure(reason)))

    def _run_once(self, work: list[Work], ledger: Ledger) -> list[tuple[Work, str]]:
        """The work that did not come to an end, each with the cause."""
        cluster = _cluster()
        bundles = [self._bundles(each, len(work), cluster) for each in work]
        collector = _Collector(work, bundles, ledger, self._waits)
        shared = ray.put((work, [ledger.journal(each.job) for each in work], self._versions))
        # Tune would import MLflow and every other tracker, only to count callbacks for statistics that are off.
        no_statistics = patch("ray.air._internal.usage.tag_callbacks", create=True)
        with TemporaryDirectory(prefix="fer_bench_") as scratch, no_statistics:
            trials = {"position": tune.grid_search(list(range(len(work))))}
            experiment: Any = Experiment(
                "sweep", JobRunner.serving(shared, bundles), config=trials, storage_path=scratch
            )
            experiment.storage = experiment.spec["storage"] = _DriverStorage(scratch, "sweep")
            self._waits.restart()
            # Not `Tuner`, which over ray:// would move the collector to the cluster, away from the results folder.
            tune.run(
                experiment,
                verbose=0,
                callbacks=[collector],
                reuse_actors=True,
                raise_on_failed_trial=False,
                _remote=False,
            )
        lost = [position for position in range(len(work)) if position not in collector.ended]
        return [(work[position], cause_of_loss(collector.errors.get(position, ""))) for position in lost]

    def _bundles(self, work: Work, jobs: int, cluster: Cluster) -> list[Resources]:
        """A core, with its memory, for the job and for each helper."""
        request = cluster.request(work.cost.memory_bytes)
        is_heavy = work.cost.seconds > _HEAVY_SECONDS if self._spread == "auto" else self._spread
        searches = catalog.traits(SamplerTraits, work.job.sampler.name).searches
        cores = min(cluster.places(request) // jobs, _MOST_CORES_A_JOB) if is_heavy and searches else 1
        return [request] * max(1, cores)

    def _result(self, reference: Any, request: Resources) -> Any:
        self._waits.restart()
        while True:
            try:
                return ray.get(reference, timeout=1)
            except RayTaskError as error:
                # Ray's wrapping would put the worker's traceback into the message.
                raise error.cause from None
            except GetTimeoutError:
                if self._waits.is_due():
                    self._waits.explain(request, is_running=False)
            except (WorkerCrashedError, OutOfMemoryError, NodeDiedError) as error:
                raise WorkerLostError(cause_of_loss(f"{type(error).__name__}: {error}")) from None


# Without `max_calls`, Ray would end the worker after each task that has a GPU, and its network with it.
@ray.remote(max_calls=0)
def _apply(versions: Versions, function: Callable[[Any, Any], Any], common: Any, item: Any) -> Any:
    require_same(versions)
    return function(common, item)


def _cluster() -> Cluster:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    return Cluster(nodes, ray.available_resources())


def cluster_cores() -> int:
    """The cores that take jobs, counted as one while none has joined."""
    return max(1, int(ray.cluster_resources().get("CPU", 0)))
