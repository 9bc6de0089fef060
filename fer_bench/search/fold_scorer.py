"""Scoring a batch on a job's inner folds: stopping poor candidates early, and sharing folds out to helpers."""

import time
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeAlias

from fer_bench.search.evaluator import Candidate, Evaluator, Failure
from fer_bench.search.loop import Result, Scored

# Paths of candidates, each with the fold to score it on. A path's scores depend on nothing outside it.
Share: TypeAlias = list[tuple[int, list[Candidate]]]
# The accuracies of each path, and the CPU seconds that they took.
ShareScores: TypeAlias = tuple[list[list[float | Failure]], float]
# Starts on a share in another process, and returns a function that waits for its scores.
Helper: TypeAlias = Callable[[Share], Callable[[], ShareScores]]


def score_share(evaluator: Evaluator, share: Share) -> ShareScores:
    started = time.process_time()
    return [evaluator.accuracies(fold, path) for fold, path in share], time.process_time() - started


class FoldScorer:
    """With a `margin`, a candidate stops once its mean so far trails the leader's on those folds by more."""

    def __init__(self, evaluator: Evaluator, helpers: Sequence[Helper] = (), margin: float | None = None) -> None:
        self._evaluator, self._helpers, self._margin = evaluator, helpers, margin

    def __call__(self, candidates: Sequence[Candidate], leader: list[float] | None) -> Scored:
        folds = range(len(self._evaluator.splits))
        racing = self._margin is not None and leader is not None
        results: list[Result] = [[] for _ in candidates]
        cpu_seconds = 0.0
        for stage in [[fold] for fold in folds] if racing else [list(folds)]:
            running = [position for position, result in enumerate(results) if isinstance(result, list)]
            paths = [[running[at] for at in path] for path in self._evaluator.paths([candidates[at] for at in running])]
            units = [(fold, path) for fold in stage for path in paths]
            scores, spent = self._score([(fold, [candidates[at] for at in path]) for fold, path in units])
            cpu_seconds += spent
            for (_, path), accuracies in zip(units, scores, strict=True):
                for position, accuracy in zip(path, accuracies, strict=True):
                    if isinstance(so_far := results[position], list):
                        results[position] = accuracy if isinstance(accuracy, Failure) else [*so_far, accuracy]
            results = [self._raced(result, leader) for result in results]
        return Scored(results, cpu_seconds)

    def _raced(self, result: Result, leader: list[float] | None) -> Result:
        if self._margin is None or leader is None or not isinstance(result, list) or len(result) == len(leader):
            return result
        deficit = fmean(leader[: len(result)]) - fmean(result)
        return fmean(leader) - deficit if deficit > self._margin / len(result) ** 0.5 else result

    def _score(self, units: Share) -> ShareScores:
        lanes = max(1, min(len(units), 1 + len(self._helpers)))
        own, *others = (units[len(units) * lane // lanes : len(units) * (lane + 1) // lanes] for lane in range(lanes))
        waiting = [helper(share) for helper, share in zip(self._helpers, others, strict=False)]
        scores, _ = score_share(self._evaluator, own)
        helped = [wait() for wait in waiting]
        return scores + [path for paths, _ in helped for path in paths], sum(seconds for _, seconds in helped)
