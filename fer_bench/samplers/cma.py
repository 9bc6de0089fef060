"""The covariance matrix adaptation evolution strategy, from the cmaes library."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from cmaes import CMA
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.parameters import Fraction
from fer_bench.samplers.population import PopulationSampler

# A point outside the ranges is drawn again, and at last clipped. With many parameters hardly any draw falls inside,
# and each costs their number cubed.
_REDRAWS, _MOST_PARAMETERS_REDRAWN = 100, 200


@dataclass(eq=False)
class CMASampler(PopulationSampler):
    """CMA-ES, the covariance matrix adaptation evolution strategy (Hansen and Ostermeier, 2001).

    It begins at the best of one random generation, and again at a random point whenever it has converged.

    Parameters
    ----------
    population : the number of points in a generation.
    spread : the first standard deviation, as a share of each range.

    Examples
    --------
    >>> study = optuna.create_study(sampler=CMASampler(seed=0))
    """

    population: Annotated[int, Field(ge=4, le=100_000)] = 10
    spread: Fraction = 0.3
    seed: int | None = None

    def start(self, positions: Array, losses: Array) -> None:
        self._strategy = self._centred_on(self._box.clipped(positions[losses.argmin()]))

    def ask(self, generator: np.random.Generator) -> Array:
        # The library subtracts losses, which are infinite for failed trials.
        with np.errstate(invalid="ignore"):
            if self._strategy.should_stop():
                self._strategy = self._centred_on(self._box.lowest + generator.random(self._strategy.dim))
        self._strategy.reseed_rng(int(generator.integers(2**32)))
        return np.array([self._strategy.ask() for _ in range(self.population)])

    def tell(self, positions: Array, losses: Array) -> None:
        # An enqueued point far outside a narrow distribution overflows the step size, which leads to a restart.
        with np.errstate(over="ignore"):
            self._strategy.tell(list(zip(positions, losses, strict=True)))

    def _centred_on(self, mean: Array) -> CMA:
        bounds = np.add.outer(np.broadcast_to(self._box.lowest, len(mean)), [0.0, 1.0])
        redraws = _REDRAWS if len(mean) <= _MOST_PARAMETERS_REDRAWN else 0
        return CMA(mean, self.spread, bounds, n_max_resampling=redraws, population_size=self.population)
