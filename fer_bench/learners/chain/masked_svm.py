"""The usual feature selection, a mask before unit variance and our SVM, straight from the columns to the SVM's tables.

A column's mean and variance do not depend on the mask, so each split is centred and sorted by class once. What is left
for a candidate is to pick its columns and multiply them, in float32. Where nothing before the mask is learned, two
faces are equally far apart in every fold but for its scale, so one table of distances serves all the folds.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.estimators import KernelSVM, Mask, UnitVariance
from fer_bench.estimators._base import checked_table, encode_labels
from fer_bench.faces.variants import ORIGINAL
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.chain.evaluator import ChainEvaluator, Place
from fer_bench.learners.chain.memo import Memo
from fer_bench.learners.chain.steps import Chain, FeatureStep
from fer_bench.learners.evaluator import Sides

_STEPS = [Mask, UnitVariance, KernelSVM]
# Above this, the rounding of float32 distances would show in the kernel.
_MOST_GAMMA = 256
# A batch is scored fold by fold, so a generation's tables must last until its last fold.
_SHARED_TABLES = 32


class _Columns(NamedTuple):
    """A split's input to the mask, with its training side sorted by class."""

    # float32 (columns, training and then test samples), centred, so that a column is in one piece.
    values: Array
    # On the training side.
    variances: Array
    labels: Array

    @classmethod
    def of(cls, data: Sides, labels: Array) -> Self:
        train, test = map(checked_table, data)
        order = np.argsort(encode_labels(labels)[1], kind="stable")
        centred = np.vstack([train[order], test]) - train.mean(axis=0, dtype=np.float64)
        return cls(np.ascontiguousarray(centred.T, np.float32), train.var(axis=0, dtype=np.float64), labels[order])


class MaskedSVMEvaluator(ChainEvaluator):
    """Its splits are of `Samples`."""

    @staticmethod
    def suits(chain: Chain) -> bool:
        return [type(step.estimator) for step in chain.trunk[-len(_STEPS) :]] == _STEPS

    def _predict_series(self, split: int, series: list[Candidate]) -> Sequence[Array]:
        first, (train, test) = series[0], self.splits[split]
        mask, _, svm = (step.shallow_copy(first) for step in self.chain.trunk[-len(_STEPS) :])
        is_precise = isinstance(svm.gamma, str) or svm.gamma <= _MOST_GAMMA
        if not (self._cheap and isinstance(mask.keep, str) and is_precise and svm.holds_tables(len(train), len(test))):
            return super()._predict_series(split, series)
        columns = self._columns(split, first)
        # Given its mask, the step needs only the width of a row.
        kept = mask.fit(columns.values[:, :1].T).columns_

        def tables() -> Sides:
            variance = np.float32(columns.variances[kept].sum() or 1)
            if svm.kernel == "linear" or (places := self._places[split]) is None:
                return _tables(columns.values.take(kept, axis=0).T / np.sqrt(variance), len(train), svm.kernel)
            rows = self._all_distances(first, kept).take(places[: len(train)], axis=0)
            rows /= variance
            return Sides(rows.take(places[: len(train)], axis=1), rows.take(places[len(train) :], axis=1))

        found = self._remember(split, first)(f"{svm.kernel} tables in float32", tables)
        values = [candidate.get(self._cheap, svm.C) for candidate in series]
        return list(svm.predict_path_from_tables(found.train, columns.labels, found.test, values, len(kept)))

    def _columns(self, split: int, candidate: Candidate) -> _Columns:
        before = Place(self._last.line, len(self.chain.trunk) - len(_STEPS))
        return self.memo.get(
            (split, self._key(candidate, before), "columns"),
            lambda: _Columns.of(self._data(split, candidate, before), self.labels(split).train),
        )

    def _all_distances(self, candidate: Candidate, kept: Array) -> Array:
        """Among all the samples of the first split."""
        from fer_bench.estimators.solvers import kernels

        def distances() -> Array:
            points = self._columns(0, candidate).values.take(kept, axis=0).T
            return kernels.table(points, points, False)

        return self._distances.get(self._key(candidate, self._last), distances)

    @cached_property
    def _distances(self) -> Memo:
        return Memo(min(self.memo.max_bytes // 2, _SHARED_TABLES * 4 * sum(map(len, self.splits[0])) ** 2))

    @cached_property
    def _places(self) -> list[Array | None]:
        """For each split, where its `_Columns` lie among the first one's. None if it cannot share their distances."""
        earlier = [*(step for branch in self.chain.branches for step in branch), *self.chain.trunk[: -len(_STEPS)]]
        faces = [
            np.r_[train.faces[np.argsort(self.labels(split).train, kind="stable")], test.faces]
            for split, (train, test) in enumerate(self.splits)
        ]
        has_variants = any(side.variants != (ORIGINAL,) for sides in self.splits for side in sides)
        if has_variants or len(faces) == 1 or not all(type(step.estimator) is FeatureStep for step in earlier):
            return [None] * len(faces)
        place_of = np.full(max(each.max() for each in faces) + 1, -1)
        place_of[faces[0]] = np.arange(len(faces[0]))
        return [place_of[each] if place_of[each].min() >= 0 else None for each in faces]


def _tables(points: Array, training_count: int, kernel: str) -> Sides:
    from fer_bench.estimators.solvers import kernels

    train, test = points[:training_count], points[training_count:]
    return Sides(kernels.table(train, train, kernel == "linear"), kernels.table(train, test, kernel == "linear"))
