"""The sparrow search algorithm (Xue and Shen, 2020)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction, check_attributes
from fer_bench.samplers._population import Population, PopulationSampler

# The moves assume coordinates of about this size around the origin.
_HALF_WIDTH = 5.0


class SparrowSampler(PopulationSampler):
    """Sparrow search. Each iteration is three batches: producers, scroungers, scouts.

    `budget` is the number of trials planned, which sets how fast the producers contract. The published
    moves drift to the middle of the ranges; with `recentre` they drift to the best bird instead.
    """

    def __init__(
        self,
        population: Annotated[int, Field(ge=3, le=100_000)] = 20,
        producers: Fraction = 0.2,
        scouts: Fraction = 0.1,
        safety: Fraction = 0.8,
        recentre: bool = False,
        budget: Count = 200,
        seed: int | None = None,
    ) -> None:
        super().__init__(population, seed)
        self.producers = producers
        self.scouts = scouts
        self.safety = safety
        self.recentre = recentre
        self.budget = budget
        check_attributes(self)

    def _accepts(self, old_losses: Array, new_losses: Array) -> Array:
        return new_losses < old_losses

    def _propose(self, population: Population, batch: int, generator: np.random.Generator) -> tuple[Array, Array]:
        if batch % 3 == 0:
            population.sort()
        birds = (2 * population.positions - 1) * _HALF_WIDTH
        origin = birds[population.losses.argmin()] if self.recentre else 0.0
        move = (self._produce, self._scrounge, self._scout)[batch % 3]
        members, moved = move(birds - origin, population.losses, generator)
        return members, ((moved + origin) / _HALF_WIDTH + 1) / 2

    def _count(self, share: float) -> int:
        return min(max(1, round(share * self.population)), self.population - 1)

    def _produce(self, birds: Array, losses: Array, generator: np.random.Generator) -> tuple[Array, Array]:
        members = np.arange(self._count(self.producers))
        ranks = members[:, None] + 1
        if generator.random() < self.safety:
            iterations = max(1, (self.budget - self.population) / (self.population + self._count(self.scouts)))
            return members, birds[members] * np.exp(-ranks / ((1 - generator.random(ranks.shape)) * iterations))
        return members, birds[members] + generator.standard_normal(ranks.shape)

    def _scrounge(self, birds: Array, losses: Array, generator: np.random.Generator) -> tuple[Array, Array]:
        members = np.arange(self._count(self.producers), self.population)
        ranks, own = members[:, None] + 1, birds[members]
        best, worst = birds[losses.argmin()], birds[-1]
        flown = generator.standard_normal(ranks.shape) * np.exp((worst - own) / ranks**2)
        followed = best + (generator.choice([-1, 1], own.shape) * np.abs(own - best)).mean(axis=1, keepdims=True)
        return members, np.where(ranks > self.population / 2, flown, followed)

    def _scout(self, birds: Array, losses: Array, generator: np.random.Generator) -> tuple[Array, Array]:
        members = generator.choice(self.population, self._count(self.scouts), replace=False)
        own, best, worst = birds[members], birds[losses.argmin()], birds[losses.argmax()]
        joined = best + generator.standard_normal(own.shape) * np.abs(own - best)
        lead = losses.min() - losses.max() - 1e-12
        escaped = own + generator.uniform(-1, 1, (len(members), 1)) * np.abs(own - worst) / lead
        return members, np.where(losses[members, None] > losses.min(), joined, escaped)
