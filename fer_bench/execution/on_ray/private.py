"""Every use of Ray's private and developer names. tests/cluster/test_private_names.py fails when one moves."""

import logging
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray._private.services import ConsolePopen
from ray.train._internal.storage import StorageContext
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial
from ray.tune.schedulers import TrialScheduler
from ray.tune.search import SearchAlgorithm

# The dashboard's, the autoscaler's and the log relay's. They serve nothing here, take seconds to start and to stop,
# and `ray.init` has no option that leaves them out.
UNUSED_PROCESSES = ("start_api_server", "start_monitor", "start_log_monitor")


def start_local_ray(cores: int, folder: Path, process_group: int | None) -> None:
    """Its processes join that group. By themselves, its agents outlive a killed driver by a minute."""

    def start(*arguments: Any, **options: Any) -> ConsolePopen:
        # Outside the terminal's own group, a process that read from the terminal would stop all of them.
        options |= {"stdin": options.get("stdin") or subprocess.DEVNULL, "process_group": process_group}
        return ConsolePopen(*arguments, **options)

    with ExitStack() as stack:
        for starter in UNUSED_PROCESSES:
            stack.enter_context(patch(f"ray._private.node.Node.{starter}"))
        if process_group:
            stack.enter_context(patch("ray._private.services.ConsolePopen", start))
        ray.init(
            address="local",
            num_cpus=cores,
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
            _temp_dir=str(folder),
        )


def on_loopback() -> Any:
    """A context. Ray reads its variable for this on import, which a notebook may have done already."""
    return patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)


class _DriverStorage(StorageContext):
    """Tune stages its own files in Ray's session folder, which a driver over ray:// does not have."""

    @property
    def experiment_driver_staging_path(self) -> str:
        return f"{self.storage_fs_path}/staging"


class _NoSearch(SearchAlgorithm):
    def next_trial(self) -> None:
        return None


class Controller(TuneController):
    """Tune's loop, which we step ourselves and give each trial as it is needed.

    `tune.run` would want its trials beforehand and end its actors afterwards, so each stage of a sweep would start
    its workers anew.
    """

    def __init__(self, scheduler: TrialScheduler, folder: str) -> None:
        self.storage = _DriverStorage(folder, "sweep")
        super().__init__(search_alg=_NoSearch(), scheduler=scheduler, storage=self.storage, reuse_actors=True)

    def checkpoint(self, force: bool = False, wait: bool = False) -> None:
        """Result files are the checkpoint."""

    def hand_over(self, ended: Trial, trial: Trial) -> None:
        """Start a trial on the actor of one that has ended. Tune would give that to any trial that waits."""
        self.add_trial(trial)
        self._staged_trials.add(trial)
        self._actor_cache.increase_max(trial.placement_group_factory)
        self.drop(ended)
        self._schedule_trial_actor(trial)

    def drop(self, trial: Trial) -> None:
        """Stop a trial and forget it. Tune would remember every one, and its memory would grow with the sweep."""
        self.stop_trial(trial)
        if trial in self._staged_trials:
            self._unstage_trial_with_resources(trial)
        self.get_trials().remove(trial)
        remembered = (self._stopped_trials, self._failed_trials, self._resetting_trials, self._trials_to_cache)
        for trials in (self.get_live_trials(), *remembered):
            trials.discard(trial)
        if trial.relative_logdir:
            shutil.rmtree(trial.local_path or "", ignore_errors=True)
