"""Optimisers written as plain functions, however they behave."""

import contextlib
import gc
import random
import sys
import threading

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from scipy.optimize import differential_evolution
from support.studies import points, searched, shrinking, sphere

from fer_bench.core.errors import InputError
from fer_bench.samplers import FunctionSampler

SPACE = {f"x{axis}": FloatDistribution(-5, 5) for axis in range(3)}


def run(function, budget=30, seed=0, **options):
    return searched(FunctionSampler(function, options, SPACE, budget, seed=seed), sphere, 1000)


def one_by_one(objective, lower, upper):
    best, least = np.zeros(len(lower)), np.inf
    while True:
        point = np.clip(best + np.random.randn(len(lower)) * random.random(), lower, upper)
        if (loss := objective(point)) < least:
            best, least = point, loss


@pytest.mark.parametrize("function", [one_by_one, shrinking])
def test_it_searches_as_it_does_alone_until_the_budget_is_spent(function):
    alone = []

    def objective(x):
        alone.extend(np.atleast_2d(x))
        if len(alone) >= 30:
            raise StopIteration
        return np.square(x - [2, -3, 1]).sum(axis=-1)

    np.random.seed(7)
    random.seed(7)
    with pytest.raises(StopIteration):
        function(objective, np.full(3, -5.0), np.full(3, 5.0))
    np.testing.assert_allclose([list(each.values()) for each in points(run(function, seed=7))], alone[:30], atol=1e-8)


def test_its_global_generators_are_apart_from_the_callers():
    drawn = []

    def drawing(trial):
        drawn.append((np.random.randn(), random.random()))
        return sphere(trial)

    np.random.seed(1)
    random.seed(1)
    study = searched(FunctionSampler(one_by_one, None, SPACE, 30, seed=0), drawing)
    numpy, python = np.random.RandomState(1), random.Random(1)
    assert drawn == [(numpy.randn(), python.random()) for _ in range(30)]
    assert points(study) == points(run(one_by_one))


@pytest.mark.parametrize("function", [one_by_one, shrinking])
def test_threads_make_the_same_search(function):
    study = optuna.create_study(sampler=FunctionSampler(function, None, SPACE, 40, seed=0))
    study.optimize(sphere, 40, n_jobs=8)
    assert sorted(map(str, points(study))) == sorted(map(str, points(run(function, 40))))


def test_it_gets_its_seed_budget_options_and_an_error_rate():
    seen = []

    def function(objective, lower, upper, size, budget, seed):
        seen.extend([size, budget, seed, objective([9, np.inf, np.nan]), objective(np.empty((0, 3))).shape])

    sampler = FunctionSampler(function, {"size": 4}, SPACE, 30, offset=1, seed=5)
    (point,) = points(searched(sampler, lambda trial: 0.75 + 0 * sphere(trial), direction="maximize"))
    assert seen == [4, 30, 5, 0.25, (0,)]
    assert point["x0"] == point["x1"] == 5 > abs(point["x2"])


def test_a_return_ends_the_search():
    study = run(lambda objective, lower, upper: [objective(lower), objective(upper)])
    assert [each["x0"] for each in points(study)] == [-5, 5]
    assert study.sampler.batch_size(study, 2) == 0


@pytest.mark.parametrize("caught", [Exception, BaseException])
def test_catching_everything_does_not_outlast_the_budget(caught):
    def stubborn(objective, lower, upper):
        while True:
            with contextlib.suppress(caught), contextlib.suppress(caught):
                objective(np.random.uniform(lower, upper))

    assert len(run(stubborn).trials) == 30


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda objective, lower, upper: [objective(lower), {}["x"]], r"failed: KeyError.*test_functions.py, line \d+"),
        (lambda objective, lower, upper: [objective(lower), sys.exit()], r"called sys.exit\(\)"),
        (lambda objective, lower, upper: objective(lower[:2]), r"takes 3 numbers.*shape \(2,\).*test_functions.py"),
        (lambda objective, lower, upper: None, "returned without calling its objective"),
        (lambda objective, bounds: None, r"cannot be called as f\(objective, lower, upper"),
        (lambda objective, lower, upper, size: None, "missing a required argument: 'size'"),
    ],
)
def test_a_fault_is_named(function, message):
    with pytest.raises(InputError, match=message):
        run(function)


@pytest.mark.parametrize("end", ["close", "drop"])
def test_an_unfinished_run_ends_when_it_is_closed_or_dropped(end):
    before = set(threading.enumerate())
    study = searched(FunctionSampler(one_by_one), sphere, 5)
    (thread,) = set(threading.enumerate()) - before
    if end == "close":
        study.sampler.close()
    else:
        del study
        gc.collect()
    thread.join(10)
    assert not thread.is_alive()


def test_a_run_that_another_thread_drops_leaves_this_search_alone():
    unwinding, computing = threading.Event(), threading.Event()

    def lingering(objective, lower, upper):
        try:
            one_by_one(objective, lower, upper)
        finally:
            unwinding.set()
            computing.wait(0.3)
            np.random.randn()

    def overlapping(objective, lower, upper):
        computing.set()
        collector.join()
        one_by_one(objective, lower, upper)

    held = [searched(FunctionSampler(lingering), sphere, 5)]
    collector = threading.Thread(target=lambda: (held.clear(), gc.collect()))
    collector.start()
    assert unwinding.wait(30)
    assert points(run(overlapping)) == points(run(one_by_one))


def test_a_run_that_is_dropped_while_another_computes_ends_and_leaves_it_alone():
    before = set(threading.enumerate())
    held = [searched(FunctionSampler(one_by_one), sphere, 5)]
    (thread,) = set(threading.enumerate()) - before

    def collecting(objective, lower, upper):
        held.clear()
        gc.collect()
        one_by_one(objective, lower, upper)

    assert points(run(collecting)) == points(run(one_by_one))
    thread.join(10)
    assert not thread.is_alive()


def test_scipy_runs_unchanged():
    def evolve(objective, lower, upper, seed):
        differential_evolution(objective, np.c_[lower, upper], popsize=4, rng=seed)

    assert run(evolve, 300).best_value < 0.01


def test_niapy_searches_as_it_does_alone():
    algorithm = pytest.importorskip("niapy.algorithms.basic").GreyWolfOptimizer
    from niapy.problems import Problem
    from niapy.task import Task

    class Sphere(Problem):
        def _evaluate(self, x):
            return np.square(x - [2, -3, 1]).sum()

    _, alone = algorithm(population_size=10, seed=3).run(Task(Sphere(3, -5, 5), max_evals=100))
    study = run(algorithm, 100, seed=3, population_size=10)
    assert (len(study.trials), study.best_value) == (100, pytest.approx(alone))
    with pytest.raises(InputError, match="GreyWolfOptimizer failed"):
        run(algorithm, population_size="ten")


def test_mealpy_spends_the_budget_and_repeats_itself():
    algorithm = pytest.importorskip("mealpy").GWO.OriginalGWO
    study = run(algorithm, 200, pop_size=10)
    assert len(study.trials) == 200
    assert study.best_value < 0.1
    assert points(study) == points(run(algorithm, 200, pop_size=10))
