"""Fitting many candidates of one chain, doing shared work once.

A step is fitted once per split for each setting of it and of the steps before it. Two optional attributes share more:

- A transformer with `prefix_parameter` and `prefix_width(value)` promises that a smaller value's output is
  the first columns of a larger value's, and that None gives them all. The fitted attributes that it names
  in `unused_by_prefix_width` are dropped once its output is known.
- A final step with `path_parameter` and `predict_path(X, y, X_test, values, remember)` predicts for many
  values of that parameter at once.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.utils import check_array

from fer_bench.core.arrays import Array
from fer_bench.core.errors import describe
from fer_bench.core.scores import Failure
from fer_bench.core.traits import ReducerTraits
from fer_bench.learners.chain.memo import Memo
from fer_bench.learners.chain.steps import Candidate, Chain, checked_predictions, fit_and_transform, guarded, joined

MEMO_BYTES = 512 * 2**20
_TRUNK = -1
_PLAIN = (float, int, str, np.generic, type(None))


class Sides(NamedTuple):
    train: Any
    test: Any


class _Place(NamedTuple):
    """The point in a chain after the first `depth` steps of a branch, or of the trunk."""

    line: int
    depth: int


# Gives the chain's input for the positions to train on and those to test.
Inputs: TypeAlias = Callable[[Array, Array], Sides]


def rows_of(X: Array) -> Inputs:
    return lambda train, test: Sides(X[train], X[test])


class Evaluator:
    """`splits` are (train, test) positions in `y`.

    `largest` gives the highest value that a prefix parameter will take, which saves computing every column.
    Without `sharing`, the final step is fitted alone for each candidate, on shared reduced features.
    """

    def __init__(
        self,
        chain: Chain,
        inputs: Inputs,
        y: Any,
        splits: Sequence[tuple[Array, Array]],
        *,
        largest: Candidate | None = None,
        sharing: bool = True,
        memo_bytes: int = MEMO_BYTES,
    ) -> None:
        self.chain, self.splits, self.memo = chain, splits, Memo(memo_bytes)
        self._inputs, self._y, self._largest = inputs, y, largest or {}
        self._path_name = chain.path_name if sharing else None
        self._lines = [*chain.branches, chain.trunk]
        self._last = _Place(_TRUNK, len(chain.trunk) - 1)
        self._influences: dict[tuple[_Place, tuple[str, ...]], list[str]] = {}

    def labels(self, split: int) -> Sides:
        return Sides(*(None if self._y is None else self._y[side] for side in self.splits[split]))

    def predictions(self, split: int, candidates: Sequence[Candidate]) -> list[Array | Failure]:
        results: dict[int, Array | Failure] = {}
        for positions in self.paths(candidates):
            results.update(zip(positions, self._attempt(split, [candidates[each] for each in positions]), strict=True))
        return [results[position] for position in range(len(candidates))]

    def seconds_alone(self, split: int, candidate: Candidate) -> float:
        """The CPU time that the final step takes to fit and predict by itself, on features already reduced."""
        data = self._data(split, candidate, self._last)
        started = time.process_time()
        final, own = self._fit_final(split, candidate, data)
        final.predict(own.test)
        return time.process_time() - started

    def fitted(self, split: int, candidate: Candidate) -> tuple[Any, Sides]:
        """The fitted final step, and the rows as it expects them."""
        return self._fit_final(split, candidate, self._data(split, candidate, self._last))

    def paths(self, candidates: Sequence[Candidate]) -> Iterator[list[int]]:
        """Positions of candidates that differ in the path parameter alone, with like prefixes adjacent."""
        path_name, end, groups = self._path_name, _Place(_TRUNK, len(self.chain.trunk)), defaultdict(list)
        for position, candidate in enumerate(candidates):
            key = self._key(candidate, end, leaving_out=path_name)
            groups[key, -1 if path_name in candidate else position].append(position)
        return (groups[key] for key in sorted(groups))

    def _attempt(self, split: int, path: list[Candidate]) -> list[Array | Failure]:
        try:
            return list(self._predict(split, path))
        except MemoryError:
            # That is the machine's failure, not the candidate's, and must not steer the search.
            raise
        except Exception as error:
            if len(path) == 1:
                return [Failure(describe(error))]
        return [result for candidate in path for result in self._attempt(split, [candidate])]

    def _predict(self, split: int, path: list[Candidate]) -> Sequence[Array]:
        data, (labels, truth) = self._data(split, path[0], self._last), self.labels(split)
        if self._path_name is None:
            final, own = self._fit_final(split, path[0], data)
            return [checked_predictions(final.predict(own.test), labels, len(truth))]
        final, key = self.chain.trunk[-1].sketched(path[0]), (split, self._key(path[0], self._last), "final")
        values = [candidate.get(self._path_name, getattr(final, final.path_parameter)) for candidate in path]

        def remember(name: str, compute: Callable[[], Any]) -> Any:
            return guarded(final, self.memo.get((*key, name), compute))

        own = guarded(final, data)
        predicted = final.predict_path(own.train, labels, own.test, values, remember)
        if own is data:
            return predicted
        return [checked_predictions(predicted[at], self.labels(split).train, len(truth)) for at in range(len(path))]

    def _fit_final(self, split: int, candidate: Candidate, data: Sides) -> tuple[Any, Sides]:
        final = self.chain.trunk[-1].configured(candidate)
        final.fit(guarded(final, data.train), self.labels(split).train)
        return final, Sides(data.train, guarded(final, data.test))

    def _data(self, split: int, candidate: Candidate, place: _Place) -> Sides:
        def compute() -> Sides:
            data = self._output(split, candidate, place) if place.depth else self._start(split, candidate, place.line)
            if self._path_name and place == self._last:
                # `predict_path` trusts its input, which is checked here once and not for every candidate.
                return Sides(*(check_array(side, dtype=[np.float64, np.float32]) for side in data))
            return data

        if place == self._last or self._is_fork(candidate, place):
            return self.memo.get((split, place, self._key(candidate, place)), compute)
        return compute()

    def _is_fork(self, candidate: Candidate, place: _Place) -> bool:
        """Whether candidates part ways after `place`. Data from anywhere else is never asked for twice."""
        if place.depth == 0 and self.chain.branches:
            # Joining is cheap, so the branches' own outputs are kept instead.
            return False
        ends_branch = place.line != _TRUNK and place.depth == len(self._lines[place.line])
        following = _Place(_TRUNK, min(1, self._last.depth)) if ends_branch else _Place(place.line, place.depth + 1)
        return self._tuned_before(candidate, following) != self._tuned_before(candidate, place)

    def _start(self, split: int, candidate: Candidate, line: int) -> Sides:
        if line != _TRUNK or not self.chain.branches:
            return self._inputs(*self.splits[split])
        ends = [self._data(split, candidate, _Place(at, len(each))) for at, each in enumerate(self.chain.branches)]
        return Sides(joined([end.train for end in ends]), joined([end.test for end in ends]))

    def _output(self, split: int, candidate: Candidate, place: _Place) -> Sides:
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

        fitted, whole = self.memo.get((split, place, self._key(candidate, place, prefix_name), "whole"), widest)
        width = fitted.prefix_width(candidate[prefix_name])
        return Sides(*(np.ascontiguousarray(side[:, :width]) for side in whole))

    def _transform(self, split: int, candidate: Candidate, place: _Place) -> tuple[Any, Sides]:
        step = self._lines[place.line][place.depth - 1].configured(candidate)
        data = guarded(step, self._data(split, candidate, _Place(place.line, place.depth - 1)))
        return step, Sides(fit_and_transform(step, data.train, self.labels(split).train), step.transform(data.test))

    def _key(self, candidate: Candidate, place: _Place, leaving_out: str | None = None) -> tuple[str, ...]:
        """What tells apart the data at `place`: the values of the parameters of the steps before it, in their order."""
        names = self._tuned_before(candidate, place)
        return tuple(_spelled(name, candidate[name]) for name in names if name != leaving_out)

    def _tuned_before(self, candidate: Candidate, place: _Place) -> list[str]:
        if (known := (place, tuple(candidate))) not in self._influences:
            steps = [step for branch in self.chain.branches for step in branch] if place.line == _TRUNK else []
            steps += self._lines[place.line][: place.depth]
            names = (name for step in steps for name in sorted(candidate) if step.parameter(name))
            self._influences[known] = list(dict.fromkeys(names))
        return self._influences[known]


def identity(candidate: Candidate) -> str:
    """Equal for equal candidates."""
    return " ".join(_spelled(name, candidate[name]) for name in sorted(candidate))


def _spelled(name: str, value: Any) -> str:
    """Objects count by their address, because their repr may be cut short."""
    return f"{name}={value!r}" if isinstance(value, _PLAIN) else f"{name}@{id(value)}"
