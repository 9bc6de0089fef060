"""An ensemble's mean of its members' probabilities, with all that it learns taken from their tuning predictions."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from fer_bench.core.arrays import Array
from fer_bench.learners.predicted import ClassScores, Predicted
from fer_bench.models.probabilities import evidence, fit_temperature
from fer_bench.results.predictions import PredictionSet

# Each member starts with credit for this many faces, which pulls the weights toward equal ones. That costs little,
# since a poor member's calibrated probabilities are flat.
_PRIOR_FACES = 50
_ROUNDS = 100
_PARTS = 5


class Opinion(NamedTuple):
    """What one member made of some faces."""

    # In rising order, each once.
    faces: Array
    # (faces, classes), on a log scale.
    evidence: Array

    @classmethod
    def of(cls, stored: PredictionSet, classes: int) -> Self:
        """A member with no scores has a vote, which its calibration turns into how often it is right."""
        faces, first = np.unique(stored.faces.unpacked(), return_index=True)
        scores = None
        if packed := stored.margins or stored.scores:
            values, is_probability = packed.unpacked()[first], stored.score_kind == "probability" and not stored.margins
            # A class that it was not trained on is as unlikely as any.
            values = np.where(np.isnan(values), np.nanmin(values, axis=1, keepdims=True), values)
            scores = ClassScores(values, "probability" if is_probability else "decision")
        return cls(faces, evidence(Predicted(stored.classes.unpacked()[first], lambda: scores), np.arange(classes)))

    def on(self, faces: Array) -> Self:
        kept = np.isin(self.faces, faces)
        return type(self)(self.faces[kept], self.evidence[kept])

    def probabilities(self, temperature: float) -> Array:
        return softmax(self.evidence / temperature, axis=1)


class Blend(NamedTuple):
    """Both have an item for each member."""

    temperatures: list[float]
    weights: list[float]

    @classmethod
    def fitted(cls, tuning: Sequence[Opinion | None], y: Array) -> Self:
        """A member with no tuning predictions keeps its own probabilities, and makes the weights equal."""
        known = [each for each in tuning if each]
        temperatures = [fit_temperature([(each.evidence, y[each.faces])]) if each else 1.0 for each in tuning]
        faces = shared_faces(known) if len(known) == len(tuning) else np.empty(0, int)
        # (members, faces): the probability that each gave to the true class.
        likelihoods = np.empty((len(tuning), len(faces)))
        for row, each, temperature in zip(likelihoods, known, temperatures, strict=False):
            row[:] = each.on(faces).probabilities(temperature)[np.arange(len(faces)), y[faces]]
        return cls(temperatures, mixture_weights(likelihoods).tolist())

    def probabilities(self, opinions: Sequence[Opinion]) -> Array:
        """(faces, classes), from the members' opinions of the same faces."""
        members = [
            each.probabilities(temperature) for each, temperature in zip(opinions, self.temperatures, strict=True)
        ]
        return np.average(members, axis=0, weights=self.weights)


def shared_faces(opinions: Sequence[Opinion]) -> Array:
    return reduce(np.intersect1d, (each.faces for each in opinions))


def mixture_weights(likelihoods: Array) -> Array:
    """The likeliest weights under the prior, by expectation-maximisation, for (members, faces)."""
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(_ROUNDS):
        shares = weights[:, None] * likelihoods.clip(1e-12)
        credit = _PRIOR_FACES + (shares / shares.sum(axis=0)).sum(axis=1)
        weights = credit / credit.sum()
    return weights


def cross_fitted(tuning: Sequence[Opinion], y: Array, groups: Array) -> tuple[Array, Array] | None:
    """The faces that all members predicted, and their probabilities by blends that were fitted on other people.

    None if those faces are of fewer than two `groups`.
    """
    faces = shared_faces(tuning)
    people = np.unique(groups[faces])
    if len(people) < 2:
        return None
    probabilities = np.empty((len(faces), tuning[0].evidence.shape[1]))
    for part in range(min(_PARTS, len(people))):
        is_held_out = np.isin(groups, people[part::_PARTS])
        blend = Blend.fitted([each.on(np.flatnonzero(~is_held_out)) for each in tuning], y)
        probabilities[is_held_out[faces]] = blend.probabilities([each.on(faces[is_held_out[faces]]) for each in tuning])
    return faces, probabilities
