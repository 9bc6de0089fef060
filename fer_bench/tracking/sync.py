"""Syncing MLflow: on request, after a sweep, and in the background while a long one runs."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING

import psutil

from fer_bench.core.cache import fingerprint
from fer_bench.core.children import mortal_group
from fer_bench.core.errors import USER_CODE_ERRORS, InputError
from fer_bench.core.files import replacing
from fer_bench.results.store import Store
from fer_bench.tracking.contents import REVISION
from fer_bench.tracking.destination import Destination, without_secrets
from fer_bench.tracking.quiet import quiet_mlflow

if TYPE_CHECKING:
    from fer_bench.tracking.experiment import Experiment, Plotter

# A sweep that ends sooner is synced only then.
_LEAST_PAUSE_SECONDS = 30.0
# After a sync in the background comes a pause of this many times its CPU time.
_PAUSE_FACTOR = 25
_LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)
# What the last whole sync of a folder was of.
_RECEIPT = "mlflow.synced"

logger = logging.getLogger(__name__)


class TrackingError(InputError):
    pass


@contextmanager
def importing_mlflow() -> Iterator[None]:
    """Around the import of a module that imports MLflow, which a clash among its many dependencies can break."""
    try:
        yield
    except USER_CODE_ERRORS as error:
        reason = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
        raise TrackingError(
            f"MLflow could not be updated, because it cannot be imported ({reason}). The results are safe. "
            "Reinstall MLflow, then run `fer-bench sync` on the results folder."
        ) from None


def sync(stores: Sequence[Store], plot: "Plotter") -> "Experiment":
    """Update each folder's experiment and, for several, a joint one beside the first folder's. Returns the last."""
    for store in stores:
        state = _state(store)
        experiment = _update([store], plot)
        with replacing(store.folder / _RECEIPT) as file:
            file.write(state.encode())
    return _update(stores, plot) if len(stores) > 1 else experiment


def is_behind(store: Store) -> bool:
    """Whether the results have changed since the last sync. This does not import MLflow, which takes seconds."""
    receipt, database = store.folder / _RECEIPT, Destination.of(store.folder).database
    if not receipt.exists() or (database and not database.exists()):
        return True
    return receipt.read_bytes() != _state(store).encode()


def catch_up(store: Store, plot: "Plotter") -> None:
    """The sync at a sweep's end. A sweep never fails because of MLflow."""
    try:
        if is_behind(store):
            sync([store], plot)
    except TrackingError as error:
        logger.warning("%s", error)


@contextmanager
def following(store: Store) -> Iterator[None]:
    """While jobs finish, run `fer-bench sync` now and then, in a process of the lowest priority.

    Leaving kills it at once, which is safe: the next sync goes on from wherever one was cut short.
    """
    stop, environment, destination = Event(), dict(os.environ), Destination.of(store.folder)
    python, folder = [sys.executable, "-P", "-m"], str(destination.folder)

    def follow() -> None:
        synced, pause = store.finished_ids(), _LEAST_PAUSE_SECONDS
        if destination.database and not destination.database.exists():
            # Making a store takes seconds, and cores stand idle while the workers start.
            with suppress(OSError):
                _run_gently([*python, "fer_bench.tracking", folder], environment, stop)
        while not stop.wait(pause):
            if (finished := store.finished_ids()) != synced:
                with suppress(OSError):
                    status, cpu_seconds = _run_gently([*python, "fer_bench", "sync", folder], environment, stop)
                    synced = synced if status else finished
                    pause = max(_LEAST_PAUSE_SECONDS, _PAUSE_FACTOR * cpu_seconds)

    follower = Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        stop.set()
        follower.join()


def _run_gently(command: list[str], environment: dict[str, str], stop: Event) -> tuple[int, float]:
    """Until it ends or `stop` is set. Returns its status and CPU time."""
    nowhere, cpu_seconds = subprocess.DEVNULL, 0.0
    with (
        mortal_group() as group,
        subprocess.Popen(
            command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment, process_group=group
        ) as child,
    ):
        with suppress(psutil.Error):
            process = psutil.Process(child.pid)
            process.nice(_LOWEST_PRIORITY)
            while child.poll() is None and not stop.wait(0.5):
                cpu_seconds = sum(process.cpu_times()[:2])
        child.kill()
    return child.returncode, cpu_seconds


def _update(stores: Sequence[Store], plot: "Plotter") -> "Experiment":
    with importing_mlflow():
        from fer_bench.tracking.experiment import Experiment

    destination = Destination.of(stores[0].folder)
    try:
        with quiet_mlflow(), destination.lock():
            experiment = Experiment(stores, destination, plot)
            experiment.update()
    except InputError:
        raise
    except Exception as error:
        reason = without_secrets(str(error).strip().partition("\n")[0])[:200]
        remedy = "Once it is back" if destination.server else "If that file is damaged, delete it. Then"
        raise TrackingError(
            f"MLflow at {destination} could not be updated ({reason}). The results are safe. "
            f"{remedy}, run `fer-bench sync {stores[0].folder}`."
        ) from None
    return experiment


def _state(store: Store) -> str:
    """A hash of all that a sync reads, and of where it writes."""
    sweep, finished = store.sweep(), store.finished_ids()
    stamps = [store.stamp(job_id) for job_id in sweep.job_ids if job_id in finished]
    failed = [failure.id for failure in store.failures()]
    return fingerprint(REVISION, str(Destination.of(store.folder)), sweep.model_dump_json(), stamps, failed)
