"""Schedules end with the budget, numbers keep their digits, and stray values are not scored."""

import math

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.samplers import RandomSampler
from support.schedules import BUDGET, SPACE, search_by, searched

from fer_bench import samplers
from fer_bench.config.components import ComponentReader
from fer_bench.config.samplers import read_samplers
from fer_bench.core.errors import InputError
from fer_bench.core.ranges import Range
from fer_bench.search.assembly import function_sampler
from fer_bench.search.loop import MAX_PROPOSALS


@pytest.mark.parametrize("swarm", [samplers.ParticleSwarmSampler, samplers.GreyWolfSampler, samplers.WhaleSampler])
@pytest.mark.parametrize(("budget", "seconds"), [(BUDGET, None), (None, 80), (None, 600)])
def test_a_built_in_schedule_ends_with_the_budget(swarm, budget, seconds):
    left = []

    class Watched(swarm):
        def ask(self, generator):
            left.append(self._share_left())
            # New points, so that each iteration takes the same time.
            return generator.random(super().ask(generator).shape)

    list(search_by(Watched(10, budget=budget or 200, seed=0)).run(budget or MAX_PROPOSALS, seconds))
    np.testing.assert_allclose(left, np.linspace(1, 0, len(left), endpoint=False))


def planning(runs):
    def scatter(objective, lower, upper, budget, seed):
        generator = np.random.default_rng([seed, budget])
        for spent in range(0, budget, 10):
            runs[budget] = spent + 10
            objective(generator.uniform(lower, upper, (10, len(lower))))

    return scatter


@pytest.mark.parametrize("seconds", [100, 3000])
def test_a_function_gets_the_budget_that_fits_the_time(seconds):
    history = searched(planning(runs := {}), seconds=seconds)
    assert 0.85 * seconds <= len(history.scores) <= seconds
    assert all(spent >= budget for budget, spent in list(runs.items())[1:])


def test_a_timed_search_resumes_on_the_clock_of_its_journal():
    whole, resumed = (search_by(function_sampler(planning({}), {}, SPACE, None, 0)) for _ in range(2))
    journal = list(whole.run(MAX_PROPOSALS, 300))
    assert len(list(resumed.run(MAX_PROPOSALS, 300, journal[:9]))) == len(journal) - 9
    assert resumed.history.params == whole.history.params


def test_only_the_jobs_of_samplers_that_run_otherwise_have_a_revision(tmp_path):
    def revised(is_timed):
        found = read_samplers(["auto", "ga", "pso", "optuna.samplers:TPESampler"], ComponentReader(tmp_path), is_timed)
        return [name for name, sampler in found.items() if "revision" in sampler.source]

    assert (revised(False), revised(True)) == (["TPESampler"], ["pso", "TPESampler"])


def test_code_that_wants_its_bounds_as_lists_gets_them():
    def wolves(objective, lower, upper, dim):
        if not isinstance(lower, list):
            lower, upper = [lower] * dim, [upper] * dim
        objective(np.column_stack([lower[j] + np.random.rand(10) * (upper[j] - lower[j]) for j in range(dim)]))

    np.random.seed(0)
    assert list(searched(wolves).params.values()) == (-5 + np.random.rand(2, 10) * 10).tolist()


def test_code_that_takes_its_bounds_for_numbers_is_told_what_they_are():
    with pytest.raises(InputError, match=r"ambiguous.*lower and upper, are arrays"):
        searched(lambda objective, lower, upper: objective([max(lower, 0), 0]))


@pytest.mark.parametrize("half_width", [5, 100])
def test_an_optimiser_sees_its_own_numbers_back(half_width):
    seen, scale = [], half_width / 5

    def shrink(objective, lower, upper):
        point = np.random.uniform(lower, upper)
        while True:
            seen.append((point := point / 3, objective(point)))

    space = {f"x{axis}": FloatDistribution(-half_width, half_width) for axis in range(30)}
    study = optuna.create_study(sampler=samplers.FunctionSampler(shrink, None, space, 50, seed=0))
    study.optimize(lambda trial: np.square([trial.suggest_float(x, -half_width, half_width) for x in space]).sum())
    assert 0 < study.best_value < 1e-39
    for trial, (point, loss) in zip(study.trials[:-1], seen, strict=True):
        assert list(trial.params.values()) == (point * scale).tolist()
        assert trial.value == loss == np.square(point * scale).sum()


class Proposing(RandomSampler):
    def __init__(self, value):
        super().__init__(0)
        self.value = value


class Independent(Proposing):
    def sample_independent(self, study, trial, name, distribution):
        return self.value


class Relative(Proposing):
    def infer_relative_search_space(self, study, trial):
        return study.trials[0].distributions

    def sample_relative(self, study, trial, search_space):
        return dict.fromkeys(search_space, self.value)


class Enqueuing(Proposing):
    def after_trial(self, study, trial, state, values):
        study.enqueue_trial({"x": self.value})


STEPS, SPAN, CHOICES = {"log2": [-8, 8], "step": 1}, {"log": [0.1, 10]}, [1, 2, 3]


@pytest.mark.parametrize("route", [Independent, Relative, Enqueuing])
@pytest.mark.parametrize(
    ("values", "stray"),
    [
        (STEPS, 40),
        (STEPS, -1),
        (STEPS, 2.5),
        (STEPS, "3"),
        (SPAN, 10.1),
        (SPAN, math.nan),
        (CHOICES, 3),
        (CHOICES, None),
    ],
)
def test_a_value_outside_its_distribution_ends_the_search(route, values, stray):
    with pytest.raises(InputError, match=f"{route.__name__} proposed {stray!r} for x, which is outside"):
        list(search_by(route(stray), {"x": Range.parse(values)}).run(21))


@pytest.mark.parametrize("route", [Independent, Relative, Enqueuing])
@pytest.mark.parametrize(
    ("values", "end", "scored"), [(STEPS, np.int64(16), 256), (SPAN, math.exp(math.log(10)), 10), (CHOICES, 2.0, 3)]
)
@pytest.mark.filterwarnings("ignore:Fixed parameter")
def test_the_end_of_a_distribution_is_inside_it(route, values, end, scored):
    search = search_by(route(end), {"x": Range.parse(values)})
    list(search.run(21))
    assert search.history.params["x"][-1] == pytest.approx(scored)
