import pickle
from itertools import product

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.distributions import FloatDistribution, IntDistribution

from fer_bench.samplers import AutoSampler, GeneticSampler, GridSampler, SparrowSampler

optuna.logging.set_verbosity(optuna.logging.ERROR)

SEARCHERS = {
    "ssa": lambda seed: SparrowSampler(8, seed=seed),
    "ssa_recentred": lambda seed: SparrowSampler(8, recentre=True, seed=seed),
    "ga": lambda seed: GeneticSampler(8, seed=seed),
    "auto": lambda seed: AutoSampler(path="C", budget=100, seed=seed),
}
every_searcher = pytest.mark.parametrize("make", SEARCHERS.values(), ids=SEARCHERS)


def mixed(trial):
    C, size = trial.suggest_float("C", 1e-3, 1e3, log=True), trial.suggest_int("size", 10, 150, step=10)
    return (np.log10(C) - 1) ** 2 + (size / 40 - 1) ** 2 + (trial.suggest_categorical("kind", ["a", "b", None]) != "b")


def searched(sampler, objective=mixed, trials=60, **options):
    study = optuna.create_study(sampler=sampler, **options)
    study.optimize(objective, trials, catch=ArithmeticError)
    return study


def points(study):
    return [trial.params for trial in study.trials]


@every_searcher
def test_tunes_log_floats_integers_and_categories_together(make):
    studies = [searched(make(seed), trials=150) for seed in range(5)]
    assert np.median([study.best_value for study in studies]) < 0.1
    assert all(1e-3 <= each["C"] <= 1e3 and each["size"] in range(10, 151, 10) for each in points(studies[0]))


@every_searcher
def test_the_seed_alone_decides(make):
    assert points(searched(make(1))) == points(searched(make(1))) != points(searched(make(2)))


@every_searcher
def test_maximising_mirrors_minimising(make):
    assert points(searched(make(0), lambda trial: -mixed(trial), direction="maximize")) == points(searched(make(0)))


@every_searcher
def test_goes_on_after_being_pickled(make):
    study = pickle.loads(pickle.dumps(searched(make(0), trials=27)))
    study.optimize(mixed, 33)
    assert points(study) == points(searched(make(0)))


@pytest.mark.parametrize("name", ["ssa", "ssa_recentred", "ga"])
def test_a_new_sampler_resumes_a_stored_study(name):
    study = searched(SEARCHERS[name](0), trials=27)
    study.sampler = SEARCHERS[name](0)
    study.optimize(mixed, 33)
    assert points(study) == points(searched(SEARCHERS[name](0)))


@every_searcher
def test_asking_in_batches_gives_the_same_trials(make):
    study = optuna.create_study(sampler=make(0))
    while (asked := len(study.trials)) < 60:
        trials = [study.ask() for _ in range(study.sampler.batch_size(study, asked))]
        for trial, value in [(trial, mixed(trial)) for trial in trials]:
            study.tell(trial, value)
    assert points(study)[:60] == points(searched(make(0)))


@pytest.mark.filterwarnings("error")
@every_searcher
def test_failures_steer_away(make):
    def partly(trial):
        value = mixed(trial)
        return value / (trial.params["size"] < 90) if trial.params["size"] < 90 else 1 / 0

    assert searched(make(0), partly, 150).best_value < 1.2


def test_ssa_and_ga_beat_random_search_on_a_shifted_sphere():
    space = {f"x{axis}": FloatDistribution(-5, 5) for axis in range(10)}

    def best(sampler, optimum):
        study = optuna.create_study(sampler=sampler)
        for _ in range(1000):
            trial = study.ask(space)
            study.tell(trial, float(np.square(list(trial.params.values()) - optimum).sum()))
        return study.best_value

    found = []
    for seed in range(20):
        generator = np.random.default_rng(seed)
        optimum = generator.uniform(-4, 4, 10)
        random = np.square(generator.uniform(-5, 5, (1000, 10)) - optimum).sum(axis=1).min()
        found.append(
            [random, best(SparrowSampler(budget=1000, seed=seed), optimum), best(GeneticSampler(seed=seed), optimum)]
        )
    random, ssa, ga = np.median(found, axis=0)
    assert ssa < random
    assert ga < random


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.booleans())
def test_the_grid_visits_each_point_once_and_stops(sizes, is_given):
    space = {f"x{axis}": range(size) for axis, size in enumerate(sizes)}
    study = searched(
        GridSampler(space if is_given else None),
        lambda trial: sum(trial.suggest_int(name, 0, len(values) - 1) for name, values in space.items()),
        1000,
    )
    assert [tuple(each.values()) for each in points(study)] == list(product(*space.values()))


def test_a_thinned_grid_keeps_its_ends():
    sampler = GridSampler({"x": IntDistribution(0, 80)}, points=5)
    assert [each["x"] for each in points(searched(sampler, lambda trial: trial.suggest_int("x", 0, 80)))] == [
        0,
        20,
        40,
        60,
        80,
    ]


def test_auto_never_repeats_a_point_and_knows_when_it_is_done():
    space = {"gamma": IntDistribution(0, 5), "C": IntDistribution(0, 19)}
    study = optuna.create_study(sampler=AutoSampler(space, "C", seed=0))
    while size := study.sampler.batch_size(study, len(study.trials)):
        for trial in [study.ask(space) for _ in range(size)]:
            study.tell(trial, abs(trial.params["C"] - 7) + trial.params["gamma"])
    assert sorted(tuple(each.values()) for each in points(study)) == list(product(range(6), range(20)))
