"""Fitting many candidates of one chain, doing shared work once.

A step is fitted once per split for each setting of it and of the steps before it. Optional attributes share more:

- A transformer with `prefix_parameter` and `prefix_width(value)` promises that a smaller value's output is
  the first columns of a larger value's, and that None gives them all. The fitted attributes that it names
  in `unused_by_prefix_width` are dropped once its output is known.
- A final step with `path_parameter` and `predict_path(X, y, X_test, values, remember)` predicts for many
  values of that parameter at once. If its traits say `shares_fit`, a single fit starts from what that left.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.traits import ClassifierTraits, ReducerTraits
from fer_bench.estimators._base import checked_table
from fer_bench.learners.candidates import Candidate, Space, mask_name, setting_key
from fer_bench.learners.chain.memo import Memo
from fer_bench.learners.chain.steps import Chain, guarded, joined, predicted_by
from fer_bench.learners.evaluator import Data, Evaluator, Sides, Split
from fer_bench.learners.predicted import Predicted, checked_classes

MEMO_BYTES = 512 * 2**20
_TRUNK = -1


class Place(NamedTuple):
    """The point in a chain after the first `depth` steps of a branch, or of the trunk."""

    line: int
    depth: int


class ChainEvaluator(Evaluator):
    """`space` tells the highest value that a prefix parameter will take, which saves computing every column.

    Without `sharing`, the final step is fitted alone for each candidate, on shared reduced features.
    """

    def __init__(
        self,
        chain: Chain,
        data: Data,
        splits: Sequence[Split],
        *,
        space: Space | None = None,
        sharing: bool = True,
        memo_bytes: int = MEMO_BYTES,
    ) -> None:
        super().__init__(data, splits)
        self.chain, self.memo, self._largest = chain, Memo(memo_bytes), _largest_values(space or {})
        self._cheap = chain.cheap_parameter if sharing else None
        self._lines = [*chain.branches, chain.trunk]
        self._last = Place(_TRUNK, len(chain.trunk) - 1)
        self._influences: dict[tuple[Place, tuple[str, ...]], list[str]] = {}
        self._mask = mask_name(space or {})
        # By split: the latest mask, and what was made from it.
        self._after_mask: dict[int, tuple[Any, Memo]] = {}

    def predict(self, split: int, candidate: Candidate) -> Predicted:
        data = self._data(split, candidate, self._last)
        if not (self._cheap and ClassifierTraits.of(self.chain.final).shares_fit):
            return predicted_by(self._fit_final(split, candidate, data), data.test)
        final = self.chain.trunk[-1].configured(candidate)
        final.fit_sharing(guarded(final, data.train), self.labels(split).train, self._remember(split, candidate))
        return predicted_by(final, data.test)

    def seconds_alone(self, split: int, candidate: Candidate) -> float:
        """The CPU time that the final step takes to fit and predict by itself, on features already reduced."""
        data = self._data(split, candidate, self._last)
        started = time.process_time()
        predicted_by(self._fit_final(split, candidate, data), data.test)
        return time.process_time() - started

    def fitted(self, split: int, candidate: Candidate) -> tuple[Any, Sides]:
        """The fitted final step, and the rows as it expects them."""
        data = self._data(split, candidate, self._last)
        final = self._fit_final(split, candidate, data)
        return final, Sides(data.train, guarded(final, data.test))

    def series(self, candidates: Sequence[Candidate]) -> Iterator[list[int]]:
        """Those that share their first steps are adjacent."""
        cheap, end, groups = self._cheap, Place(_TRUNK, len(self.chain.trunk)), defaultdict(list)
        for position, candidate in enumerate(candidates):
            key = self._key(candidate, end, leaving_out=cheap)
            groups[key, -1 if cheap in candidate else position].append(position)
        return (groups[key] for key in sorted(groups))

    def _predict_series(self, split: int, series: list[Candidate]) -> Sequence[Array]:
        if self._cheap is None:
            return super()._predict_series(split, series)
        data, final = self._data(split, series[0], self._last), self.chain.trunk[-1].shallow_copy(series[0])
        values = [candidate.get(self._cheap, getattr(final, final.path_parameter)) for candidate in series]
        own, labels = guarded(final, data), self.data.labels(self.splits[split][0])
        predicted = final.predict_path(own.train, labels, own.test, values, self._remember(split, series[0]))
        if own is data:
            return predicted
        labels, truth = self.labels(split)
        return [checked_classes(predicted[at], labels, len(truth)) for at in range(len(series))]

    def _remember(self, split: int, candidate: Candidate) -> Callable[[str, Callable[[], Any]], Any]:
        """The final step's own corner of the memo, for the input that this candidate gives it."""
        key, memo = (split, self._key(candidate, self._last), "final"), self._memo_at(split, candidate, self._last)
        return lambda name, compute: guarded(self.chain.final, memo.get((*key, name), compute))

    def _memo_at(self, split: int, candidate: Candidate, place: Place) -> Memo:
        """A search seldom comes back to a mask, and keeping the tables of them all takes longer than it saves."""
        if self._mask is None or self._mask not in self._tuned_before(candidate, place):
            return self.memo
        if split not in self._after_mask or self._after_mask[split][0] != candidate[self._mask]:
            self._after_mask[split] = candidate[self._mask], Memo(self.memo.max_bytes // len(self.splits))
        return self._after_mask[split][1]

    def _fit_final(self, split: int, candidate: Candidate, data: Sides) -> Any:
        final = self.chain.trunk[-1].configured(candidate)
        final.fit(guarded(final, data.train), self.labels(split).train)
        return final

    def _data(self, split: int, candidate: Candidate, place: Place) -> Sides:
        def compute() -> Sides:
            data = self._output(split, candidate, place) if place.depth else self._start(split, candidate, place.line)
            if self._cheap and place == self._last:
                # `predict_path` trusts its input, which is checked here once and not for every candidate.
                return Sides(*map(checked_table, data))
            return data

        if place == self._last or self._is_fork(candidate, place):
            return self._memo_at(split, candidate, place).get((split, place, self._key(candidate, place)), compute)
        return compute()

    def _is_fork(self, candidate: Candidate, place: Place) -> bool:
        """Whether candidates part ways after `place`. Data from anywhere else is never asked for twice."""
        if place.depth == 0 and self.chain.branches:
            # Joining is cheap, so the branches' own outputs are kept instead.
            return False
        ends_branch = place.line != _TRUNK and place.depth == len(self._lines[place.line])
        following = Place(_TRUNK, min(1, self._last.depth)) if ends_branch else Place(place.line, place.depth + 1)
        return self._tuned_before(candidate, following) != self._tuned_before(candidate, place)

    def _start(self, split: int, candidate: Candidate, line: int) -> Sides:
        if line != _TRUNK or not self.chain.branches:
            return self.data.inputs(*self.splits[split])
        ends = [self._data(split, candidate, Place(at, len(each))) for at, each in enumerate(self.chain.branches)]
        return Sides(joined([end.train for end in ends]), joined([end.test for end in ends]))

    def _output(self, split: int, candidate: Candidate, place: Place) -> Sides:
        """What the step that ends at `place` gives."""
        step = self._lines[place.line][place.depth - 1]
        prefix_name = step.name_of(ReducerTraits.of(step.estimator).prefix_parameter)
        if prefix_name not in candidate:
            return self._transform(split, candidate, place)[1]

        def widest() -> tuple[Any, Sides]:
            largest = self._largest.get(prefix_name)
            try:
                fitted, whole = self._transform(split, {**candidate, prefix_name: largest}, place)
            except ValueError:
                if largest is None:
                    raise
                fitted, whole = self._transform(split, {**candidate, prefix_name: None}, place)
            # The axes of a wide feature would push the other folds' decompositions out of the memo.
            for name in ReducerTraits.of(fitted).unused_by_prefix_width:
                delattr(fitted, name)
            return fitted, whole

        key = (split, place, self._key(candidate, place, prefix_name), "whole")
        fitted, whole = self._memo_at(split, candidate, place).get(key, widest)
        width = fitted.prefix_width(candidate[prefix_name])
        return Sides(*(np.ascontiguousarray(side[:, :width]) for side in whole))

    def _transform(self, split: int, candidate: Candidate, place: Place) -> tuple[Any, Sides]:
        step = self._lines[place.line][place.depth - 1]
        estimator = step.configured(candidate)
        data = guarded(estimator, self._data(split, candidate, Place(place.line, place.depth - 1)))
        # Without branches there are no features, and looking the inputs up would copy them.
        inputs = self.data.inputs(*self.splits[split]).train if self.chain.branches else None
        train = self.chain.fit_step(step, estimator, data.train, self.labels(split).train, inputs)
        return estimator, Sides(train, estimator.transform(data.test))

    def _key(self, candidate: Candidate, place: Place, leaving_out: str | None = None) -> tuple[str, ...]:
        """What tells apart the data at `place`: the values of the parameters of the steps before it, in their order."""
        names = self._tuned_before(candidate, place)
        return tuple(setting_key(name, candidate[name]) for name in names if name != leaving_out)

    def _tuned_before(self, candidate: Candidate, place: Place) -> list[str]:
        if (known := (place, tuple(candidate))) not in self._influences:
            steps = [step for branch in self.chain.branches for step in branch] if place.line == _TRUNK else []
            steps += self._lines[place.line][: place.depth]
            names = (name for step in steps for name in sorted(candidate) if step.parameter(name))
            self._influences[known] = list(dict.fromkeys(names))
        return self._influences[known]


def _largest_values(space: Space) -> dict[str, int]:
    """The top of each range of whole numbers."""
    return {name: max(each.extremes) for name, each in space.items() if all(type(end) is int for end in each.extremes)}
