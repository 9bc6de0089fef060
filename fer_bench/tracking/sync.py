"""Syncing MLflow: on request, and in the background while a sweep runs."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import TYPE_CHECKING

from filelock import FileLock

from fer_bench.core.errors import InputError
from fer_bench.results.store import Store
from fer_bench.tracking.destination import Destination

if TYPE_CHECKING:
    from fer_bench.tracking.experiment import Experiment, Plotter

_INTERVAL_SECONDS = 5

logger = logging.getLogger(__name__)


class TrackingError(InputError):
    pass


def sync(stores: Sequence[Store], plot: "Plotter", stop: Event | None = None) -> "Experiment":
    """Update each folder's experiment and, for several, a joint one beside the first folder's. Returns the last."""
    from fer_bench.tracking.experiment import Experiment

    for group in [*([store] for store in stores), *([stores] if len(stores) > 1 else [])]:
        destination = Destination.of(group[0].folder)
        try:
            with FileLock(group[0].folder / "sync.lock"):
                experiment = Experiment(group, destination, plot)
                for _ in experiment.updates():
                    if stop and stop.is_set():
                        break
        except InputError:
            raise
        except Exception as error:
            reason = destination.without_secrets(str(error).strip().partition("\n")[0])[:200]
            remedy = "Once it is back" if destination.server else "If that file is damaged, delete it. Then"
            raise TrackingError(
                f"MLflow at {destination} could not be updated ({reason}). The results are safe. "
                f"{remedy}, run `fer-bench sync {group[0].folder}`."
            ) from None
    return experiment


@contextmanager
def kept_in_sync(store: Store, plot: "Plotter", in_background: bool) -> Iterator[None]:
    """Sync as jobs finish, and at the end. A sweep never fails because of MLflow."""
    stop = Event()

    def follow() -> None:
        synced, pause = store.finished_ids(), _INTERVAL_SECONDS
        while not stop.wait(pause):
            if (finished := store.finished_ids()) != synced:
                started = time.monotonic()
                try:
                    sync([store], plot, stop)
                    synced = finished
                except InputError as error:
                    logger.debug("%s", error)
                # Looking up what MLflow has takes longer as a sweep grows, and must not hog the driver.
                pause = max(_INTERVAL_SECONDS, round(2 * (time.monotonic() - started)))

    follower = Thread(target=follow, daemon=True)
    if in_background:
        follower.start()
    try:
        yield
    finally:
        stop.set()
        if in_background:
            follower.join()
    try:
        sync([store], plot)
    except TrackingError as error:
        logger.warning("%s", error)
