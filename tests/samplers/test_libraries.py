"""The algorithms of NiaPy and mealpy spend their budgets, and end their schedules as they do."""

import inspect
import pkgutil

import numpy as np
import pytest
from support.schedules import BUDGET, searched

from fer_bench.core.errors import InputError
from fer_bench.samplers import FunctionSampler
from fer_bench.samplers.optimisers import watchdog as _watchdog

niapy = pytest.importorskip("niapy")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")

NIAPY = {
    name: found
    for module in (niapy.algorithms.basic, niapy.algorithms.modified, niapy.algorithms.other)
    for name, found in vars(module).items()
    if inspect.isclass(found)
}
HAWKS = NIAPY["HarrisHawksOptimization"]
MEALPY = """swarm_based.SSA:OriginalSSA swarm_based.ABC:OriginalABC human_based.TLO:OriginalTLO
swarm_based.HHO:OriginalHHO physics_based.SA:OriginalSA swarm_based.GWO:OriginalGWO swarm_based.WOA:OriginalWOA
swarm_based.PSO:AIW_PSO evolutionary_based.GA:BaseGA evolutionary_based.SHADE:L_SHADE physics_based.EFO:OriginalEFO
swarm_based.SSpiderO:OriginalSSpiderO bio_based.SMA:OriginalSMA math_based.SCA:OriginalSCA"""


def from_mealpy(path):
    pytest.importorskip("mealpy")
    return pkgutil.resolve_name(f"mealpy.{path}")


def watched(algorithm):
    """A subclass, and the (number, total) of each iteration of its latest run."""
    seen = []

    class Watched(algorithm):
        def __init__(self, **options):
            seen.clear()
            super().__init__(**options)

        def run_iteration(self, task, *state, **more):
            seen.append((task.iters + 1, task.max_iters))
            return super().run_iteration(task, *state, **more)

    class WatchedInMealpy(Watched):
        def evolve(self, epoch):
            seen.append((epoch, self.epoch))
            return super().evolve(epoch)

    return Watched if issubclass(algorithm, niapy.algorithms.Algorithm) else WatchedInMealpy, seen


def assert_whole_schedule(algorithm, **options):
    subclass, seen = watched(algorithm)
    history = searched(subclass, options)
    numbers, (total,) = [number for number, _ in seen], {total for _, total in seen}
    assert len(history.scores) == BUDGET
    assert numbers == sorted(numbers)
    assert numbers[-1] == total
    # It does not get there early, and stand still.
    assert numbers.count(total) <= max(2, len(numbers) / 3)
    assert searched(subclass, options).params == history.params


@pytest.mark.slow
@pytest.mark.parametrize("name", NIAPY)
def test_every_niapy_algorithm(name):
    options = {}
    if "SuccessHistory" in name:
        with pytest.raises(InputError, match=r"on its first population.*Lower population_size"):
            searched(NIAPY[name])
        options = {"population_size": 20}
    assert_whole_schedule(NIAPY[name], **options)


@pytest.mark.slow
@pytest.mark.parametrize("path", MEALPY.split())
def test_mealpy_algorithms(path):
    assert_whole_schedule(from_mealpy(path), pop_size=10)


def test_a_steady_algorithm_searches_as_it_does_alone_with_the_iterations_that_fit():
    alone = []

    class Recorded(niapy.problems.Problem):
        def _evaluate(self, x):
            alone.append(x.tolist())
            return 1 + np.square(x - 1).sum().round(1)

    moths = NIAPY["MothFlameOptimizer"]
    moths(population_size=10, seed=0).run(niapy.task.Task(Recorded(2, -5, 5), max_iters=BUDGET // 10 - 1))
    assert np.transpose(list(searched(moths, {"population_size": 10}).params.values())).tolist() == alone


def test_a_run_that_spends_faster_than_its_rehearsal_still_ends_its_schedule():
    class Restless(niapy.algorithms.Algorithm):
        def run_iteration(self, task, *state, **more):
            # The rehearsal's losses are below 1, and this search's are not.
            for _ in range(9 if task.x_f >= 1 else 2):
                task.eval(self.uniform(task.lower, task.upper))
            return *state, more

    assert_whole_schedule(Restless, population_size=5)


@pytest.mark.slow
@pytest.mark.parametrize("library", ["niapy", "mealpy"])
def test_a_schedule_follows_a_budget_in_seconds(library):
    subclass, seen = watched(HAWKS if library == "niapy" else from_mealpy("swarm_based.SSA:OriginalSSA"))
    history = searched(subclass, {"population_size" if library == "niapy" else "pop_size": 10}, seconds=600)
    shares = [number / total for number, total in seen]
    assert len(history.scores) >= 600
    assert shares[-1] == 1
    np.testing.assert_allclose(shares, np.linspace(0, 1, len(shares)), atol=0.15)


def test_a_time_that_ends_in_the_first_population_fails_the_search():
    with pytest.raises(InputError, match=r"first population takes the whole time\. Lower population_size"):
        searched(HAWKS, {"population_size": 100}, seconds=80)


class Passing(HAWKS):
    def __init__(self, greed=1, **options):
        super().__init__(**options)


class Swallowing(HAWKS):
    def __init__(self, greed=1, **options):
        super().__init__(population_size=10)


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        (HAWKS, {"pop_size": 10}, "unknown option 'pop_size'. Did you mean 'population_size'"),
        (Passing, {"levi": 1}, "Choose from: greed, population_size, levy"),
        (Swallowing, {"levy": 1}, r"unknown option 'levy'. Choose from: greed\.$"),
        (NIAPY["SimulatedAnnealing"], {"population_size": 10}, "unknown option 'population_size'"),
        (HAWKS, {"max_iters": 500}, "leave max_iters out"),
        (HAWKS, {"population_size": "ten"}, "failed in a rehearsal.*TypeError"),
        ("swarm_based.GWO:OriginalGWO", {"population_size": 10}, r"Choose from: pop_size\.$"),
        ("swarm_based.GWO:OriginalGWO", {"pop_size": 10, "epoch": 500}, "epoch is 500, but 11 iterations fit"),
        ("swarm_based.GWO:OriginalGWO", {"pop_size": 10, "epoch": 3}, "epoch is 3, but 11 iterations fit"),
        ("evolutionary_based.GA:OriginalGA", {"pop_size": 10}, "scores no more points after the first"),
    ],
)
def test_what_cannot_run_as_written_is_refused_at_once(algorithm, options, message):
    algorithm = from_mealpy(algorithm) if isinstance(algorithm, str) else algorithm
    with pytest.raises(InputError, match=message):
        FunctionSampler(algorithm, options, budget=BUDGET)


def test_an_algorithm_that_loops_without_proposing_is_ended(monkeypatch):
    class Looping(HAWKS):
        def run_iteration(self, *state, **more):
            while True:
                self.random()

    monkeypatch.setattr(_watchdog, "MOST_SECONDS_A_POINT", 0.1)
    with pytest.raises(InputError, match="without proposing a point"):
        searched(Looping)


def test_a_class_is_refused_without_a_budget():
    with pytest.raises(InputError, match="needs a budget"):
        FunctionSampler(HAWKS)


def test_options_that_are_passed_on_or_read_from_kwargs_count():
    assert searched(Passing, {"greed": 2, "levy": 0.5}).params != searched(Passing, {"greed": 2}).params
    genetic, options = from_mealpy("evolutionary_based.GA:BaseGA"), {"pop_size": 10}
    assert searched(genetic, options | {"selection": "random"}).params != searched(genetic, options).params


def test_a_subclass_that_drops_its_seed_or_fixes_its_epochs_is_put_right():
    class Fixed(from_mealpy("swarm_based.GWO:OriginalGWO")):
        def __init__(self, **options):
            super().__init__(500, 10, **options)

    assert_whole_schedule(Fixed)
    assert_whole_schedule(Swallowing)
    for algorithm in (Fixed, Swallowing):
        assert searched(algorithm).params != searched(algorithm, seed=1).params
