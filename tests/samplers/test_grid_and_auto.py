"""The two samplers that never repeat a point."""

import time
from itertools import product

import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.distributions import IntDistribution
from optuna.trial import TrialState
from support.studies import points, searched

from fer_bench.samplers import AutoSampler, GridSampler

SPACE = {"gamma": IntDistribution(0, 5), "C": IntDistribution(0, 19)}
EVERY_POINT = list(product(range(6), range(20)))
given_or_learned = pytest.mark.parametrize("space", [SPACE, None], ids=["given", "learned"])


def objective(trial):
    return trial.suggest_int("gamma", 0, 5) + abs(trial.suggest_int("C", 0, 19) - 7)


def scored(study):
    return sorted((each.params["gamma"], each.params["C"]) for each in study.get_trials(states=[TrialState.COMPLETE]))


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
    study = searched(GridSampler({"x": IntDistribution(0, 80)}, points=5), lambda trial: trial.suggest_int("x", 0, 80))
    assert [each["x"] for each in points(study)] == [0, 20, 40, 60, 80]


@given_or_learned
@pytest.mark.parametrize("first", [{"gamma": 3, "C": 4}, {"C": 11}, {"gamma": 0, "C": 0}])
def test_the_grid_goes_around_enqueued_trials(space, first):
    study = optuna.create_study(sampler=GridSampler(space))
    study.enqueue_trial(first)
    study.optimize(objective, 30)
    study.enqueue_trial({"gamma": 5, "C": 19})
    study.optimize(objective, 1000)
    assert scored(study) == EVERY_POINT
    assert len(study.trials) == len(EVERY_POINT)


def test_a_trial_off_the_grid_takes_no_point():
    study = optuna.create_study(sampler=GridSampler({"gamma": [0, 2], "C": [1, 3]}))
    study.enqueue_trial({"gamma": 1, "C": 1})
    study.optimize(objective)
    assert scored(study) == [(0, 1), (0, 3), (1, 1), (2, 1), (2, 3)]


@given_or_learned
@pytest.mark.parametrize("jobs", [4, 16])
def test_the_grid_is_whole_with_threads(space, jobs):
    def slow(trial):
        trial.suggest_int("gamma", 0, 5)
        time.sleep(0.01 if trial.number % 7 == 0 else 0.001)
        return objective(trial)

    study = optuna.create_study(sampler=GridSampler(space))
    study.optimize(slow, 1000, n_jobs=jobs)
    assert scored(study) == EVERY_POINT


def test_the_grid_finishes_what_another_sampler_began():
    study = searched(AutoSampler(SPACE, "C", seed=0), objective, 30)
    study.sampler = GridSampler(SPACE)
    study.optimize(objective)
    assert scored(study) == EVERY_POINT


def test_auto_never_repeats_a_point_and_knows_when_it_is_done():
    study = optuna.create_study(sampler=AutoSampler(SPACE, "C", seed=0))
    while size := study.sampler.batch_size(study, len(study.trials)):
        for trial in [study.ask(SPACE) for _ in range(size)]:
            study.tell(trial, objective(trial))
    assert scored(study) == EVERY_POINT


def test_auto_does_not_repeat_a_running_trial():
    study = optuna.create_study(sampler=AutoSampler(SPACE, "C", seed=0))
    for _ in range(3):
        for trial in [study.ask(SPACE) for _ in range(30)]:
            study.tell(trial, objective(trial))
    assert len(set(scored(study))) == 90
