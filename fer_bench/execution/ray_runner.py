"""A worker's side of running jobs as Ray Tune trials."""

import faulthandler
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar

import ray
from ray import tune
from ray.exceptions import RayError
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from fer_bench.core import plugins
from fer_bench.core.errors import USER_CODE_ERRORS, InputError, describe
from fer_bench.core.plugins import reads
from fer_bench.core.scores import Failure
from fer_bench.core.threads import as_a_job
from fer_bench.execution.versions import require_same
from fer_bench.execution.workers import Report, Work, attempt
from fer_bench.learners.evaluator import Evaluator
from fer_bench.search.job_run import warm_up
from fer_bench.search.scorer import Assignment, LabelMetric, Measured, measure_all

# A job checks its time limit between batches. One that is stuck in a fit has its worker ended this much later.
_GRACE_SECONDS = 5

# In a helper's process, the evaluator of the trial that it last served.
_helping: dict[str, Evaluator] = {}


class JobRunner(tune.Trainable):
    """An actor that runs one job per trial and is then reused, because a new one costs seconds.

    Each step returns one report, so that results and journals reach the driver with no shared files.
    """

    shared: ClassVar[Any]
    bundles: ClassVar[list[list[dict[str, float]]]]

    @classmethod
    def serving(cls, shared: Any, bundles: list[list[dict[str, float]]]) -> type["JobRunner"]:
        """`shared` refers to the work, the journals and the driver's versions; `bundles` are each job's cores."""
        return type(cls.__name__, (cls,), {"shared": shared, "bundles": bundles})

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory(list(cls.bundles[config["position"]]))

    def setup(self, config: dict[str, Any]) -> None:
        self._work, self._journals, self._versions = ray.get(self.shared)
        self._reports: Iterator[Report] | None = None

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        self._reports = self._reports or self._attempt(self.config["position"])
        report = next(self._reports)
        if report.end is not None:
            faulthandler.cancel_dump_traceback_later()
            self._reports = None
        # Wrapped, because Tune would flatten and copy a structure.
        return {"report": pickle.dumps(report), "done": report.end is not None}

    def _attempt(self, position: int) -> Iterator[Report]:
        work: Work = self._work[position]
        try:
            require_same(self._versions)
            if work.time_limit:
                # Imports and compiling do not count against the limit.
                for each in work.code:
                    plugins.activate(each)
                warm_up(work.job)
        except USER_CODE_ERRORS as error:
            yield Report([], Failure(str(error) if isinstance(error, InputError) else describe(error)))
            return
        if work.time_limit:
            # This starts the driver's clock, by which it tells a job that ran out of time from one that crashed.
            yield Report([])
            faulthandler.dump_traceback_later(work.time_limit + _GRACE_SECONDS, file=sys.__stderr__ or 2, exit=True)
        helpers = [partial(self._ask_helper, work, core) for core in range(1, len(self.bundles[position]))]
        yield from attempt(work, ray.get, self._journals[position], helpers, lost=RayError)

    def _ask_helper(self, work: Work, core: int, tasks: list[Assignment]) -> Callable[[], Measured]:
        group: Any = ray.util.get_current_placement_group()
        helper = _help.options(scheduling_strategy=PlacementGroupSchedulingStrategy(group, core), max_retries=0)
        answer = helper.remote(self.trial_id, work, self._versions, tasks)

        def wait() -> Measured:
            if isinstance(ended := ray.get(answer), Failure):
                raise RuntimeError(ended.reason)
            measured, seen = ended
            reads.absorb(seen)
            return measured

        return wait


@ray.remote
def _help(trial: str, work: Work, versions: Any, tasks: list[Assignment]) -> tuple[Measured, reads.Reads] | Failure:
    require_same(versions)
    try:
        with as_a_job():
            if trial not in _helping:
                _helping.clear()
                _helping[trial] = work.opened(ray.get).evaluator()
            return measure_all(_helping[trial], LabelMetric(work.job.metric), tasks), reads.so_far()
    except SystemExit as error:
        # Ray would take it for a lost worker, and run the job again.
        return Failure(describe(error))
