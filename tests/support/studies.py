"""Our samplers at small sizes, and toy objectives whose optima are off the centre."""

import numpy as np
import optuna

from fer_bench import samplers

optuna.logging.set_verbosity(optuna.logging.ERROR)


def shrinking(objective, lower, upper, population=8):
    """Draws ever closer to its best point, with NumPy's global generator."""
    best, least, spread = (lower + upper) / 2, np.inf, 4.0
    while True:
        points = np.clip(best + spread * np.random.randn(population, len(lower)), lower, upper)
        losses = objective(points)
        if losses.min() < least:
            best, least = points[losses.argmin()], losses.min()
        spread *= 0.85


class Climbers(samplers.PopulationSampler):
    def ask(self, generator):
        return self.positions[self.losses.argmin()] + generator.normal(0, 0.12, self.positions.shape)

    def tell(self, positions, losses):
        better = losses < self.losses
        self.positions[better], self.losses[better] = positions[better], losses[better]


SEARCHERS = {
    "ssa": lambda seed: samplers.SparrowSampler(8, seed=seed),
    "ssa_recentred": lambda seed: samplers.SparrowSampler(8, recentre=True, seed=seed),
    "ga": lambda seed: samplers.GeneticSampler(8, seed=seed),
    "pso": lambda seed: samplers.ParticleSwarmSampler(8, seed=seed),
    "gwo": lambda seed: samplers.GreyWolfSampler(8, seed=seed),
    "woa": lambda seed: samplers.WhaleSampler(8, seed=seed),
    "de": lambda seed: samplers.DifferentialEvolutionSampler(8, seed=seed),
    "cmaes": lambda seed: samplers.CMASampler(8, seed=seed),
    "auto": lambda seed: samplers.AutoSampler(path="C", budget=100, seed=seed),
    "subclass": lambda seed: Climbers(8, seed=seed),
    "function": lambda seed: samplers.FunctionSampler(shrinking, seed=seed),
}
SAMPLERS = SEARCHERS | {"grid": lambda seed: samplers.GridSampler(seed=seed)}
# One of each way of following a study, for the tests that are slow.
KINDS = {name: SAMPLERS[name] for name in ("ssa", "auto", "function", "grid")}


def mixed(trial):
    C, size = trial.suggest_float("C", 1e-3, 1e3, log=True), trial.suggest_int("size", 10, 150, step=10)
    return (np.log10(C) - 1) ** 2 + (size / 40 - 1) ** 2 + (trial.suggest_categorical("kind", ["a", "b", None]) != "b")


def sphere(trial, optimum=(2, -3, 1)):
    return sum((trial.suggest_float(f"x{axis}", -5, 5) - at) ** 2 for axis, at in enumerate(optimum))


def searched(sampler, objective=mixed, trials=60, **options):
    study = optuna.create_study(sampler=sampler, **options)
    study.optimize(objective, trials, catch=ArithmeticError)
    return study


def points(study):
    """Rounded, because pickling CMA-ES changes its last digits."""
    return [
        {name: round(value, 9) if isinstance(value, float) else value for name, value in trial.params.items()}
        for trial in study.get_trials(deepcopy=False)
    ]


def work_on(url, together, seed):
    """One process's share of each sampler's study."""

    def objective(trial):
        trial.set_user_attr("worker", seed)
        return sphere(trial, [2])

    storage = optuna.storages.RDBStorage(url)
    for name, make in KINDS.items():
        study = optuna.load_study(study_name=name, storage=storage, sampler=make(seed))
        for trials in (1, 7):
            together.wait(120)
            study.optimize(objective, trials)
