"""The usual feature selection, a mask before unit variance and our SVM, without a pass over the rows for each step.

A column's mean and variance do not depend on the mask, so each split is centred and sorted by class once. What is left
for a candidate is to pick its columns and multiply them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators import KernelSVM, Mask, UnitVariance
from fer_bench.estimators._base import checked_table, encode_labels
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.chain.evaluator import ChainEvaluator, Place
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.evaluator import Sides

_STEPS = [Mask, UnitVariance, KernelSVM]


class _Columns(NamedTuple):
    """Centred on the training side's means. Both are float32 (columns, samples), so that a column is in one piece."""

    train: Array
    test: Array
    variances: Array
    # Of `train`, which is sorted by them.
    labels: Array

    @classmethod
    def of(cls, data: Sides, labels: Array) -> Self:
        train, test = map(checked_table, data)
        order, mean = np.argsort(encode_labels(labels)[1], kind="stable"), train.mean(axis=0, dtype=np.float64)
        centred = (np.ascontiguousarray((side - mean).T, np.float32) for side in (train[order], test))
        return cls(next(centred), next(centred), train.var(axis=0, dtype=np.float64), labels[order])


class MaskedSVMEvaluator(ChainEvaluator):
    @staticmethod
    def suits(chain: Chain) -> bool:
        return [type(step.estimator) for step in chain.trunk[-len(_STEPS) :]] == _STEPS

    def _predict_series(self, split: int, series: list[Candidate]) -> Sequence[Array]:
        first, (train, test) = series[0], self.splits[split]
        mask, _, svm = (step.shallow_copy(first) for step in self.chain.trunk[-len(_STEPS) :])
        if not (self._cheap and isinstance(mask.keep, str) and svm.holds_tables(len(train), len(test))):
            return super()._predict_series(split, series)
        before = Place(self._last.line, len(self.chain.trunk) - len(_STEPS))
        columns = self.memo.get(
            (split, self._key(first, before), "columns"),
            lambda: _Columns.of(self._data(split, first, before), self.labels(split).train),
        )
        # Given its mask, the step needs only the width of a row.
        kept = mask.fit(columns.train[:, :1].T).columns_
        scale = np.float32(np.sqrt(columns.variances[kept].sum()) or 1)
        points, rows = columns.train.take(kept, axis=0), columns.test.take(kept, axis=0)
        points /= scale
        rows /= scale
        values = [candidate.get(self._cheap, svm.C) for candidate in series]
        return list(svm.predict_path_of_sorted(points.T, columns.labels, rows.T, values, self._remember(split, first)))
