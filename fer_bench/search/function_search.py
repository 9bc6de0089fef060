"""One run of a sampler on a test function, in that function's own coordinates."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from optuna.samplers import BaseSampler, RandomSampler

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.ranges import Range
from fer_bench.core.scores import CandidateScore
from fer_bench.core.traits import SamplerTraits
from fer_bench.functions.problem import Problem
from fer_bench.jobs import Component
from fer_bench.learners.candidates import Space
from fer_bench.results.function_runs import Course, marks
from fer_bench.samplers import FunctionSampler, PopulationSampler
from fer_bench.samplers.optimisers.calling import Optimiser, is_optimiser
from fer_bench.samplers.optimisers.function_run import BudgetSpent, FunctionRun, Objective
from fer_bench.samplers.population import first_points
from fer_bench.search.assembly import build_sampler
from fer_bench.search.studies import distributions, is_asked_directly, study_for

# F2 overflows in several hundred dimensions, and the statistics need a number.
_LARGEST_ERROR = 1e300
_RANDOM_BATCH = 500


class _Evaluations:
    """The objective of one run: it counts, and keeps every value."""

    def __init__(self, problem: Problem, budget: int, seed: int) -> None:
        self.problem, self.left = problem, budget
        self.values: list[float] = []
        self.digest = hashlib.sha256()
        self._noise = np.random.default_rng([seed, 0, 2])

    def __call__(self, points: Array) -> Array:
        """Of (points, dimensions). In place of the budget's last values, it raises."""
        points = points[: self.left].clip(self.problem.lower, self.problem.upper)
        self.digest.update(points.tobytes())
        values = self.problem.values(points)
        if self.problem.is_noisy:
            values += self._noise.random(len(values))
        self.values += values.tolist()
        self.left -= len(values)
        if not self.left:
            raise BudgetSpent
        return values


class FunctionSearch:
    """Making one refuses what cannot run, and does what is no part of the run's time."""

    def __init__(self, sampler: Component, problem: Problem, budget: int, seed: int) -> None:
        self._problem, self._budget, self._seed = problem, budget, seed
        self.is_by_trial, self._keeps_digits = False, True
        self._search: Callable[[_Evaluations], object]
        entry, bounds = catalog.lookup("sampler", sampler.name), (problem.lower, problem.upper)
        if entry.import_path and is_optimiser(entry.make, sampler.options):
            optimiser = Optimiser(entry.make, sampler.options, len(problem.lower), budget, seed, None, bounds)
            self._search = partial(_by_function, optimiser)
            return
        space = {f"x{at}": Range.parse({"float": ends}) for at, ends in enumerate(np.transpose(bounds).tolist())}
        built = build_sampler(sampler, space, None, budget, seed)
        assert built is not None
        if type(built) is RandomSampler:
            self._search = partial(_at_random, seed)
        elif isinstance(built, PopulationSampler) and is_asked_directly(built):
            self._search = partial(built.minimise, lower=problem.lower, upper=problem.upper)
            self._keeps_digits = built.keeps_digits
        else:
            self._search = partial(_by_trial, built, space)
            self.is_by_trial, self._keeps_digits = True, False

    def run(self) -> Course:
        spent, started = _Evaluations(self._problem, self._budget, self._seed), time.process_time()
        with suppress(BudgetSpent):
            self._search(spent)
        if not len(values := np.array(spent.values)):
            raise InputError("it proposed no point.")
        best = np.minimum.accumulate(values)[marks(self._budget).clip(max=len(values)) - 1]
        return Course(
            errors=(best - self._problem.minimum).clip(0, _LARGEST_ERROR).tolist(),
            evaluations=len(values),
            cpu_seconds=time.process_time() - started,
            digest=spent.digest.hexdigest()[:24],
            keeps_digits=self._keeps_digits,
        )


def _at_random(seed: int, spent: _Evaluations) -> None:
    generator, lower, upper = first_points(seed), spent.problem.lower, spent.problem.upper
    while True:
        spent(generator.uniform(lower, upper, (_RANDOM_BATCH, len(lower))))


def _by_function(optimiser: Optimiser, spent: _Evaluations) -> None:
    """A `FunctionRun` can end an optimiser that catches everything. Pausing one is slow, so only the end does."""
    shape = spent.problem.lower.shape

    def optimise(pause: Objective) -> None:
        def objective(x: Any) -> Any:
            points = np.array(x, float, ndmin=2)
            if spent.left and len(points) and points.shape[1:] == shape:
                with suppress(BudgetSpent):
                    return spent(points) if np.ndim(x) == 2 else spent(points)[0]
            # This ends the run, or says what is wrong with the shape.
            return pause(x)

        optimiser(objective)
        if spent.values:
            pause(np.zeros(shape))

    run = FunctionRun(optimiser.name, optimise, shape[0])
    run.resume(None)
    run.stop()


def _by_trial(sampler: BaseSampler, space: Space, spent: _Evaluations) -> None:
    study, batch_size = study_for(sampler, distributions(space)), SamplerTraits.of(sampler).batch_size
    try:
        while size := batch_size(study.as_samplers_see_it, len(spent.values)) if batch_size else 1:
            asked = [study.ask() for _ in range(min(size, spent.left))]
            for value in spent(np.array([[point[name] for name in space] for point in asked])).tolist():
                # A study maximises. Unlike 1 - value, a change of sign loses no digit.
                study.tell(CandidateScore("complete", -value) if value < np.inf else CandidateScore("failed"))
    finally:
        if isinstance(sampler, FunctionSampler):
            sampler.close()
