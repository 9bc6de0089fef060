"""Running one job: tune on the inner folds, refit, predict the outer fold."""

import platform
import time
import warnings
from collections import Counter
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fer_bench.arrays import Array
from fer_bench.estimators import KernelSVM
from fer_bench.protocols import Fold
from fer_bench.search.assembly import assemble
from fer_bench.search.evaluator import Evaluator
from fer_bench.search.job import Costs, Job, Outcome
from fer_bench.search.loop import Search, largest_values, planned_proposals, run_search
from fer_bench.threads import single_threaded

_LIBRARIES = ("fer_bench", "numpy", "scipy", "scikit-learn", "numba", "optuna", "opencv-contrib-python-headless")
_ALONE_SAMPLE = 8


def run_job(job: Job, X: Array, y: Array, fold: Fold) -> Outcome:
    """`y` holds class numbers. The outer test rows are read only after the model is final."""
    with single_threaded(), warnings.catch_warnings(action="ignore"):
        pipeline, space, sampler = assemble(job)
        warm_up_seconds = _timed(warm_up)[1] if isinstance(pipeline[-1], KernelSVM) else 0.0
        search, best, alone_seconds = Search(), None, 0.0
        if sampler is not None and space:
            evaluator = Evaluator(pipeline, X, y, fold.inner, largest=largest_values(space), sharing=job.sharing)
            search = run_search(evaluator.scores, space, sampler, planned_proposals(space, sampler, job.budget), job.sharing)
            if (best := search.trace.best_position()) is None:
                reason = Counter(search.trace.failures.values()).most_common(1)[0][0]
                raise ValueError(f"every candidate failed. {reason}")
            alone_seconds = _estimate_alone(evaluator, search) if job.sharing else search.seconds
            del evaluator

        params = {} if best is None else search.trace.candidate(best)
        _, fit_seconds = _timed(pipeline.set_params(**params).fit, X[fold.train], y[fold.train])
        predicted, predict_seconds = _timed(pipeline.predict, X[fold.test])
        return Outcome(
            trace=search.trace,
            best_params=params,
            tuning_score=None if best is None else search.trace.scores[best],
            on_edge=[name for name, value in params.items() if space[name].is_edge(value)],
            predicted=predicted.tolist(),
            class_scores=_stored_scores(pipeline, X[fold.test], int(y.max()) + 1),
            costs=Costs(
                search_seconds=search.seconds,
                search_cpu_seconds=search.cpu_seconds,
                sampler_seconds=search.sampler_seconds,
                alone_seconds=alone_seconds,
                fit_seconds=fit_seconds,
                predict_seconds=predict_seconds,
                warm_up_seconds=warm_up_seconds,
                proposals=len(search.trace.scores),
                evaluations=search.evaluations,
            ),
            host=platform.node(),
            versions=library_versions(),
        )


@cache
def warm_up() -> None:
    """Compile or load the SVM solver, so that no search is charged for it."""
    X, y = np.eye(4), np.arange(4) % 2
    KernelSVM().fit(X, y).predict(X)


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def class_scores(pipeline: Pipeline, X: Array) -> Array | None:
    """(len(X), classes seen in training), higher for the likelier class; None if the classifier has none."""
    for method in ("predict_proba", "decision_function"):
        if hasattr(pipeline, method):
            scores = getattr(pipeline, method)(X)
            return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return None


def _stored_scores(pipeline: Pipeline, X: Array, classes: int) -> list[list[float | None]] | None:
    if (scores := class_scores(pipeline, X)) is None:
        return None
    table = np.full((len(X), classes), None)
    table[:, pipeline.classes_] = scores.astype(np.float64).round(6)
    return table.tolist()


def _estimate_alone(evaluator: Evaluator, search: Search) -> float:
    """Time a random sample of the proposals by themselves, for at most about a tenth of the search's time."""
    fitted = [position for position, score in enumerate(search.trace.scores) if score is not None]
    times: list[float] = []
    for position in np.random.default_rng(0).permutation(fitted)[:_ALONE_SAMPLE]:
        times.append(evaluator.seconds_alone(len(times) % len(evaluator.splits), search.trace.candidate(position)))
        if sum(times) > max(0.05, search.seconds / 10):
            break
    return float(np.mean(times)) * len(evaluator.splits) * len(fitted)


def _timed(function: Any, *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started
