"""Optuna samplers, for any single-objective study.

Each also has `batch_size(study, number)`: how many trials can be asked for before any is told.
"""

from fer_bench.samplers.auto import AutoSampler
from fer_bench.samplers.cma import CMASampler
from fer_bench.samplers.differential import DifferentialEvolutionSampler
from fer_bench.samplers.function import FunctionSampler
from fer_bench.samplers.genetic import GeneticSampler
from fer_bench.samplers.grid import GridSampler
from fer_bench.samplers.population import PopulationSampler
from fer_bench.samplers.sparrow import SparrowSampler
from fer_bench.samplers.swarms import GreyWolfSampler, ParticleSwarmSampler, WhaleSampler

__all__ = [
    "AutoSampler",
    "CMASampler",
    "DifferentialEvolutionSampler",
    "FunctionSampler",
    "GeneticSampler",
    "GreyWolfSampler",
    "GridSampler",
    "ParticleSwarmSampler",
    "PopulationSampler",
    "SparrowSampler",
    "WhaleSampler",
]
