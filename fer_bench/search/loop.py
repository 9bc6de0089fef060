"""The ask-and-tell loop between an Optuna sampler and the evaluator."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import TrialState
from sklearn.pipeline import Pipeline

from fer_bench.samplers import GridSampler
from fer_bench.search.evaluator import Candidate, Failure, identity
from fer_bench.search.job import Trace
from fer_bench.search.ranges import Range

Space: TypeAlias = Mapping[str, Range]
Scorer: TypeAlias = Callable[[Sequence[Candidate]], list[list[float] | Failure]]

# Random proposals do not depend on scores, so they can share work as a generation does.
_RANDOM_BATCH = 20


@dataclass
class Search:
    trace: Trace = field(default_factory=Trace)
    fold_scores: dict[str, list[float] | Failure] = field(default_factory=dict)
    evaluations: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    sampler_seconds: float = 0.0


def in_sharing_order(space: Space, pipeline: Pipeline) -> dict[str, Range]:
    """By step, and within a step with the parameter that is cheapest to change last."""
    steps = {name: (position, step) for position, (name, step) in enumerate(pipeline.steps)}

    def place(name: str) -> tuple[int, bool, str]:
        step_name, _, parameter = name.partition("__")
        position, step = steps[step_name]
        return position, parameter in (getattr(step, "path_parameter", ""), getattr(step, "prefix_parameter", "")), name

    return {name: space[name] for name in sorted(space, key=place)}


def largest_values(space: Space) -> dict[str, int]:
    """The top of each range of whole numbers."""
    return {name: max(each.extremes) for name, each in space.items() if all(type(end) is int for end in each.extremes)}


def distributions(space: Space) -> dict[str, BaseDistribution]:
    """Optuna's view: step numbers for a stepped range, because it has no stepped log range of its own."""
    return {name: _distribution(each) for name, each in space.items()}


def _distribution(values: Range) -> BaseDistribution:
    if values.count is None:
        return FloatDistribution(values.low, values.high, log=values.kind == "log")
    return CategoricalDistribution(range(values.count)) if values.kind == "choice" else IntDistribution(0, values.count - 1)


def planned_proposals(space: Space, sampler: BaseSampler | None, budget: int | None) -> int:
    if sampler is None or not space:
        return 0
    return sampler.size if isinstance(sampler, GridSampler) else budget or 0


def run_search(score: Scorer, space: Space, sampler: BaseSampler, proposals: int, sharing: bool = True) -> Search:
    """With `sharing`, a repeated proposal gets its earlier score without being fitted again."""
    search, axes = Search(Trace(params={name: [] for name in space})), distributions(space)
    started, cpu_started = time.perf_counter(), time.process_time()
    study = _quiet_study(sampler)
    scoring_seconds = 0.0
    while (asked := len(search.trace.scores)) < proposals:
        trials = [study.ask(axes) for _ in range(min(_batch_size(sampler, study, asked), proposals - asked))]
        candidates = [{name: space[name].value(at) for name, at in trial.params.items()} for trial in trials]
        keys = [identity(candidate) for candidate in candidates]
        pairs = list(zip(keys, candidates, strict=True))
        fresh = [pair for pair in dict(pairs).items() if pair[0] not in search.fold_scores] if sharing else pairs

        scoring_started = time.perf_counter()
        results = dict(zip((key for key, _ in fresh), score([candidate for _, candidate in fresh]), strict=True))
        scoring_seconds += time.perf_counter() - scoring_started

        now = time.perf_counter() - started
        for trial, (key, candidate) in zip(trials, pairs, strict=True):
            search.evaluations += key not in search.fold_scores
            result = search.fold_scores[key] if key in search.fold_scores else results[key]
            search.fold_scores[key] = result
            mean = _record(search, candidate, result, now)
            study.tell(trial, mean, TrialState.FAIL if mean is None else TrialState.COMPLETE)
    search.seconds, search.cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    search.sampler_seconds = search.seconds - scoring_seconds
    return search


def _record(search: Search, candidate: dict[str, Any], result: list[float] | Failure, seconds: float) -> float | None:
    trace = search.trace
    if not isinstance(result, Failure) and math.isnan(sum(result)):
        result = Failure("the score is not a number")
    if isinstance(result, Failure):
        trace.failures[len(trace.scores)] = result.reason
    # Rounding makes equal accuracies tie exactly, whatever folds they came from.
    mean = None if isinstance(result, Failure) else float(f"{math.fsum(result) / len(result):.12g}")
    for name, value in candidate.items():
        trace.params[name].append(value)
    trace.scores.append(mean)
    trace.seconds.append(round(seconds, 6))
    trace.evaluations.append(search.evaluations)
    return mean


def _batch_size(sampler: BaseSampler, study: optuna.Study, number: int) -> int:
    if hasattr(sampler, "batch_size"):
        return sampler.batch_size(study, number)
    return _RANDOM_BATCH if isinstance(sampler, RandomSampler) else 1


def _quiet_study(sampler: BaseSampler) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(sampler=sampler, direction="maximize")
    finally:
        optuna.logging.set_verbosity(verbosity)
