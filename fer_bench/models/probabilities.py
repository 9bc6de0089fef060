"""From any classifier's scores to probabilities that mean what they say, by temperature scaling (Guo et al., 2017)."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from fer_bench.core.arrays import Array
from fer_bench.learners.predicted import Predicted

_LEAST_PROBABILITY = 1e-6


def evidence(predicted: Predicted, classes: Array) -> Array:
    """(samples, classes) scores on a log scale, with the predicted class on top. `classes` are those trained on."""
    chosen = np.asarray(predicted.classes)[:, None] == classes
    if (margins := predicted.margins()) is not None:
        values = margins
    elif (scores := predicted.usable_scores(len(classes))) is None:
        values = chosen.astype(np.float64)
    else:
        values = np.log(scores.values.clip(_LEAST_PROBABILITY)) if scores.kind == "probability" else scores.values
    # Votes can name a class that another leads by a hair, and the label must be the likeliest.
    return np.where(chosen, values.max(axis=1, keepdims=True) + 1e-9, values)


def held_out_temperature(folds: Iterable[tuple[Predicted, Array, Array]]) -> float:
    """Each fold has predictions of held-out faces, the labels that were trained on, and the truth."""
    known = []
    for predicted, labels, truth in folds:
        classes, is_known = np.unique(labels), np.isin(truth, labels)
        if is_known.any():
            known.append((evidence(predicted, classes)[is_known], np.searchsorted(classes, truth[is_known])))
    return fit_temperature(known)


def fit_temperature(folds: list[tuple[Array, Array]]) -> float:
    """Each fold has held-out evidence, and the column of each sample's true class."""
    images = sum(len(truth) for _, truth in folds)
    # One imagined mistake keeps a set that was all right from giving certainty (Platt, 1999).
    doubt = 1 / (images + 2)
    unit = float(np.mean([np.ptp(values, axis=1).mean() for values, _ in folds])) or 1.0

    def brier_score(log_temperature: float) -> float:
        """Unlike the likelihood, it lets no few confident mistakes flatten all the other probabilities."""
        total = 0.0
        for values, truth in folds:
            target = (1 - doubt) * np.eye(values.shape[1])[truth] + doubt / values.shape[1]
            total += np.square(softmax(values / (unit * np.exp(log_temperature)), axis=1) - target).sum()
        return total

    # The score is flat far from its least, so a coarse look comes first.
    start = min(np.arange(-9.0, 5.0), key=brier_score)
    return float(unit * np.exp(minimize_scalar(brier_score, bounds=(start - 1, start + 1), method="bounded").x))
