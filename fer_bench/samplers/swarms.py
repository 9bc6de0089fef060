"""Particle swarm, grey wolf and whale optimisation."""

import math
from dataclasses import dataclass

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Count, NonNegative, Positive
from fer_bench.samplers.population import PopulationSampler, PopulationSize


class _Swarm(PopulationSampler):
    """Every member moves in every iteration, by rules that change as the budget is spent."""

    budget: int

    def start(self, positions: Array, losses: Array) -> None:
        super().start(positions, losses)
        self._iteration = 0
        self._leaders, self._leader_losses = positions[:0], losses[:0]
        self._rank(positions, losses)

    def tell(self, positions: Array, losses: Array) -> None:
        self.positions, self.losses = positions, losses
        self._iteration += 1
        self._rank(positions, losses)

    def _rank(self, positions: Array, losses: Array) -> None:
        """Keep the three best positions so far."""
        positions, losses = np.r_[self._leaders, positions], np.r_[self._leader_losses, losses]
        best = np.argsort(losses, kind="stable")[:3]
        self._leaders, self._leader_losses = positions[best], losses[best]

    def _share_left(self) -> float:
        """1 in the first iteration, falling evenly towards 0. Past the budget it stays at its last value."""
        iterations = max(1, math.ceil(self.budget / self.population) - 1)
        return 1 - min(self._iteration, iterations - 1) / iterations


@dataclass(eq=False)
class ParticleSwarmSampler(_Swarm):
    """Particle swarm optimisation (Kennedy and Eberhart, 1995), with falling inertia (Shi and Eberhart, 1998).

    Parameters
    ----------
    population : the number of particles.
    inertia, final_inertia : the share of its velocity that a particle keeps, at first and at the end.
    cognitive, social : the pulls towards the particle's own best position and towards the swarm's.
    max_speed : the longest move along a parameter, as a share of its range.
    budget : the number of trials planned.

    Examples
    --------
    >>> study = optuna.create_study(sampler=ParticleSwarmSampler(budget=200, seed=0))
    """

    population: PopulationSize = 20
    inertia: NonNegative = 0.9
    final_inertia: NonNegative = 0.4
    cognitive: NonNegative = 2.0
    social: NonNegative = 2.0
    max_speed: Positive = 0.2
    budget: Count = 200
    seed: int | None = None

    def start(self, positions: Array, losses: Array) -> None:
        super().start(positions, losses)
        self._velocities = np.zeros_like(positions)
        self._own_best, self._own_losses = positions.copy(), losses.copy()

    def ask(self, generator: np.random.Generator) -> Array:
        inertia = self.final_inertia + (self.inertia - self.final_inertia) * self._share_left()
        own_pull, social_pull = generator.random((2, *self.positions.shape))
        self._velocities = (
            inertia * self._velocities
            + self.cognitive * own_pull * (self._own_best - self.positions)
            + self.social * social_pull * (self._leaders[0] - self.positions)
        ).clip(-self.max_speed, self.max_speed)
        return self.positions + self._velocities

    def tell(self, positions: Array, losses: Array) -> None:
        super().tell(positions, losses)
        better = losses < self._own_losses
        self._own_best[better], self._own_losses[better] = positions[better], losses[better]


@dataclass(eq=False)
class GreyWolfSampler(_Swarm):
    """The grey wolf optimiser (Mirjalili, Mirjalili and Lewis, 2014).

    Each wolf goes to the mean of three points, drawn around the three best positions so far.

    Parameters
    ----------
    population : the number of wolves.
    budget : the number of trials planned, over which the pack closes in.

    Examples
    --------
    >>> study = optuna.create_study(sampler=GreyWolfSampler(budget=200, seed=0))
    """

    population: PopulationSize = 20
    budget: Count = 200
    seed: int | None = None

    def ask(self, generator: np.random.Generator) -> Array:
        wolves, leaders = self._box.coordinates(self.positions), self._box.coordinates(self._leaders)[:, None]
        reach, weight = _reach_and_weight(self._share_left(), (3, *wolves.shape), generator)
        return self._box.positions(_encircle(leaders, wolves, reach, weight).mean(axis=0))


@dataclass(eq=False)
class WhaleSampler(_Swarm):
    """The whale optimisation algorithm (Mirjalili and Lewis, 2016).

    Half of the whales spiral around the best position. The rest encircle it or, early on, a random whale.

    Parameters
    ----------
    population : the number of whales.
    spiral : the paper's b, the tightness of the spiral.
    budget : the number of trials planned, over which the whales close in.

    Examples
    --------
    >>> study = optuna.create_study(sampler=WhaleSampler(budget=200, seed=0))
    """

    population: PopulationSize = 20
    spiral: Positive = 1.0
    budget: Count = 200
    seed: int | None = None

    def ask(self, generator: np.random.Generator) -> Array:
        whales, best = self._box.coordinates(self.positions), self._box.coordinates(self._leaders[0])
        each = (self.population, 1)
        reach, weight = _reach_and_weight(self._share_left(), each, generator)
        strangers = whales[generator.integers(self.population, size=self.population)]
        encircled = _encircle(np.where(np.abs(reach) < 1, best, strangers), whales, reach, weight)
        turn = generator.uniform(-1, 1, each)
        spiralled = best + np.abs(best - whales) * np.exp(self.spiral * turn) * np.cos(2 * np.pi * turn)
        return self._box.positions(np.where(generator.random(each) < 0.5, encircled, spiralled))


def _reach_and_weight(share_left: float, shape: tuple[int, ...], generator: np.random.Generator) -> tuple[Array, Array]:
    """The papers' A and C. Their a is twice `share_left`."""
    return 2 * share_left * generator.uniform(-1, 1, shape), generator.uniform(0, 2, shape)


def _encircle(prey: Array, hunters: Array, reach: Array, weight: Array) -> Array:
    return prey - reach * np.abs(weight * prey - hunters)
