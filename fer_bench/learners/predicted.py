"""What a fitted learner makes of some samples."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from fer_bench.core.arrays import Array


class ClassScores(NamedTuple):
    # (samples, classes seen in training), higher for the likelier class.
    values: Array
    kind: Literal["probability", "decision"]


class Predicted(NamedTuple):
    """Scores can cost as much again as the classes, so they are computed for whoever asks."""

    # A class number for each sample.
    classes: Array
    scores: Callable[[], ClassScores | None] = lambda: None
    # Shaped as the scores, where those are votes, which do not show how sure a win is.
    margins: Callable[[], Array | None] = lambda: None

    def usable_scores(self, classes: int) -> ClassScores | None:
        """None unless each of the `classes` that were trained on has a finite score."""
        found = self.scores()
        return found if found and found.values.shape[1:] == (classes,) and np.isfinite(found.values).all() else None


def checked_classes(predicted: Any, classes: Array, count: int) -> Array:
    """A classifier may be the user's, and a number that is no class must not become a result."""
    predicted = np.asarray(predicted)
    if predicted.shape != (count,):
        raise ValueError(f"predict must give one class for each of {count} images, and gave shape {predicted.shape}")
    if not (is_class := np.isin(predicted, classes)).all():
        raise ValueError(f"predict gave {predicted[is_class.argmin()]}, which is not one of the classes given to fit")
    return predicted.astype(classes.dtype)
