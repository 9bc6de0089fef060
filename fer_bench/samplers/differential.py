"""Differential evolution."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Positive
from fer_bench.samplers.genetic import Probability
from fer_bench.samplers.population import PopulationSampler


@dataclass(eq=False)
class DifferentialEvolutionSampler(PopulationSampler):
    """Differential evolution, DE/rand/1/bin (Storn and Price, 1997).

    Each member is crossed with a + `weight` (b - c), for three other members, and replaced if that is no worse.

    Parameters
    ----------
    population : the number of members.
    weight : the paper's F.
    crossover : the paper's CR, the chance that a parameter comes from the mutant. One always does.

    Examples
    --------
    >>> study = optuna.create_study(sampler=DifferentialEvolutionSampler(seed=0))
    """

    population: Annotated[int, Field(ge=4, le=100_000)] = 20
    weight: Positive = 0.5
    crossover: Probability = 0.9
    seed: int | None = None

    def ask(self, generator: np.random.Generator) -> Array:
        members = np.arange(self.population)
        offsets = np.array([1 + generator.choice(self.population - 1, 3, replace=False) for _ in members])
        base, plus, minus = self.positions[(members + offsets.T) % self.population]
        crossed = generator.random(self.positions.shape) < self.crossover
        crossed[members, generator.integers(self.positions.shape[1], size=self.population)] = True
        return np.where(crossed, base + self.weight * (plus - minus), self.positions)

    def tell(self, positions: Array, losses: Array) -> None:
        kept = losses <= self.losses
        self.positions[kept], self.losses[kept] = positions[kept], losses[kept]
