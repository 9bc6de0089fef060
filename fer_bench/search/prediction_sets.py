"""From a learner's predictions to the sets that a result stores."""

from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.evaluator import Evaluator
from fer_bench.learners.predicted import ClassScores, Predicted, checked_classes
from fer_bench.results.predictions import PackedArray, PredictionSet


class HeldOut(NamedTuple):
    """What one fit made of faces that it was not trained on."""

    faces: Array
    classes: Array
    # With a column for every class of the set, which is NaN for a class that was not trained on.
    scores: ClassScores | None
    # Shaped as the scores, where those are votes.
    margins: Array | None = None

    @classmethod
    def of(cls, predicted: Predicted, train: Array, test: Array, y: Array) -> Self:
        known = np.unique(y[train])
        classes = checked_classes(predicted.classes, known, len(test))
        if (scores := predicted.usable_scores(len(known))) is None:
            return cls(test, classes, None)

        def widened(values: Array) -> Array:
            table = np.full((len(test), int(y.max()) + 1), np.nan)
            table[:, known] = values.round(6)
            return table

        margins = predicted.margins()
        is_usable = margins is not None and np.shape(margins) == scores.values.shape and np.isfinite(margins).all()
        table = ClassScores(widened(scores.values), scores.kind)
        return cls(test, classes, table, widened(np.asarray(margins)) if is_usable else None)


def out_of_fold(evaluator: Evaluator, folds: int, candidate: Candidate, y: Array) -> list[HeldOut] | None:
    """On the evaluator's first `folds` splits. None if the candidate fails on one, which it may not on the whole."""
    try:
        return [
            HeldOut.of(_by_margins(evaluator.predict(split, candidate)), train.faces, test.faces, y)
            for split, (train, test) in enumerate(evaluator.splits[:folds])
        ]
    except MemoryError:
        raise
    except Exception:
        return None


def _by_margins(predicted: Predicted) -> Predicted:
    """Only ensembles read tuning scores, and they have no use for votes, which would cost as much again."""
    if (margins := predicted.margins()) is None:
        return Predicted(predicted.classes, predicted.scores)
    return Predicted(predicted.classes, lambda: ClassScores(np.asarray(margins), "decision"))


def prediction_set(parts: list[HeldOut], precision: type[np.floating]) -> PredictionSet:
    """The parts end to end. It has scores if they all have."""
    faces, classes = np.concatenate([each.faces for each in parts]), np.concatenate([each.classes for each in parts])
    if len(scores := [each.scores for each in parts if each.scores]) < len(parts):
        return PredictionSet.of(faces, classes)
    found = PredictionSet.of(
        faces, classes, np.vstack([each.values for each in scores], dtype=precision), scores[0].kind
    )
    if len(margins := [each.margins for each in parts if each.margins is not None]) < len(parts):
        return found
    return found.model_copy(update={"margins": PackedArray.of(np.vstack(margins, dtype=np.float32))})
