import numpy as np
import optuna
import pytest
from support.studies import searched, sphere

from fer_bench import samplers
from fer_bench.core.errors import InputError

BUDGET = 400
# With the share of random search's error that each must stay under. SSA and WOA drift to the centre.
METHODS = {
    "ssa": (lambda seed: samplers.SparrowSampler(budget=BUDGET, seed=seed), 1),
    "woa": (lambda seed: samplers.WhaleSampler(budget=BUDGET, seed=seed), 1),
    "ga": (lambda seed: samplers.GeneticSampler(seed=seed), 0.1),
    "pso": (lambda seed: samplers.ParticleSwarmSampler(budget=BUDGET, seed=seed), 0.1),
    "gwo": (lambda seed: samplers.GreyWolfSampler(budget=BUDGET, seed=seed), 0.1),
    "de": (lambda seed: samplers.DifferentialEvolutionSampler(seed=seed), 0.1),
    "cmaes": (lambda seed: samplers.CMASampler(seed=seed), 0.001),
}


@pytest.mark.slow
@pytest.mark.parametrize(("make", "share"), METHODS.values(), ids=METHODS)
def test_beats_random_search_on_shifted_spheres(make, share):
    found = []
    for seed in range(5):
        generator = np.random.default_rng(seed)
        optimum = generator.uniform(-4, 4, 4)
        random = np.square(generator.uniform(-5, 5, (BUDGET, 4)) - optimum).sum(axis=1).min()
        found.append([random, searched(make(seed), lambda trial, at=optimum: sphere(trial, at), BUDGET).best_value])
    random, ours = np.median(found, axis=0)
    assert ours < share * random


class Recorder(samplers.PopulationSampler):
    def start(self, positions, losses):
        self.told = list(zip(positions[:, 0], losses, strict=True))

    def ask(self, generator):
        return generator.random((self.population, 1))

    def tell(self, positions, losses):
        self.told += zip(positions[:, 0], losses, strict=True)


def test_a_slow_trial_is_told_once_with_its_own_position():
    def objective(trial):
        return trial.suggest_float("x", 0, 1)

    study = searched(Recorder(4, seed=0), objective, 5)
    study.enqueue_trial({"x": 0.0001})
    slow = study.ask()
    value = objective(slow)
    study.optimize(objective, 10)
    study.tell(slow, value)
    study.optimize(objective, 10)
    finished = [(position, loss) for position, loss in study.sampler.told if loss < np.inf]
    assert finished.count((0.0001, 0.0001)) == 1
    assert all(position == loss for position, loss in finished)


@pytest.mark.parametrize("asked", [np.zeros(3), np.zeros((2, 4)), np.zeros((0, 3)), np.full((2, 3), np.nan), None])
def test_a_bad_batch_is_named(asked):
    class Broken(Recorder):
        def ask(self, generator):
            return asked

    with pytest.raises(InputError, match=r"Broken\.ask must return rows of 3 numbers"):
        optuna.create_study(sampler=Broken(4)).optimize(sphere, 5)
