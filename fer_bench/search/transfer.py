"""From a sampler's positions to masks, by a threshold or by the transfer functions of Mirjalili and Lewis (2013)."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import erf, expit

from fer_bench.core.arrays import Array
from fer_bench.core.masks import Transfer, mask_text
from fer_bench.samplers._axes import to_box

# From a coordinate, the chance that its unit is kept.
S_SHAPED: dict[str, Callable[[Array], Array]] = {
    "s1": lambda x: expit(2 * x),
    "s2": expit,
    "s3": lambda x: expit(x / 2),
    "s4": lambda x: expit(x / 3),
}
# From a step along a coordinate, the chance that its unit flips.
V_SHAPED: dict[str, Callable[[Array], Array]] = {
    "v1": lambda x: np.abs(erf(np.sqrt(np.pi) / 2 * x)),
    "v2": lambda x: np.abs(np.tanh(x)),
    "v3": lambda x: np.abs(x / np.sqrt(1 + x**2)),
    "v4": lambda x: np.abs(2 / np.pi * np.arctan(np.pi / 2 * x)),
}


class MaskMaker:
    """Of one search. Scores are told in the order in which their masks were made.

    The paper's V-shaped rule flips a particle's own bits by its velocity. Most optimisers show neither, so here it
    flips the best mask so far, by the step from the point that gave it.
    """

    def __init__(self, transfer: Transfer, seed: Sequence[int]) -> None:
        self._transfer, self._generator = transfer, np.random.default_rng(seed)
        self._untold = deque[tuple[Array, Array]]()
        self._best: tuple[Array, Array] | None = None
        self._best_score = -np.inf

    def mask_at(self, positions: Array) -> str:
        point = to_box(positions)
        if self._transfer in S_SHAPED:
            bits = self._drawn(S_SHAPED[self._transfer](point))
        elif self._transfer in V_SHAPED and self._best:
            best_point, best_bits = self._best
            bits = best_bits ^ self._drawn(V_SHAPED[self._transfer](point - best_point))
        else:
            bits = point > 0
        self._untold.append((point, bits))
        return mask_text(bits)

    def tell(self, score: float | None) -> None:
        made = self._untold.popleft()
        if score is not None and score > self._best_score:
            self._best, self._best_score = made, score

    def _drawn(self, chances: Array) -> Array:
        return self._generator.random(len(chances)) < chances
