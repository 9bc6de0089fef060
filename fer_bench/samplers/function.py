"""An optimiser as papers write it, a function that calls its objective, as an Optuna sampler."""

import math
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from threading import Condition, Thread, current_thread
from typing import Any, NamedTuple

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from fer_bench.core.errors import InputError
from fer_bench.core.parameters import Count, check_attributes
from fer_bench.core.traits import SamplerTraits
from fer_bench.samplers._axes import HALF_WIDTH, at_coordinate, to_box
from fer_bench.samplers._trials import (
    Axes,
    Params,
    StudySampler,
    TrialLog,
    dimensions_of,
    params_at,
    stop_optimizing,
    varying,
)
from fer_bench.samplers.optimisers.calling import Optimiser
from fer_bench.samplers.optimisers.function_run import FunctionRun
from fer_bench.samplers.optuna_private import enqueued

# For the checks that are made before the parameters are known.
_USUAL_DIMENSIONS = 10


class TimeBudget:
    """A budget in seconds. The search that keeps the clock says what share of it is gone."""

    def __init__(self) -> None:
        self.share_spent = 0.0


class _Assignment(NamedTuple):
    """A row of the function's current call that a trial is scoring."""

    row: int
    thread: Thread


class _Calls:
    """The function's run on one study, and the call of the objective at which it is paused."""

    def __init__(self, study: Study, space: Axes) -> None:
        self.log, self.space = TrialLog(study), space
        self.changed = Condition()
        self.run: FunctionRun | None = None
        self.ended = False
        self.error: InputError | None = None
        self.spent = 0
        self.points: list[Params] = []
        self.losses = np.empty(0)
        self.unasked: deque[int] = deque()
        self.assigned: dict[int, _Assignment] = {}
        # The losses of trials that this run did not ask for, by point. Each can answer for its point once.
        self.stored: defaultdict[str, deque[float]] = defaultdict(deque)

    def key(self, params: Params) -> str:
        values = (params.get(name) for name in self.space)
        # The repr of a mask's positions is slow, and cut short.
        return repr([hash(each.tobytes()) if isinstance(each, np.ndarray) else each for each in values])


@SamplerTraits(needs_optuna_study=False)
class FunctionSampler(StudySampler[_Calls]):
    """A function `optimiser(objective, lower, upper, ...)`, or an algorithm class of NiaPy or mealpy.

    `objective(x)` takes one point, or a 2-D array of them, and is minimised. Every parameter runs from -5 to 5,
    evenly on its own scale. Points are clipped, a NaN coordinate is drawn at random, and a failed trial's loss is
    infinite. The search ends when the budget is spent or the function returns.

    With `n_jobs`, a trial waits until the function has a point for it, so the search is that of a single job.
    Each process runs its own copy, which reads the points that the study already holds; that is also how it resumes.
    A trial that is enqueued, or asked for beyond `batch_size`, is none of the function's.

    Parameters
    ----------
    optimiser : gets `seed`, `budget` and `dim` if it has such parameters. `numpy.random` and `random` are seeded.
    options : its other arguments.
    search_space : the parameters to tune. Without it, they are those of the first trial, which is random.
    budget : the number of points that it may score, or None for no limit. A library's class needs one, over which
        its schedule runs.
    offset : is added to every loss. With 1, a maximised accuracy reaches the function as an error rate.

    Examples
    --------
    >>> def scatter(objective, lower, upper, seed=None):
    ...     generator = np.random.default_rng(seed)
    ...     while True:
    ...         objective(generator.uniform(lower, upper, (20, len(lower))))
    >>> study = optuna.create_study(sampler=FunctionSampler(scatter, budget=200, seed=0))
    """

    def __init__(
        self,
        optimiser: Callable[..., Any],
        options: Mapping[str, Any] | None = None,
        search_space: Mapping[str, BaseDistribution] | None = None,
        budget: Count | TimeBudget | None = None,
        offset: float = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.optimiser = optimiser
        self.options = options
        self.search_space = search_space
        self.budget = budget
        self.offset = offset
        check_attributes(self)
        # What cannot run is refused now, and rehearsals are over before any search is timed.
        self._optimiser_for(dimensions_of(varying(search_space or {})) or _USUAL_DIMENSIONS)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_following": None}

    def close(self) -> None:
        """End the function now, before its budget is spent. Dropping the sampler and its study does the same."""
        if self._following and (run := self._following[1].run):
            run.stop()
        self._following = None

    def batch_size(self, study: Study, number: int) -> int:
        """How many trials, from trial `number` on, can be asked for before any is told; 0 once it has ended."""
        calls = self._state_of(study)
        with calls.changed:
            self._advance(calls, number)
            return len(calls.unasked) if calls.space else int(number == 0)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Axes:
        calls = self._state_of(study)
        with calls.changed:
            self._advance(calls, trial.number)
            return calls.space

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: Axes) -> Params:
        if not search_space or enqueued(trial):
            return {}
        calls = self._state_of(study)
        with calls.changed:
            while not calls.unasked and not calls.ended and _worth_waiting(calls):
                calls.changed.wait(1)
                self._advance(calls, trial.number)
            if not calls.unasked:
                return {}
            # A point that another process is scoring comes last. It is not waited for: that process may be dead.
            busy = {calls.key(params) for number, params in calls.log.running.items() if number not in calls.assigned}
            row = next((row for row in calls.unasked if calls.key(calls.points[row]) not in busy), calls.unasked[0])
            calls.unasked.remove(row)
            calls.assigned[trial.number] = _Assignment(row, current_thread())
            return calls.points[row]

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        calls = self._state_of(study)
        with calls.changed:
            calls.log.add(trial, state, values)
            calls.changed.notify_all()
            if isinstance(self.budget, TimeBudget):
                # The function goes on when the next point is asked for, by when this one is on the clock.
                return
            self._advance(calls, trial.number + 1)
            if calls.ended and not calls.unasked:
                stop_optimizing(study)

    def _optimiser_for(self, dimensions: int) -> Optimiser:
        budget, options = self.budget, self.options or {}
        if isinstance(budget, TimeBudget):
            return Optimiser(self.optimiser, options, dimensions, None, self.seed, lambda: budget.share_spent)
        return Optimiser(self.optimiser, options, dimensions, budget, self.seed, None)

    def _begin(self, study: Study) -> _Calls:
        return _Calls(study, varying(self.search_space or {}))

    def _advance(self, calls: _Calls, before: int) -> None:
        """Take in the finished trials, and run the function until it needs a point that no trial has scored."""
        if calls.error:
            raise calls.error
        for number, trial in calls.log.collect(before).items():
            if not calls.space and trial.loss < math.inf:
                calls.space = varying(trial.distributions)
            if assigned := calls.assigned.pop(number, None):
                calls.losses[assigned.row] = trial.loss
            elif calls.space and trial.has(calls.space):
                calls.stored[calls.key(trial.params)].append(trial.loss)
        _answer_from_stored(calls)
        while calls.space and not (calls.ended or calls.unasked or calls.assigned):
            try:
                self._next_call(calls)
            except InputError as error:
                calls.error = error
                raise
            except BaseException:
                # Ctrl-C has ended the run. The next trial starts it again, and it catches up from the study.
                self._following = None
                raise
            _answer_from_stored(calls)

    def _next_call(self, calls: _Calls) -> None:
        if calls.run is None:
            optimiser = self._optimiser_for(dimensions := dimensions_of(calls.space))
            calls.run = FunctionRun(optimiser.name, optimiser, dimensions)
            weakref.finalize(calls, calls.run.stop)
        points = calls.run.resume(calls.losses + self.offset if calls.spent else None)
        if points is None:
            calls.ended = True
            return
        if self.budget and not isinstance(self.budget, TimeBudget) and calls.spent + len(points) >= self.budget:
            points, calls.ended = points[: self.budget - calls.spent], True
            calls.run.stop()
        points = points.clip(-HALF_WIDTH, HALF_WIDTH)
        if (unknown := np.isnan(points)).any():
            points[unknown] = to_box(np.random.default_rng([self.seed, calls.spent]).random(unknown.sum()))
        calls.spent += len(points)
        calls.points = [params_at(calls.space, point, at_coordinate) for point in points]
        calls.losses, calls.unasked = np.full(len(points), np.inf), deque(range(len(points)))


def _answer_from_stored(calls: _Calls) -> None:
    for row in list(calls.unasked) if calls.stored else []:
        if losses := calls.stored.get(calls.key(calls.points[row])):
            calls.losses[row] = losses.popleft()
            calls.unasked.remove(row)


def _worth_waiting(calls: _Calls) -> bool:
    """Whether the points that the function waits for are all with other threads, which can finish them."""
    threads = [assigned.thread for assigned in calls.assigned.values()]
    return bool(threads) and all(thread is not current_thread() and thread.is_alive() for thread in threads)
