"""The ask-and-tell loop between an Optuna sampler and the evaluator."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import optuna
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import TrialState

from fer_bench.core.cache import fingerprint
from fer_bench.results.job import Batch, Clock, Trace
from fer_bench.samplers import GridSampler
from fer_bench.search.evaluator import Candidate, Failure, identity
from fer_bench.search.spaces import Space, distributions

MAX_PROPOSALS = 1_000_000
# Random proposals do not depend on scores, so they can share work as a generation does.
_RANDOM_BATCH = 20

# A score for each fold; or an estimate of their mean, for a candidate that was stopped early.
Result: TypeAlias = list[float] | float | Failure


class Scored(NamedTuple):
    results: Sequence[Result]
    # Spent in other processes.
    cpu_seconds: float = 0.0


# It is also given the best candidate's fold scores so far, if there are any.
Scorer: TypeAlias = Callable[[Sequence[Candidate], list[float] | None], Scored]


def planned_proposals(space: Space, sampler: BaseSampler | None, budget: int | None) -> int:
    """With no `budget`, only time ends the search."""
    if sampler is None or not space:
        return 0
    return sampler.size if isinstance(sampler, GridSampler) else budget or MAX_PROPOSALS


class Search:
    """With `sharing`, a repeated proposal gets its earlier score without being fitted again.

    A grid is asked for `lanes` of its batches at a time, to keep that many workers busy.
    """

    def __init__(self, score: Scorer, space: Space, sampler: BaseSampler, sharing: bool = True, lanes: int = 1) -> None:
        self.trace = Trace(params={name: [] for name in space})
        self.clock = Clock()
        self._score, self._space, self._sampler, self._sharing, self._lanes = (score, space, sampler, sharing, lanes)
        self._study = _quiet_study(sampler)
        self._results: dict[str, Result] = {}
        self._leader: list[float] | None = None
        counts = [values.count or math.inf for values in space.values()]
        self._size = math.prod(counts)

    @property
    def evaluations(self) -> int:
        return len(self._results)

    def run(self, proposals: int, seconds: float | None = None, journal: Iterable[Batch] = ()) -> Iterator[Batch]:
        """Yield each new batch. The batches of an earlier attempt are replayed, with their times."""
        axes, recorded = distributions(self._space), iter(journal)
        while (asked := len(self.trace.scores)) < proposals and not self._out_of_time(seconds):
            started, cpu_started = time.perf_counter(), time.process_time()
            earlier = next(recorded, None)
            size = earlier.proposals if earlier else self._batch_size(asked)
            if size == 0:
                return
            trials = [self._study.ask(axes) for _ in range(min(size, proposals - asked))]
            points = [trial.params for trial in trials]
            candidates = [{name: self._space[name].value(at) for name, at in point.items()} for point in points]
            keys, digest = [identity(candidate) for candidate in candidates], fingerprint(points)
            pairs = list(zip(keys, candidates, strict=True))
            fresh = [pair for pair in dict(pairs).items() if pair[0] not in self._results] if self._sharing else pairs

            scoring_started = time.perf_counter()
            if earlier and earlier.digest == digest:
                scored = Scored([Failure(each) if isinstance(each, str) else each for each in earlier.results])
            else:
                # A sampler with no seed proposes others this time, and the rest of the journal is void.
                earlier, recorded = None, iter(())
                scored = self._score([candidate for _, candidate in fresh], self._leader)
            scoring_seconds = time.perf_counter() - scoring_started

            results = dict(zip((key for key, _ in fresh), scored.results, strict=True))
            for trial, (key, candidate) in zip(trials, pairs, strict=True):
                if key not in self._results:
                    self._results[key] = results[key]
                self._record(trial, candidate, self._results[key])
            spent = time.perf_counter() - started
            self.clock = (
                earlier.clock
                if earlier
                else Clock(
                    self.clock.seconds + spent,
                    self.clock.cpu_seconds + time.process_time() - cpu_started + scored.cpu_seconds,
                    self.clock.sampler_seconds + spent - scoring_seconds,
                )
            )
            self.trace.seconds += [round(self.clock.seconds, 6)] * len(trials)
            if not earlier:
                stored = [each.reason if isinstance(each, Failure) else each for each in scored.results]
                yield Batch(start=asked, proposals=len(trials), digest=digest, results=stored, clock=self.clock)

    def _out_of_time(self, seconds: float | None) -> bool:
        return seconds is not None and (self.clock.seconds >= seconds or self.evaluations >= self._size)

    def _batch_size(self, number: int) -> int:
        if isinstance(self._sampler, GridSampler):
            return self._sampler.batch_size(self._study, number) * self._lanes
        if hasattr(self._sampler, "batch_size"):
            return self._sampler.batch_size(self._study, number)
        return _RANDOM_BATCH if isinstance(self._sampler, RandomSampler) else 1

    def _record(self, trial: optuna.Trial, candidate: dict[str, Any], result: Result) -> None:
        trace, mean = self.trace, None
        if isinstance(result, float):
            trace.stopped.append(len(trace.scores))
            trial.report(result, step=0)
            self._study.tell(trial, state=TrialState.PRUNED)
        elif isinstance(result, Failure) or math.isnan(sum(result)):
            reason = result.reason if isinstance(result, Failure) else "the score is not a number"
            trace.failures[len(trace.scores)] = reason
            self._study.tell(trial, state=TrialState.FAIL)
        else:
            # Rounding makes equal accuracies tie exactly, whatever folds they came from.
            mean = float(f"{math.fsum(result) / len(result):.12g}")
            self._study.tell(trial, mean)
            if self._leader is None or math.fsum(result) > math.fsum(self._leader):
                self._leader = result
        for name, value in candidate.items():
            trace.params[name].append(value)
        trace.scores.append(mean)
        trace.evaluations.append(self.evaluations)


def _quiet_study(sampler: BaseSampler) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(sampler=sampler, direction="maximize")
    finally:
        optuna.logging.set_verbosity(verbosity)
