"""The built-in samplers."""

from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from fer_bench import samplers
from fer_bench.catalog.entry import CatalogEntry
from fer_bench.core.parameters import Count
from fer_bench.core.traits import SamplerTraits

# A search sets these itself.
SAMPLER_CONTEXT = ("seed", "budget", "search_space", "path")


@SamplerTraits(role="baseline")
def _random(seed: int | None = None) -> BaseSampler:
    """Optuna's random search."""
    return RandomSampler(seed)


@SamplerTraits(proposal_seconds=5e-3)
def _tpe(n_startup_trials: Count = 10, seed: int | None = None) -> BaseSampler:
    """Optuna's tree-structured Parzen estimator."""
    return TPESampler(n_startup_trials=n_startup_trials, seed=seed)


@SamplerTraits(searches=False)
def _untuned() -> None:
    """No search: every tuned parameter keeps its default."""


SAMPLERS = {
    "auto": CatalogEntry(samplers.AutoSampler, traits={"pruner": "folds"}),
    "ssa": CatalogEntry(samplers.SparrowSampler, about="Sparrow search, as published.", traits={"role": "subject"}),
    "ssa_recentred": CatalogEntry(
        samplers.SparrowSampler, {"recentre": True}, about="Sparrow search with its origin at the best bird."
    ),
    "ga": CatalogEntry(samplers.GeneticSampler),
    "pso": CatalogEntry(samplers.ParticleSwarmSampler, about="Particle swarm optimisation."),
    "gwo": CatalogEntry(samplers.GreyWolfSampler, about="The grey wolf optimiser."),
    "woa": CatalogEntry(samplers.WhaleSampler, about="The whale optimisation algorithm."),
    "de": CatalogEntry(samplers.DifferentialEvolutionSampler, about="Differential evolution."),
    "cmaes": CatalogEntry(samplers.CMASampler, about="The covariance matrix adaptation evolution strategy."),
    "grid": CatalogEntry(samplers.GridSampler, about="Every point once, whatever the budget."),
    "random": CatalogEntry(_random),
    "tpe": CatalogEntry(_tpe),
    "default": CatalogEntry(_untuned),
}
