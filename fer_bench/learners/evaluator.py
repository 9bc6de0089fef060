"""Predicting with many candidates on the splits of one job. A learner that can share work among them has a subclass."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

from fer_bench.core.arrays import Array
from fer_bench.core.errors import describe
from fer_bench.core.scores import Failure
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.predicted import Predicted, checked_classes

# What to train on and what to test: `Samples` in a job, and positions in `SearchCV`.
Split: TypeAlias = tuple[Any, Any]


class Sides(NamedTuple):
    train: Any
    test: Any


class Data(NamedTuple):
    """Looks up a learner's inputs for both sides of a split, and the labels of one side."""

    inputs: Callable[[Any, Any], Sides]
    labels: Callable[[Any], Any]

    @classmethod
    def of(cls, X: Array, y: Array) -> Self:
        return cls(lambda train, test: Sides(X[train], X[test]), y.__getitem__)


# Starts a function on another core, which gives it its own evaluator, and returns one that waits for its value.
SpareCore: TypeAlias = Callable[[Callable[["Evaluator"], Any]], Callable[[], Any]]


class Evaluator(ABC):
    """Splits go by their number in `splits`."""

    # The CPU time of its work that this process's clock has not counted.
    seconds_elsewhere = 0.0

    def __init__(self, data: Data, splits: Sequence[Split]) -> None:
        self.data, self.splits = data, splits

    @abstractmethod
    def predict(self, split: int, candidate: Candidate) -> Predicted:
        """Of the test side, by the candidate as fitted on the training side."""

    def labels(self, split: int) -> Sides:
        return Sides(*map(self.data.labels, self.splits[split]))

    def series(self, candidates: Sequence[Candidate]) -> Iterable[list[int]]:
        """The positions of the candidates of each series, in the order in which they are best fitted."""
        return ([position] for position in range(len(candidates)))

    def predictions(self, split: int, candidates: Sequence[Candidate]) -> list[Array | Failure]:
        """Each candidate's classes. One that cannot be fitted fails alone."""
        results: dict[int, Array | Failure] = {}
        for positions in self.series(candidates):
            results.update(zip(positions, self._attempt(split, [candidates[each] for each in positions]), strict=True))
        return [results[position] for position in range(len(candidates))]

    def seconds_alone(self, split: int, candidate: Candidate) -> float:
        """The CPU time that the candidate takes with no help from others."""
        started = time.process_time()
        self.predict(split, candidate)
        return time.process_time() - started

    def _predict_series(self, split: int, series: list[Candidate]) -> Sequence[Array]:
        labels, truth = self.labels(split)
        return [checked_classes(self.predict(split, each).classes, labels, len(truth)) for each in series]

    def _attempt(self, split: int, series: list[Candidate]) -> list[Array | Failure]:
        try:
            return list(self._predict_series(split, series))
        except MemoryError:
            # That is the machine's failure, not the candidate's, and must not steer the search.
            raise
        except Exception as error:
            if len(series) == 1:
                return [Failure(describe(error))]
        return [result for candidate in series for result in self._attempt(split, [candidate])]
