"""The sparrow search algorithm (Xue and Shen, 2020)."""

from dataclasses import dataclass

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, Fraction
from fer_bench.samplers.population import PopulationSampler, PopulationSize


@dataclass(eq=False)
class SparrowSampler(PopulationSampler):
    """Sparrow search (Xue and Shen, 2020). Each iteration is three batches: producers, scroungers, scouts.

    Parameters
    ----------
    population : the number of birds.
    producers, scouts : their shares of the population.
    safety : the chance that the producers contract rather than jump.
    recentre : the published moves drift to the middle of the ranges; with this they drift to the best bird.
    budget : the number of trials planned, which sets how fast the producers contract.

    Examples
    --------
    >>> study = optuna.create_study(sampler=SparrowSampler(budget=200, seed=0))
    """

    keeps_to_steps = True

    population: PopulationSize = 20
    producers: Fraction = 0.2
    scouts: Fraction = 0.1
    safety: Fraction = 0.8
    recentre: bool = False
    budget: Count = 200
    seed: int | None = None

    def start(self, positions: Array, losses: Array) -> None:
        super().start(positions, losses)
        self._batches = 0

    def ask(self, generator: np.random.Generator) -> Array:
        if self._batches % 3 == 0:
            order = np.argsort(self.losses, kind="stable")
            self.positions, self.losses = self.positions[order], self.losses[order]
        birds = self._box.coordinates(self.positions)
        origin = birds[self.losses.argmin()] if self.recentre else 0.0
        move = (self._produce, self._scrounge, self._scout)[self._batches % 3]
        self._movers, moved = move(birds - origin, self.losses, generator)
        return self._box.positions(moved + origin)

    def tell(self, positions: Array, losses: Array) -> None:
        better = losses < self.losses[self._movers]
        self.positions[self._movers[better]], self.losses[self._movers[better]] = positions[better], losses[better]
        self._batches += 1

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
