"""Jobs as Ray Tune trials. Import this only inside a session from `ray_session`."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial

from fer_bench.search.evaluator import Failure
from fer_bench.sweep.workers import Finish, Work, attempt

_RETRIES = 2


class _JobRunner(tune.Trainable):
    """An actor that runs one job per trial and is then reused, because a new one costs seconds."""

    def setup(self, config: dict[str, Any], work: list[Work] | None = None) -> None:
        self._work = work or []

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        job, *shared = self._work[self.config["position"]]
        # Wrapped, because Tune would flatten and copy a structure.
        return {"outcome": pickle.dumps(attempt(job, *ray.get(shared))), "done": True}


class _Collector(tune.Callback):
    def __init__(self, work: list[Work], finish: Finish) -> None:
        self._work, self._finish = work, finish

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a restore, which is never used."""
        return {}

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any) -> None:
        # Taken out, because Tune keeps every trial's last result until the end.
        self._finish(self._work[trial.config["position"]].job, pickle.loads(result.pop("outcome")))

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        reason = f"its worker was lost {_RETRIES + 1} times; it may have run out of memory"
        self._finish(self._work[trial.config["position"]].job, Failure(reason))


class RayWorkers:
    def share(self, value: Any) -> Any:
        return ray.put(value)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        task = ray.remote(lambda item: function(item))
        pending: deque[Any] = deque()
        for item in items:
            pending.append(task.remote(item))
            if len(pending) > 4 * ray.cluster_resources().get("CPU", 1):
                yield ray.get(pending.popleft())
        while pending:
            yield ray.get(pending.popleft())

    def run(self, work: list[Work], finish: Finish) -> None:
        with TemporaryDirectory(prefix="fer_bench_") as scratch:
            tune.Tuner(
                tune.with_parameters(_JobRunner, work=work),
                param_space={"position": tune.grid_search(range(len(work)))},
                tune_config=tune.TuneConfig(reuse_actors=True),
                run_config=tune.RunConfig(
                    name="sweep",
                    storage_path=scratch,
                    verbose=0,
                    callbacks=[_Collector(work, finish)],
                    failure_config=tune.FailureConfig(max_failures=_RETRIES),
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                ),
            ).fit()
