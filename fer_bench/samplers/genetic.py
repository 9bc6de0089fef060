"""A genetic algorithm: real-coded for numbers, and binary for a mask."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Fraction
from fer_bench.samplers.population import PopulationSampler, PopulationSize

Probability = Annotated[float, Field(ge=0, le=1)]


@dataclass(eq=False)
class GeneticSampler(PopulationSampler):
    """A genetic algorithm: rank selection by stochastic universal sampling, crossover, mutation.

    Parameters
    ----------
    population : the number of members.
    generation_gap : the share of each generation, its worst, that children replace.
    crossover : the chance that a pair of parents is crossed.
    mutation : the chance per parameter. By default one parameter of a child mutates, or half if there are under three.
        A mask's units count apart, and mutate by flipping.

    Examples
    --------
    >>> study = optuna.create_study(sampler=GeneticSampler(population=40, seed=0))
    """

    keeps_to_steps = True

    population: PopulationSize = 20
    generation_gap: Fraction = 0.9
    crossover: Probability = 0.7
    mutation: Probability | None = None
    seed: int | None = None

    def ask(self, generator: np.random.Generator) -> Array:
        order = np.argsort(self.losses, kind="stable")
        self.positions, self.losses = self.positions[order], self.losses[order]
        count = min(max(2, round(self.generation_gap * self.population)), self.population - 1)
        parents = self.positions[self._select(count, generator)]
        return self._mutate(self._cross(parents, generator), generator)

    def tell(self, positions: Array, losses: Array) -> None:
        self.positions[-len(losses) :], self.losses[-len(losses) :] = positions, losses

    def _select(self, count: int, generator: np.random.Generator) -> Array:
        """Ranks, shuffled. The best is expected twice as often as the median, and the worst never."""
        wheel = np.cumsum(np.linspace(2, 0, self.population))
        pointers = (generator.random() + np.arange(count)) * wheel[-1] / count
        return generator.permutation(np.searchsorted(wheel, pointers))

    def _cross(self, parents: Array, generator: np.random.Generator) -> Array:
        """Numbers land between the parents' or a little beyond; categories and units come from either parent."""
        pairs = np.arange(len(parents))
        mates = parents[np.minimum(pairs ^ 1, len(parents) - 1)]
        blend = generator.uniform(-0.25, 1.25, parents.shape)
        blend = np.where(self.categorical | self.in_mask, blend > 0.5, blend)
        crossed = (generator.random(len(parents)) < self.crossover)[pairs // 2, None]
        return parents + crossed * blend * (mates - parents)

    def _mutate(self, children: Array, generator: np.random.Generator) -> Array:
        units = np.count_nonzero(self.in_mask)
        alike = np.where(self.in_mask, units, children.shape[1] - units)
        chance = np.minimum(0.5, 1 / alike) if self.mutation is None else self.mutation
        nudged = children + generator.normal(0, 0.1, children.shape)
        mutants = np.where(self.categorical, generator.random(children.shape), nudged)
        mutants = np.where(self.in_mask, 1 - children, mutants)
        return np.where(generator.random(children.shape) < chance, mutants, children)
