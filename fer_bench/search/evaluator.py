"""Scoring many candidates of one pipeline, doing shared work once.

Any scikit-learn pipeline gains: a step is fitted once per fold for each setting of it and of the steps
before it. Two optional attributes share more:

- A transformer with `prefix_parameter` and `prefix_width(value)` promises that a smaller value's output is
  the first columns of a larger value's, and that None gives them all.
- A final step with `path_parameter` and `predict_path(X, y, X_test, values, remember)` predicts for many
  values of that parameter at once.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing as rows_of
from sklearn.utils import check_array

from fer_bench.core.arrays import Array
from fer_bench.core.errors import describe
from fer_bench.search import spaces
from fer_bench.search.memo import Memo

Candidate: TypeAlias = Mapping[str, Any]
MEMO_BYTES = 512 * 2**20


class Failure(NamedTuple):
    reason: str


class _Data(NamedTuple):
    train: Any
    test: Any


class Evaluator:
    """`splits` are (train, test) positions in X. Candidates map `step__parameter` to a value.

    `largest` gives the highest value that a prefix parameter will take, which saves computing every column.
    Without `sharing`, the final step is fitted alone for each candidate, on shared reduced features.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        X: Any,
        y: Array,
        splits: Sequence[tuple[Array, Array]],
        *,
        largest: Candidate | None = None,
        sharing: bool = True,
        memo_bytes: int = MEMO_BYTES,
    ) -> None:
        self.steps = pipeline.steps
        self.X, self.y, self.splits = X, y, splits
        self.largest, self.sharing = largest or {}, sharing
        self.memo = Memo(memo_bytes)
        self._path_name = spaces.path_name(pipeline) if sharing else None

    def accuracies(self, fold: int, candidates: Sequence[Candidate]) -> list[float | Failure]:
        truth = self.y[self.splits[fold][1]]
        return [
            each if isinstance(each, Failure) else int(np.count_nonzero(each == truth)) / len(truth)
            for each in self.predictions(fold, candidates)
        ]

    def predictions(self, fold: int, candidates: Sequence[Candidate]) -> list[Array | Failure]:
        results: dict[int, Array | Failure] = {}
        for positions in self.paths(candidates):
            results.update(zip(positions, self._attempt(fold, [candidates[each] for each in positions]), strict=True))
        return [results[position] for position in range(len(candidates))]

    def seconds_alone(self, fold: int, candidate: Candidate) -> float:
        """How long the final step takes to fit and predict by itself, on features already reduced."""
        data = self._input(fold, candidate, len(self.steps) - 1)
        started = time.perf_counter()
        self._fit_final(fold, candidate, data).predict(data.test)
        return time.perf_counter() - started

    def fitted(self, fold: int, candidate: Candidate) -> tuple[Any, Any]:
        """The fitted final step, and the test rows as it expects them."""
        data = self._input(fold, candidate, len(self.steps) - 1)
        return self._fit_final(fold, candidate, data), data.test

    def paths(self, candidates: Sequence[Candidate]) -> Iterator[list[int]]:
        """Positions of candidates that differ in the path parameter alone, with like prefixes adjacent."""
        path_name, groups = self._path_name, defaultdict(list)
        for position, candidate in enumerate(candidates):
            key = self._key(candidate, len(self.steps), leaving_out=path_name)
            groups[key, -1 if path_name in candidate else position].append(position)
        return (groups[key] for key in sorted(groups))

    def _attempt(self, fold: int, path: list[Candidate]) -> list[Array | Failure]:
        try:
            return list(self._predict(fold, path))
        except MemoryError:
            # That is the machine's failure, not the candidate's, and must not steer the search.
            raise
        except Exception as error:
            if len(path) == 1:
                return [Failure(describe(error))]
        return [result for candidate in path for result in self._attempt(fold, [candidate])]

    def _predict(self, fold: int, path: list[Candidate]) -> Sequence[Array]:
        depth, path_name = len(self.steps) - 1, self._path_name
        data = self._input(fold, path[0], depth)
        if path_name is None:
            return [self._fit_final(fold, path[0], data).predict(data.test)]
        # `predict_path` leaves its estimator as it was, so the cost of a clone is not needed.
        final, key = copy(self.steps[-1][1]), (fold, self._key(path[0], depth))
        vars(final).update(self._settings(path[0], depth))
        values = [candidate.get(path_name, getattr(final, final.path_parameter)) for candidate in path]

        def remember(name: str, compute: Callable[[], Any]) -> Any:
            return self.memo.get((*key, "final", name), compute)

        return final.predict_path(data.train, self._labels(fold), data.test, values, remember)

    def _fit_final(self, fold: int, candidate: Candidate, data: _Data) -> Any:
        return self._configured(candidate, len(self.steps) - 1).fit(data.train, self._labels(fold))

    def _input(self, fold: int, candidate: Candidate, depth: int) -> _Data:
        """What step number `depth` receives."""

        def compute() -> _Data:
            if depth == 0:
                data = _Data(*(rows_of(self.X, side) for side in self.splits[fold]))
            else:
                data = self._output(fold, candidate, depth - 1)
            if self._path_name and depth == len(self.steps) - 1:
                # `predict_path` trusts its input, which is checked here once and not for every candidate.
                return _Data(*(check_array(side, dtype=[np.float64, np.float32]) for side in data))
            return data

        return self.memo.get((fold, self._key(candidate, depth)), compute)

    def _output(self, fold: int, candidate: Candidate, depth: int) -> _Data:
        name, step = self.steps[depth]
        if step in (None, "passthrough"):
            return self._input(fold, candidate, depth)
        prefix_name = f"{name}__{getattr(step, 'prefix_parameter', '')}"
        if prefix_name not in candidate:
            return self._transform(fold, candidate, depth)[1]

        def widest() -> tuple[Any, _Data]:
            largest = self.largest.get(prefix_name)
            try:
                return self._transform(fold, {**candidate, prefix_name: largest}, depth)
            except ValueError:
                if largest is None:
                    raise
                return self._transform(fold, {**candidate, prefix_name: None}, depth)

        fitted, whole = self.memo.get((fold, self._key(candidate, depth + 1, leaving_out=prefix_name), "whole"), widest)
        width = fitted.prefix_width(candidate[prefix_name])
        return _Data(*(np.ascontiguousarray(side[:, :width]) for side in whole))

    def _transform(self, fold: int, candidate: Candidate, depth: int) -> tuple[Any, _Data]:
        step, data = self._configured(candidate, depth), self._input(fold, candidate, depth)
        return step, _Data(step.fit_transform(data.train, self._labels(fold)), step.transform(data.test))

    def _labels(self, fold: int) -> Array:
        return self.y if self.y is None else self.y[self.splits[fold][0]]

    def _configured(self, candidate: Candidate, depth: int) -> Any:
        return clone(self.steps[depth][1]).set_params(**clone(self._settings(candidate, depth), safe=False))

    def _settings(self, candidate: Candidate, depth: int) -> dict[str, Any]:
        prefix = f"{self.steps[depth][0]}__"
        return {name.removeprefix(prefix): value for name, value in candidate.items() if name.startswith(prefix)}

    def _key(self, candidate: Candidate, depth: int, leaving_out: str | None = None) -> tuple[str, ...]:
        """What tells apart the outputs of the first `depth` steps."""
        kept = {name: value for name, value in candidate.items() if name != leaving_out}
        return tuple(identity(self._settings(kept, step)) for step in range(depth))


def identity(candidate: Candidate) -> str:
    """Equal for equal candidates. Objects count by their address, because their repr may be cut short."""
    plain = (int, float, str, type(None), np.generic)
    return repr(sorted((name, value if isinstance(value, plain) else [id(value)]) for name, value in candidate.items()))
