"""What every sampler of ours does in any Optuna study."""

import multiprocessing
import pickle
import threading
import time
from collections import deque

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState
from support.studies import KINDS, SAMPLERS, SEARCHERS, mixed, points, searched, sphere, work_on

from fer_bench.samplers._trials import TrialLog

every_sampler = pytest.mark.parametrize("make", SAMPLERS.values(), ids=SAMPLERS)
every_searcher = pytest.mark.parametrize("make", SEARCHERS.values(), ids=SEARCHERS)
# A function is held until its whole generation has ended.
NEVER_WAITING = [name for name in SEARCHERS if name != "function"]
pytestmark = pytest.mark.filterwarnings("error")


def has_learned(study):
    """Of 200 random points of `sphere`, 7 are expected below 4."""
    return sum(trial.value < 4 for trial in study.get_trials(False, [TrialState.COMPLETE])) >= 20


@pytest.mark.slow
@every_searcher
def test_tunes_log_floats_integers_and_categories_together(make):
    studies = [searched(make(seed), trials=150) for seed in range(3)]
    assert np.median([study.best_value for study in studies]) < 0.1
    assert all(1e-3 <= each["C"] <= 1e3 and each["size"] in range(10, 151, 10) for each in points(studies[0]))


@every_searcher
def test_the_seed_alone_decides(make):
    assert points(searched(make(1))) == points(searched(make(1))) != points(searched(make(2)))


@every_sampler
def test_maximising_mirrors_minimising(make):
    assert points(searched(make(0), lambda trial: -mixed(trial), direction="maximize")) == points(searched(make(0)))


@every_sampler
def test_goes_on_after_being_pickled(make):
    study = pickle.loads(pickle.dumps(searched(make(0), trials=27)))
    study.optimize(mixed, 33)
    assert points(study) == points(searched(make(0)))


@every_sampler
def test_a_new_sampler_resumes_a_stored_study(make):
    study = searched(make(0), trials=27)
    study.sampler = make(0)
    study.optimize(mixed, 33)
    assert points(study) == points(searched(make(0)))


@every_sampler
def test_serves_a_second_study_of_the_same_name_as_it_did_the_first(make):
    sampler = make(0)
    assert points(searched(sampler, study_name="same")) == points(searched(sampler, study_name="same"))


@pytest.mark.slow
@every_sampler
def test_asking_in_batches_gives_the_same_trials(make):
    study = optuna.create_study(sampler=make(0))
    while (asked := len(study.trials)) < 60:
        trials = [study.ask() for _ in range(study.sampler.batch_size(study, asked))]
        for trial, value in [(trial, mixed(trial)) for trial in trials]:
            study.tell(trial, value)
    assert points(study)[:60] == points(searched(make(0)))


@every_sampler
def test_hyperband_changes_nothing_if_nothing_is_pruned(make):
    pruner = optuna.pruners.HyperbandPruner(max_resource=9)

    def reporting(trial):
        trial.report(0, 0)
        assert not trial.should_prune()
        return mixed(trial)

    assert points(searched(make(0), reporting, pruner=pruner)) == points(searched(make(0)))


@every_sampler
def test_a_pruned_trial_counts_by_its_estimate(make):
    def pruning(trial):
        if (value := mixed(trial)) < 2:
            return value
        trial.report(value, 0)
        raise optuna.TrialPruned

    assert points(searched(make(0), pruning)) == points(searched(make(0)))


@every_searcher
def test_failures_steer_away(make):
    def partly(trial):
        value = mixed(trial)
        return value if trial.params["size"] < 90 else 1 / 0

    assert searched(make(0), partly, 150).best_value < 1.2


@pytest.mark.slow
@every_searcher
def test_enqueued_trials_are_kept_and_the_search_goes_on(make):
    study = optuna.create_study(sampler=make(0))
    study.enqueue_trial({"x0": -4.0, "x1": -4.0, "x2": 4.0})
    study.optimize(sphere, 30)
    study.enqueue_trial({"x1": 4.5})
    study.optimize(sphere, 170)
    assert (points(study)[0]["x0"], points(study)[30]["x1"]) == (-4, 4.5)
    assert has_learned(study)


@every_searcher
def test_conditional_parameters_stay_in_range(make):
    def branching(trial):
        linear = trial.suggest_categorical("kernel", ["linear", "rbf"]) == "linear"
        return trial.suggest_float("x", 0, 1) + (1 if linear else trial.suggest_float("gamma", 2, 3) - 2)

    study = searched(make(0), branching)
    assert study.best_params["kernel"] == "rbf"
    assert all(2 <= each.get("gamma", 2) <= 3 for each in points(study))


@pytest.mark.slow
@pytest.mark.parametrize("name", NEVER_WAITING)
def test_learns_while_sixteen_trials_are_always_running_in_one_thread_or_in_sixteen(name):
    """Trials get their points in order, and the oldest ends when the sixteenth has one, so timing decides nothing."""
    study, running = optuna.create_study(sampler=SEARCHERS[name](0)), deque()
    for _ in range(200):
        trial = study.ask()
        running.append((trial, sphere(trial)))
        if len(running) == 16:
            study.tell(*running.popleft())
    assert has_learned(study)

    has_point = [threading.Event() for _ in range(200)]

    def in_turn(trial):
        assert all(each.wait(60) for each in has_point[: trial.number])
        value = sphere(trial)
        has_point[trial.number].set()
        assert all(each.wait(60) for each in has_point[trial.number : trial.number + 16])
        return value

    threaded = optuna.create_study(sampler=SEARCHERS[name](0))
    threaded.optimize(in_turn, 200, n_jobs=16)
    assert points(threaded) == points(study)


@pytest.mark.parametrize("name", NEVER_WAITING)
def test_hears_once_of_each_trial_however_threads_race(name, monkeypatch):
    heard, collect, alone = [], TrialLog.collect, threading.Lock()

    def listening(log, before):
        assert alone.acquire(blocking=False), "two threads are making the next batch"
        time.sleep(0.01)
        alone.release()
        heard.extend((finished := collect(log, before)).items())
        return finished

    monkeypatch.setattr(TrialLog, "collect", listening)
    study = optuna.create_study(sampler=SEARCHERS[name](0))
    study.optimize(lambda trial: (sphere(trial), time.sleep(0.001))[0], 64, n_jobs=16)
    # The next batch learns of those that were still running.
    study.optimize(sphere, study.sampler.batch_size(study, 64) + 1)
    expected = [(trial.number, trial.value) for trial in study.trials[:64]]
    assert sorted((number, trial.loss) for number, trial in heard if number < 64) == expected


def test_a_function_learns_with_sixteen_threads():
    study = optuna.create_study(sampler=SEARCHERS["function"](0))
    study.optimize(sphere, 200, n_jobs=16)
    assert has_learned(study)


@pytest.mark.slow
@every_searcher
def test_two_samplers_learn_on_one_stored_study(make):
    storage = optuna.storages.InMemoryStorage()
    studies = [
        optuna.create_study(storage=storage, study_name="shared", sampler=make(seed), load_if_exists=True)
        for seed in range(2)
    ]
    for _ in range(100):
        trials = [study.ask() for study in studies]
        for trial, value in [(trial, sphere(trial)) for trial in trials]:
            trial.study.tell(trial, value)
    assert has_learned(studies[0])


@pytest.mark.slow
@every_searcher
def test_a_trial_left_running_by_a_dead_process_holds_nothing_up(make):
    study = searched(make(0), sphere, 12)
    study.ask({f"x{axis}": FloatDistribution(-5, 5) for axis in range(3)})
    study.sampler = make(0)
    study.optimize(sphere, 190)
    assert has_learned(study)


@pytest.mark.slow
def test_several_processes_share_one_sqlite_study(tmp_path):
    storage = optuna.storages.RDBStorage(url := f"sqlite:///{tmp_path / 'studies.db'}")
    for name in KINDS:
        optuna.create_study(storage=storage, study_name=name)
    context = multiprocessing.get_context("spawn")
    together = context.Barrier(2)
    workers = [context.Process(target=work_on, args=(url, together, seed)) for seed in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0]
    for name in KINDS:
        trials = optuna.load_study(study_name=name, storage=storage).get_trials(states=[TrialState.COMPLETE])
        assert {trial.user_attrs["worker"] for trial in trials} == {0, 1}
        if name == "grid":
            assert sorted(trial.params["x0"] for trial in trials) == list(range(-5, 6))
        else:
            assert len(trials) == 16
    storage.engine.dispose()


@every_searcher
def test_several_objectives_are_refused(make):
    with pytest.raises(ValueError, match="single objective"):
        searched(make(0), lambda trial: (mixed(trial), 0), directions=["minimize"] * 2)
