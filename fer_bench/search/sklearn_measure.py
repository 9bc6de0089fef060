"""scikit-learn's scorers as a measure, sharing as much work as they allow."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import check_scoring

from fer_bench.core.arrays import Array
from fer_bench.core.errors import describe
from fer_bench.core.scores import Failure
from fer_bench.learners.candidates import Candidate, candidate_key
from fer_bench.learners.chain.evaluator import ChainEvaluator
from fer_bench.learners.chain.steps import guarded
from fer_bench.learners.evaluator import Evaluator

_FROM_LABELS = ("accuracy", "balanced_accuracy", "f1", "precision", "recall", "jaccard", "matthews")


class SplitResult(NamedTuple):
    # By names such as `test_score` and `train_f1`.
    scores: dict[str, float] | Failure
    seconds: float


class _Answers(ClassifierMixin, BaseEstimator):
    """Lets a scorer read predictions that were made elsewhere: it is given them in place of X."""

    def __init__(self, classes_: Array) -> None:
        self.classes_ = classes_

    def predict(self, predictions: Array) -> Array:
        return predictions


class SklearnMeasure:
    """Returns the test score called `main`, or else the first; `results` keeps all scores, by candidate and split."""

    def __init__(
        self, estimator: Any, scorings: Mapping[str, Any], main: Any, with_train: bool, error_score: float
    ) -> None:
        self.results: dict[tuple[str, int], SplitResult] = {}
        self._scorings, self._main, self._with_train, self._error_score = scorings, main, with_train, error_score
        self._scorers = {name: check_scoring(estimator, each) for name, each in scorings.items()}
        self._needs_labels_only = not with_train and all(
            each is None or (isinstance(each, str) and each.startswith(_FROM_LABELS)) for each in scorings.values()
        )

    def __call__(self, evaluator: Evaluator, split: int, candidates: Sequence[Candidate]) -> list[float | Failure]:
        assert isinstance(evaluator, ChainEvaluator), "scikit-learn's scorers need its estimators"
        values: dict[int, float | Failure] = {}
        for positions in evaluator.series(candidates):
            values.update(
                zip(positions, self._of_series(evaluator, split, [candidates[at] for at in positions]), strict=True)
            )
        return [values[position] for position in range(len(candidates))]

    def _of_series(self, evaluator: ChainEvaluator, split: int, candidates: list[Candidate]) -> list[float | Failure]:
        """Its candidates share their work, and so its time."""
        started, (labels, truth) = time.perf_counter(), evaluator.labels(split)
        if self._needs_labels_only and evaluator.chain.cheap_parameter and np.ndim(truth) == 1:
            answers = _Answers(np.union1d(labels, truth))
            found = [self._from_labels(answers, each, truth) for each in evaluator.predictions(split, candidates)]
        else:
            found = [self._from_fit(evaluator, split, candidate) for candidate in candidates]
        seconds = (time.perf_counter() - started) / len(candidates)
        for candidate, scores in zip(candidates, found, strict=True):
            self.results[candidate_key(candidate), split] = SplitResult(scores, seconds)
        return [self._objective(scores) for scores in found]

    def _objective(self, scores: dict[str, float] | Failure) -> float | Failure:
        if isinstance(scores, Failure):
            return scores if np.isnan(self._error_score) else float(self._error_score)
        return float(scores.get(f"test_{self._main}", next(iter(scores.values()))))

    def _from_fit(self, evaluator: ChainEvaluator, split: int, candidate: Candidate) -> dict[str, float] | Failure:
        try:
            (final, rows), labels = evaluator.fitted(split, candidate), evaluator.labels(split)
            scores = self._scores("test", final, rows.test, labels.test)
            return scores | self._scores("train", final, rows.train, labels.train) if self._with_train else scores
        except Exception as error:
            return Failure(describe(error))

    def _scores(self, side: str, final: Any, X: Any, y: Any) -> dict[str, float]:
        scores: dict[str, float] = {}
        for name, scorer in self._scorers.items():
            value = scorer(final, guarded(final, X), y)
            scores |= value if isinstance(value, dict) else {name: value}
        return {f"{side}_{name}": value for name, value in scores.items()}

    def _from_labels(self, answers: _Answers, predicted: Array | Failure, truth: Array) -> dict[str, float] | Failure:
        if isinstance(predicted, Failure):
            return predicted
        # scikit-learn's checks on its input cost more than fitting a candidate does.
        return {
            f"test_{name}": np.count_nonzero(predicted == truth) / len(truth)
            if self._scorings[name] in (None, "accuracy")
            else scorer(answers, predicted, truth)
            for name, scorer in self._scorers.items()
        }
