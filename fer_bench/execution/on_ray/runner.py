"""A worker's side of a Tune trial, which is one bundle of work."""

import faulthandler
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import ray
from ray import tune
from ray.exceptions import RayError
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from fer_bench.core.errors import InputError
from fer_bench.core.scores import Failure
from fer_bench.execution.on_ray.resources import Request
from fer_bench.execution.on_ray.sending import with_sent_reports
from fer_bench.execution.pieces import Fetch, Needs, Report, Site, Work
from fer_bench.execution.versions import Versions, require_same

# A job checks its time limit between batches. One that is stuck in a fit has its worker ended this much later.
_GRACE_SECONDS = 5


@dataclass(frozen=True, repr=False)
class Order:
    """What a trial is to do: each piece's work, with its needs."""

    work: list[tuple[Work, Needs]]
    request: Request
    # The driver's.
    versions: Versions

    def __deepcopy__(self, memo: Any) -> Self:
        """Tune copies a trial's config, and a copy of a reference would not keep its object alive."""
        return self


class JobRunner(tune.Trainable):
    """An actor that serves one trial after another, because a new one costs seconds.

    Each step returns one report, so results and journals reach the driver with no shared files. A piece begins only
    at the step after the last one's end, so the driver always knows which is running, and can take back the others.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # The user's relative paths mean what they mean without Ray.
        os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"
        super().__init__(*arguments, **options)
        # A worker's first trial only starts it.
        self._reports: Iterator[Report] = iter([Report()])

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        # Taken out, because Tune sends the config back with every result.
        self._reports = _carry_out(new_config.pop("order"))
        return True

    def step(self) -> dict[str, Any]:
        return {"report": next(self._reports)}


def _carry_out(order: Order) -> Iterator[Report]:
    spare_cores = [partial(_start_on, core, order) for core in range(1, order.request.cores)]
    site = Site(cache(ray.get), spare_cores, (RayError,), threads=int(order.request.resources["CPU"]))
    for work, needs in order.work:
        try:
            require_same(order.versions)
        except InputError as error:
            yield Report(end=Failure(str(error)))
        else:
            yield from _within(needs.time_limit, with_sent_reports(work, site) if needs.threads else work(site))


def _within(time_limit: float | None, reports: Iterator[Report]) -> Iterator[Report]:
    """The work is over before its last report is sent, since no step may follow that one."""
    report = next(reports)
    if time_limit:
        faulthandler.dump_traceback_later(time_limit + _GRACE_SECONDS, file=sys.__stderr__ or 2, exit=True)
    while report.end is None:
        yield report
        report = next(reports)
    next(reports, None)
    faulthandler.cancel_dump_traceback_later()
    yield report


def _start_on(core: int, order: Order, function: Callable[[Fetch], Any]) -> Callable[[], Any]:
    """`core` counts those of this trial."""
    group: Any = ray.util.get_current_placement_group()
    place, gpus = PlacementGroupSchedulingStrategy(group, core), order.request.resources.get("GPU", 0)
    task = _call.options(scheduling_strategy=place, num_gpus=gpus, max_retries=0)
    return partial(ray.get, task.remote(order.versions, function))


@ray.remote
def _call(versions: Versions, function: Callable[[Fetch], Any]) -> Any:
    require_same(versions)
    return function(ray.get)
