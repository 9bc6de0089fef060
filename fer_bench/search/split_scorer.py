"""Scoring candidates with scikit-learn's scorers, sharing as much work as those allow."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from fer_bench.core.arrays import Array
from fer_bench.core.errors import describe
from fer_bench.search.evaluator import MEMO_BYTES, Candidate, Evaluator, Failure
from fer_bench.search.spaces import Space, in_sharing_order, largest_values, path_name

Scores: TypeAlias = dict[str, float] | Failure

_FROM_LABELS = ("accuracy", "balanced_accuracy", "f1", "precision", "recall", "jaccard", "matthews")
_WHOLE = "model"


class _Answers(ClassifierMixin, BaseEstimator):
    """Lets a scorer read predictions that were made elsewhere: it is given them in place of X."""

    def __init__(self, classes_: Array) -> None:
        self.classes_ = classes_

    def predict(self, predictions: Array) -> Array:
        return predictions


class SplitScorer:
    """Named scorers need only the final step. A callable may look at the whole estimator, so it is given one."""

    def __init__(
        self,
        estimator: Any,
        space: Space,
        X: Any,
        y: Any,
        splits: Sequence[tuple[Array, Array]],
        scorings: Mapping[str, Any],
        with_train: bool,
    ) -> None:
        named = all(each is None or isinstance(each, str) for each in scorings.values())
        by_step = named and isinstance(estimator, Pipeline) and all("__" in name for name in space)
        self._prefix = "" if by_step else f"{_WHOLE}__"
        pipeline = estimator if by_step else Pipeline([(_WHOLE, estimator)])
        ordered = in_sharing_order(self._prefixed(space), pipeline)
        self.space = {name.removeprefix(self._prefix): values for name, values in ordered.items()}
        self.path = (path_name(pipeline) or "").removeprefix(self._prefix) or None

        self._scorings = scorings
        self._scorers = {name: check_scoring(estimator, each) for name, each in scorings.items()}
        self._y = cast(Any, y if y is None else np.asarray(y))
        self._from_labels = (
            named
            and hasattr(pipeline[-1], "predict_path")
            and all((each or "accuracy").startswith(_FROM_LABELS) for each in scorings.values())
        )
        self._sides = ("test", "train") if with_train else ("test",)
        options: dict[str, Any] = {"largest": largest_values(ordered), "memo_bytes": MEMO_BYTES // len(splits)}
        self._evaluators = [
            Evaluator(pipeline, X, self._y, [(train, test), (train, train)], **options) for train, test in splits
        ]

    def by_candidate(self, candidates: Sequence[Candidate], threads: int | None) -> list[list[Any] | Failure]:
        """Each candidate's scores on every split. One failure fails the candidate."""
        prefixed = [self._prefixed(candidate) for candidate in candidates]
        if threads is None:
            by_split = [self._score(evaluator, prefixed) for evaluator in self._evaluators]
        else:
            tasks = (delayed(self._score)(evaluator, prefixed) for evaluator in self._evaluators)
            by_split = Parallel(threads, require="sharedmem")(tasks)
        return [
            next((each for each in scores if isinstance(each, Failure)), list(scores))
            for scores in zip(*by_split, strict=True)
        ]

    def _prefixed(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {self._prefix + name: value for name, value in values.items()}

    def _score(self, evaluator: Evaluator, candidates: Sequence[Candidate]) -> list[Scores]:
        started = time.perf_counter()
        sides = [self._score_side(evaluator, side, candidates) for side in range(len(self._sides))]
        times = {"fit_time": (time.perf_counter() - started) / max(1, len(candidates)), "score_time": 0.0}
        return [
            next((each for each in parts if isinstance(each, Failure)), None)
            or times
            | {
                f"{side}_{name}": value
                for side, part in zip(self._sides, parts, strict=True)
                for name, value in part.items()
            }
            for parts in zip(*sides, strict=True)
        ]

    def _score_side(self, evaluator: Evaluator, side: int, candidates: Sequence[Candidate]) -> list[Scores]:
        truth: Any = self._y if self._y is None else self._y[evaluator.splits[side][1]]
        if self._from_labels:
            answers = _Answers(np.unique(self._y))
            predictions = evaluator.predictions(side, candidates)
            return [
                each if isinstance(each, Failure) else self._label_scores(answers, each, truth) for each in predictions
            ]
        results: list[Scores] = []
        for candidate in candidates:
            try:
                final, X_test = evaluator.fitted(side, candidate)
                results.append({name: scorer(final, X_test, truth) for name, scorer in self._scorers.items()})
            except Exception as error:
                results.append(Failure(describe(error)))
        return results

    def _label_scores(self, answers: _Answers, predicted: Array, truth: Array) -> Scores:
        # scikit-learn's checks on its input cost more than fitting a candidate does.
        return {
            name: float(np.mean(predicted == truth))
            if self._scorings[name] in (None, "accuracy")
            else scorer(answers, predicted, truth)
            for name, scorer in self._scorers.items()
        }
