"""From a learner's predictions to the sets that a result stores."""

from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.evaluator import Evaluator
from fer_bench.learners.predicted import ClassScores, Predicted, checked_classes
from fer_bench.results.predictions import PredictionSet


class HeldOut(NamedTuple):
    """What one fit made of faces that it was not trained on."""

    faces: Array
    classes: Array
    # With a column for every class of the set, which is NaN for a class that was not trained on.
    scores: ClassScores | None

    @classmethod
    def of(cls, predicted: Predicted, train: Array, test: Array, y: Array) -> Self:
        known = np.unique(y[train])
        classes = checked_classes(predicted.classes, known, len(test))
        if (scores := predicted.usable_scores(len(known))) is None:
            return cls(test, classes, None)
        table = np.full((len(test), int(y.max()) + 1), np.nan)
        table[:, known] = scores.values.round(6)
        return cls(test, classes, ClassScores(table, scores.kind))


def out_of_fold(evaluator: Evaluator, folds: int, candidate: Candidate, y: Array) -> list[HeldOut] | None:
    """On the evaluator's first `folds` splits. None if the candidate fails on one, which it may not on the whole."""
    try:
        return [
            HeldOut.of(evaluator.predict(split, candidate), train.faces, test.faces, y)
            for split, (train, test) in enumerate(evaluator.splits[:folds])
        ]
    except MemoryError:
        raise
    except Exception:
        return None


def prediction_set(parts: list[HeldOut], precision: type[np.floating]) -> PredictionSet:
    """The parts end to end. It has scores if they all have."""
    faces, classes = np.concatenate([each.faces for each in parts]), np.concatenate([each.classes for each in parts])
    if len(scores := [each.scores for each in parts if each.scores]) < len(parts):
        return PredictionSet.of(faces, classes)
    return PredictionSet.of(
        faces, classes, np.vstack([each.values for each in scores], dtype=precision), scores[0].kind
    )
