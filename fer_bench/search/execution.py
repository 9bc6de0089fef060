"""Running one job: tune on the inner folds, refit, predict the outer fold."""

import platform
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fer_bench.core.arrays import Array
from fer_bench.estimators import KernelSVM
from fer_bench.protocols import Fold
from fer_bench.results.job import Batch, Clock, Costs, Job, Outcome, Trace
from fer_bench.search.assembly import assemble
from fer_bench.search.evaluator import Evaluator
from fer_bench.search.fold_scorer import FoldScorer, Helper
from fer_bench.search.loop import Search, planned_proposals
from fer_bench.search.spaces import largest_values
from fer_bench.search.steps import Tables

_LIBRARIES = ("fer_bench", "numpy", "scipy", "scikit-learn", "numba", "optuna", "opencv-contrib-python-headless")
_ALONE_SAMPLE = 12


class JobRun:
    """`y` holds class numbers. Call `search`, then `outcome`; only that reads the outer test rows."""

    def __init__(self, job: Job, tables: Tables, y: Array, fold: Fold, helpers: Sequence[Helper] = ()) -> None:
        self.job, self._fold, self._helpers, self._images = job, fold, helpers, len(y)
        self.pipeline, self.space, self.sampler = assemble(job, tables)
        self._y = np.tile(y, 2)
        self._warm_up_seconds = _timed(warm_up)[1] if isinstance(self.pipeline[-1], KernelSVM) else 0.0
        self.trace, self._clock, self._alone_seconds = Trace(), Clock(), 0.0

    def evaluator(self) -> Evaluator:
        """With a cold memo."""
        splits = [(self._training(train), test) for train, test in self._fold.inner]
        numbers, largest = np.arange(len(self._y)), largest_values(self.space)
        return Evaluator(self.pipeline, numbers, self._y, splits, largest=largest, sharing=self.job.sharing)

    def search(self, journal: Sequence[Batch] = ()) -> Iterator[Batch]:
        """Tune, going on from `journal`, and yield what is new for it."""
        if self.sampler is None or not self.space:
            return
        job, evaluator = self.job, self.evaluator()
        scorer = FoldScorer(evaluator, self._helpers, getattr(self.sampler, "stop_margin", None))
        search = Search(scorer, self.space, self.sampler, job.sharing, lanes=1 + len(self._helpers))
        self.trace = search.trace
        yield from search.run(planned_proposals(self.space, self.sampler, job.budget), job.budget_seconds, journal)
        self._clock = search.clock
        if self.trace.best_position() is None:
            raise ValueError(f"every candidate failed. {Counter(self.trace.failures.values()).most_common(1)[0][0]}")
        self._alone_seconds = self._estimate_alone(evaluator) if job.sharing else self._clock.cpu_seconds

    @property
    def best_params(self) -> dict[str, Any]:
        best = self.trace.best_position()
        return {} if best is None else self.trace.candidate(best)

    def refit(self) -> Pipeline:
        numbers = self._training(self._fold.train)
        return self.pipeline.set_params(**self.best_params).fit(numbers, self._y[numbers])

    def outcome(self) -> Outcome:
        params, best = self.best_params, self.trace.best_position()
        pipeline, fit_seconds = _timed(self.refit)
        predicted, predict_seconds = _timed(pipeline.predict, self._fold.test)
        return Outcome(
            trace=self.trace,
            best_params=params,
            tuning_score=None if best is None else self.trace.scores[best],
            on_edge=[name for name, value in params.items() if self.space[name].is_edge(value)],
            predicted=predicted.tolist(),
            class_scores=_stored_scores(pipeline, self._fold.test, int(self._y.max()) + 1),
            costs=Costs(
                search_seconds=self._clock.seconds,
                search_cpu_seconds=self._clock.cpu_seconds,
                sampler_seconds=self._clock.sampler_seconds,
                alone_seconds=self._alone_seconds,
                fit_seconds=fit_seconds,
                predict_seconds=predict_seconds,
                warm_up_seconds=self._warm_up_seconds,
                proposals=len(self.trace.scores),
                evaluations=self.trace.evaluations[-1] if self.trace.evaluations else 0,
            ),
            workers=1 + len(self._helpers),
            host=platform.node(),
            versions=library_versions(),
        )

    def _training(self, images: Array) -> Array:
        """Mirror images join the training side alone, after the split."""
        return np.r_[images, images + self._images] if self.job.pipeline.mirror else images

    def _estimate_alone(self, evaluator: Evaluator) -> float:
        """Time a random sample of the proposals by themselves, for about a tenth of the search's time at most."""
        fitted = [position for position in range(len(self.trace.scores)) if position not in self.trace.failures]
        times: list[float] = []
        for position in np.random.default_rng(0).permutation(fitted)[:_ALONE_SAMPLE]:
            # One that was stopped early may not fit every fold, but it did fit the first.
            fold = 0 if self.trace.scores[position] is None else len(times) % len(evaluator.splits)
            times.append(evaluator.seconds_alone(fold, self.trace.candidate(position)))
            if sum(times) > max(0.1, self._clock.seconds / 10) and (len(times) > 3 or sum(times) > 1):
                break
        # One pause, as for garbage collection, would otherwise be multiplied by every proposal.
        capped = np.minimum(times, 4 * np.median(times))
        return float(capped.mean()) * len(evaluator.splits) * len(fitted)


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
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            return scores if scores.shape[1] == len(pipeline.classes_) else None
    return None


def _stored_scores(pipeline: Pipeline, X: Array, classes: int) -> list[list[float | None]] | None:
    if (scores := class_scores(pipeline, X)) is None:
        return None
    table = np.full((len(X), classes), None)
    table[:, pipeline.classes_] = scores.astype(np.float64).round(6)
    return table.tolist()


def _timed(function: Any, *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started
