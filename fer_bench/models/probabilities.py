"""From any classifier's scores to probabilities that mean what they say, by temperature scaling (Guo et al., 2017)."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from fer_bench.core.arrays import Array
from fer_bench.search.chain import class_scores

_LEAST_PROBABILITY = 1e-6


def evidence(classifier: Any, rows: Array, predicted: Array, classes: Array) -> Array:
    """(rows, classes) scores on a log scale, in which the predicted class is first. `classes` are those trained on."""
    chosen = predicted[:, None] == classes
    if hasattr(classifier, "margins"):
        values = classifier.margins(rows)
    elif (scores := class_scores(classifier, rows, len(classes))) is None:
        values = chosen.astype(np.float64)
    else:
        values = np.log(scores.values.clip(_LEAST_PROBABILITY)) if scores.kind == "probability" else scores.values
    # Votes can name a class that another leads by a hair, and the label must be the likeliest.
    return np.where(chosen, values.max(axis=1, keepdims=True) + 1e-9, values)


def fit_temperature(folds: list[tuple[Array, Array]]) -> float:
    """Each fold has held-out evidence, and the column of each row's true class."""
    images = sum(len(truth) for _, truth in folds)
    # One imagined mistake keeps a set that was all right from giving certainty (Platt, 1999).
    doubt = 1 / (images + 2)
    unit = float(np.mean([np.ptp(values, axis=1).mean() for values, _ in folds])) or 1.0

    def loss(log_temperature: float) -> float:
        total = 0.0
        for values, truth in folds:
            logs = log_softmax(values / (unit * np.exp(log_temperature)), axis=1)
            total -= (1 - doubt) * logs[np.arange(len(truth)), truth].sum() + doubt * logs.mean(axis=1).sum()
        return total

    return float(unit * np.exp(minimize_scalar(loss, bounds=(-9, 5), method="bounded").x))
