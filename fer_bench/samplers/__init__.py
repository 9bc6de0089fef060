"""Optuna samplers, for any single-objective study.

Each also has `batch_size(study, number)`: how many trials can be asked for before any is told.
"""

from fer_bench.samplers.auto import AutoSampler
from fer_bench.samplers.genetic import GeneticSampler
from fer_bench.samplers.grid import GridSampler
from fer_bench.samplers.sparrow import SparrowSampler

__all__ = ["AutoSampler", "GeneticSampler", "GridSampler", "SparrowSampler"]
