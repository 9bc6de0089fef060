"""An exported model's scores on a labelled set."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fer_bench.analysis.predictions import PooledScores, interval_values, score_values
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, some
from fer_bench.core.progress import Track
from fer_bench.core.threads import as_a_job
from fer_bench.faces.finding import FramedFace
from fer_bench.faces.geometry import DOUBTFUL, NO_FACE
from fer_bench.faces.loading import Faces
from fer_bench.metrics.calibration import expected_calibration_error
from fer_bench.metrics.scores import Estimate, estimates
from fer_bench.models.cast import Acquaintance
from fer_bench.models.description import Expectation, MetricExpectation
from fer_bench.models.model import Answer, Model, in_batches
from fer_bench.people.lookalikes import lookalike_groups


@dataclass(frozen=True)
class Evaluation:
    images: int
    # By the names in `metrics.scores.METRICS`.
    scores: dict[str, Estimate]
    # None for a model whose scores are not probabilities.
    calibration_error: float | None
    # By true class, how often each class was predicted.
    confusion: dict[str, dict[str, int]]
    # The images of classes that the model does not know, which are not scored.
    left_out: dict[str, int]
    # These are scored whole, as a sweep would.
    without_face: int
    # Training images, altered or not; and other photos of the people in them.
    copies: int
    photos_of_known_people: int
    # The scores without both kinds. Empty if no image is left.
    unseen: dict[str, Estimate]
    # Models of formats 1 and 2 know only identical images again.
    knows_people: bool

    @property
    def seen_in_training(self) -> int:
        return self.copies + self.photos_of_known_people

    @property
    def leaks(self) -> bool:
        return self.seen_in_training > 0

    def values(self) -> dict[str, Any]:
        """What `evaluate` prints for programs."""
        overlap = ("seen_in_training", "copies", "photos_of_known_people")
        return {
            "images": self.images,
            "leaks": self.leaks,
            **score_values(self.unseen, "_unseen"),
            **score_values(self.scores),
            **{name: getattr(self, name) for name in ("calibration_error", *overlap, "without_face", "left_out")},
            "confusion": self.confusion,
        }


def expectation_of(scores: PooledScores, metric: str, protocol: str, leaks: bool) -> Expectation:
    """What a model's file says of the sweep's scores."""
    known = {"protocol": protocol, "leaks": leaks} | interval_values("accuracy", scores.of("accuracy"))
    if metric == "accuracy":
        return Expectation.model_validate(known)
    return MetricExpectation.model_validate(known | {"metric": metric} | interval_values("score", scores.of(metric)))


def evaluate(model: Model, faces: Faces, track: Track) -> Evaluation:
    """Each image counts once, by the face in its box, or else its most prominent."""
    classes, is_known = model.description.classes, np.isin(faces.labels, model.description.classes)
    if not is_known.any():
        theirs = some(np.unique(faces.labels).tolist(), 8)
        raise InputError(
            f"the model knows {some(classes, 8)}, and the set has none of them: it has {theirs}. "
            "Rename its classes or, if they are numbers, give their meaning, as in --set codes=fer2013."
        )
    positions = np.flatnonzero(is_known)
    answers, placements = list[Answer](), list[str]()
    for batch in in_batches(_main_faces(model, faces, positions, track)):
        placements += [face.placement for _, face in batch]
        answers += model.answers([face for _, face in batch])

    labels, named = faces.labels[positions], np.array([answer.label for answer in answers])
    truth, predicted = np.unique([labels, named], return_inverse=True)[1].reshape(2, -1)
    groups = (faces.groups if faces.subjects is not None else lookalike_groups(faces, positions))[positions]
    met = Acquaintance(model.description, model.casts).familiar(faces, positions)
    unseen = ~(met.is_copy | met.is_known_person)
    calibration_error = None
    if model.description.temperature is not None:
        confidence = np.array([answer.scores[answer.label] for answer in answers])
        calibration_error = expected_calibration_error(confidence, truth == predicted)
    on_unseen = estimates(truth[unseen], predicted[unseen], groups[unseen], int(unseen.sum())) if unseen.any() else {}
    return Evaluation(
        images=len(positions),
        scores=estimates(truth, predicted, groups, len(positions)),
        calibration_error=calibration_error,
        confusion={
            label: {other: int((named[labels == label] == other).sum()) for other in classes}
            for label in np.unique(labels).tolist()
        },
        left_out=dict(Counter(faces.labels[~is_known].tolist())),
        without_face=placements.count(NO_FACE) + placements.count(DOUBTFUL),
        copies=int(met.is_copy.sum()),
        photos_of_known_people=int(met.is_known_person.sum()),
        unseen=on_unseen,
        knows_people=bool(model.casts),
    )


def _main_faces(model: Model, faces: Faces, positions: Array, track: Track) -> Iterator[tuple[int, FramedFace]]:
    for position in track(positions.tolist(), "Predicting"):
        with as_a_job():
            found = model.finder.main_face(faces.photos[position])
        yield position, found
