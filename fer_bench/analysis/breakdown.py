"""A row's predictions taken apart: by class, by person and by image."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from fer_bench.analysis.rows import Row
from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import confusion


class ClassResult(NamedTuple):
    """An image counts once for each seed and repeat that tested it. A share of no predictions is None."""

    label: str
    tested: int
    correct: int
    precision: float | None
    recall: float | None
    f1: float | None


class SubjectResult(NamedTuple):
    subject: str
    tested: int
    correct: int
    accuracy: float


class ImageResult(NamedTuple):
    seed: int
    fold: int
    # The file, relative to the set's folder, or the row of a table of pixels.
    image: str
    subject: str | None
    label: str
    predicted: str
    correct: bool
    copy_in_training: bool


class MisreadSample(NamedTuple):
    # In the order of their people and names. Each image is there once, with its first mistake.
    images: list[ImageResult]
    # How many were misread in all.
    total: int

    @property
    def words(self) -> str:
        if len(self.images) == self.total:
            return "These are all the misread images."
        across = "people" if self.images[0].subject else "classes"
        return f"These are {len(self.images)} of the {self.total:,} misread images, drawn evenly across {across}."


def confusion_counts(row: Row) -> Array:
    """(classes, classes), with the true class down the side."""
    predictions = row.predictions()
    return confusion(predictions.truth, predictions.predicted, len(predictions.classes))


def by_class(row: Row) -> list[ClassResult]:
    """Pooled over the folds first, because a fold of few people may lack a class."""
    counts = confusion_counts(row)
    columns = (counts.diagonal().tolist(), counts.sum(axis=1).tolist(), counts.sum(axis=0).tolist())
    return [
        ClassResult(
            label=label,
            tested=actual,
            correct=hits,
            precision=hits / claimed if claimed else None,
            recall=hits / actual if actual else None,
            f1=2 * hits / (actual + claimed) if actual else None,
        )
        for label, hits, actual, claimed in zip(row.classes, *columns, strict=True)
    ]


def by_subject(row: Row) -> list[SubjectResult]:
    """The least accurate first. Empty if the set has no subject ids."""
    if (subjects := _subjects(row)) is None:
        return []
    predictions = row.predictions()
    names, members = np.unique(subjects, return_inverse=True)
    hits, totals = np.bincount(members, predictions.truth == predictions.predicted), np.bincount(members)
    scores = [
        SubjectResult(str(name), int(total), int(right), float(right / total))
        for name, right, total in zip(names, hits, totals, strict=True)
    ]
    return sorted(scores, key=lambda each: each.accuracy)


def by_image(row: Row) -> Iterator[ImageResult]:
    """Every prediction, job by job."""
    subjects, classes = iter(_subjects(row) or []), row.classes
    for job in row.jobs:
        tested, copies = job.tested, set(job.tested.seen_in_training)
        for at, (truth, predicted) in enumerate(zip(tested.truth, job.predicted.tolist(), strict=True)):
            yield ImageResult(
                seed=job.seed,
                fold=job.fold,
                image=tested.names[at],
                subject=next(subjects, None),
                label=classes[truth],
                predicted=classes[predicted],
                correct=truth == predicted,
                copy_in_training=at in copies,
            )


def misread_sample(row: Row, most: int) -> MisreadSample:
    """Every misread person has a turn before any has a second, and within a person so has every class."""
    wrong = {each.image: each for each in reversed(list(by_image(row))) if not each.correct}
    images = [wrong[name] for name in sorted(wrong)]
    images = [images[at] for at in np.random.default_rng(0).permutation(len(images))]
    images = _in_turns(_in_turns(images, lambda each: (each.subject, each.label)), lambda each: each.subject)
    return MisreadSample(sorted(images[:most], key=lambda each: (each.subject or "", each.image)), len(wrong))


def _in_turns(images: list[ImageResult], group_of: Callable[[ImageResult], Hashable]) -> list[ImageResult]:
    """The first of each group, then the second of each, and so on."""
    turns: dict[Hashable, Iterator[int]] = defaultdict(count)
    return sorted(images, key=lambda each: next(turns[group_of(each)]))


def has_numbered_subjects(row: Row) -> bool:
    """Whether some of its files tell people apart by number alone, as those of format 1 do."""
    return bool(row.data.subjects) and not row.data.identity and any(job.tested.subjects is None for job in row.jobs)


def _subjects(row: Row) -> list[str] | None:
    """One for each prediction."""
    if row.data.identity:
        return [row.classes[truth] for job in row.jobs for truth in job.tested.truth]
    if has_numbered_subjects(row):
        return [f"#{group}" for job in row.jobs for group in job.tested.groups]
    return [subject for job in row.jobs for subject in job.tested.subjects or []] or None
