"""Running one job: tune on the inner folds, refit, predict the outer fold."""

import platform
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.traits import ClassifierTraits, FeatureTraits
from fer_bench.features.tables import Tables
from fer_bench.jobs import Job
from fer_bench.learners.chain.evaluator import MEMO_BYTES, Evaluator, Sides
from fer_bench.learners.chain.steps import Chain, ClassScores, checked_predictions, class_scores, guarded
from fer_bench.learners.feature_step import NumberedFaces
from fer_bench.protocols import Fold
from fer_bench.pruners import Pruner, Split
from fer_bench.results.outcome import Clock, History, Outcome, ScoredBatch, SearchRecord
from fer_bench.results.predictions import TEST, PredictionSet
from fer_bench.search.assembly import assemble
from fer_bench.search.loop import Search, planned_proposals
from fer_bench.search.scorer import LabelMetric, Measure, Scorer, SpareCore
from fer_bench.search.spaces import largest_values

_LIBRARIES = ("fer_bench", "numpy", "scipy", "scikit-learn", "numba", "optuna", "opencv-contrib-python-headless")
_ALONE_SAMPLE = 12
# Room for a few copies of a thousand reduced columns.
_MEMO_BYTES_AN_IMAGE = 24_000


class OuterResult(NamedTuple):
    """What the best candidate makes of the outer test images."""

    predicted: Array
    class_scores: ClassScores | None
    fit_seconds: float
    predict_seconds: float


class JobRun:
    """`y` holds class numbers. Call `search`, then `outcome`; only that reads the outer test rows."""

    _skips_fits = False

    def __init__(self, job: Job, tables: Tables, y: Array, fold: Fold, helpers: Sequence[SpareCore] = ()) -> None:
        self.job = job
        self.measure: Measure = LabelMetric(job.metric)
        self._tables, self._fold, self._helpers, self._images, self._y = tables, fold, helpers, len(y), np.tile(y, 2)
        self.chain, self.space, self.sampler = assemble(job)
        self._pruner = _pruner_of(job)
        self._splits = tuning_splits(job, fold, y, self._pruner)
        # The time of fits that were looked up and not made.
        self._skipped_seconds = 0.0
        self._warm_up_seconds = _timed(warm_up, job)[1]
        self.history, self._clock, self._alone_seconds = History(), Clock(), 0.0
        self._tuning_score: float | None = None

    def evaluator(self, splits: list[Split] | None = None) -> Evaluator:
        """With a cold memo. Its splits are by default those of `tuning_splits`."""
        splits = splits or self._splits
        return Evaluator(
            self.chain,
            lambda train, test: Sides(self.faces(train), self.faces(test)),
            self._y,
            splits,
            largest=largest_values(self.space),
            sharing=self.job.sharing,
            memo_bytes=memo_bytes(len(splits[0][0])),
        )

    @property
    def inner_folds(self) -> int:
        return len(self._fold.inner)

    def faces(self, numbers: Array) -> Any:
        return NumberedFaces(self._tables, numbers)

    def search(self, journal: Sequence[ScoredBatch] = ()) -> Iterator[ScoredBatch]:
        """Tune, going on from `journal`, and yield what is new for it."""
        job, evaluator, folds = self.job, self.evaluator(), self.inner_folds
        if self.sampler is None or not self.space:
            # Rows are chosen by their tuning scores, so one with nothing to tune needs a score too.
            self._tuning_score = Scorer(evaluator, self.measure, folds)([{}])[0].value
            return
        scorer = Scorer(evaluator, self.measure, folds, self._pruner, self._helpers)
        # What a pruner stops depends on the batches, which must then be the same on any number of cores.
        grid_batches = 1 + len(self._helpers) if type(self._pruner) is Pruner else 1
        skipped = (lambda: self._skipped_seconds) if self._skips_fits else None
        search = Search(
            scorer,
            self.space,
            self.sampler,
            job.sharing,
            self.chain.unused,
            grid_batches,
            self._pruner.field_size,
            skipped,
        )
        self.history = search.history
        yield from search.run(planned_proposals(self.space, self.sampler, job.budget), job.budget_seconds, journal)
        self._clock = search.clock
        if (best := self.history.best_position()) is None:
            raise ValueError(f"every candidate failed. {Counter(self.history.failures.values()).most_common(1)[0][0]}")
        self._tuning_score = self.history.scores[best]
        self._alone_seconds = self._estimate_alone(evaluator) if job.sharing else self._clock.cpu_seconds

    @property
    def best_params(self) -> dict[str, Any]:
        best = self.history.best_position()
        return {} if best is None else self.history.candidate(best)

    def refit(self, images: Array | None = None) -> Chain:
        """The best candidate, fitted on the training fold or on `images`."""
        numbers = _training(self.job, self._fold.train if images is None else images, self._images)
        return self.chain.fitted(self.best_params, self.faces(numbers), self._y[numbers])

    def outcome(self) -> Outcome:
        predicted, scores, fit_seconds, predict_seconds = self._outer_result()
        return Outcome(
            predictions={TEST: self._stored(self._fold.test, predicted, scores, self._fold.train)},
            search=self._search_record() if self.history.proposals else None,
            tuning_score=self._tuning_score,
            fit_seconds=fit_seconds,
            predict_seconds=predict_seconds,
            warm_up_seconds=self._warm_up_seconds,
            host=platform.node(),
            versions=versions_for(self.job),
        )

    def _search_record(self) -> SearchRecord:
        params = self.best_params
        return SearchRecord(
            history=self.history,
            best_params=params,
            on_edge=[name for name, value in params.items() if self.space[name].is_edge(value)],
            **self._clock._asdict(),
            alone_seconds=self._alone_seconds,
            workers=1 + len(self._helpers),
        )

    def _outer_result(self) -> OuterResult:
        classes, (chain, fit_seconds) = np.unique(self._y[self._fold.train]), _timed(self.refit)
        started = time.process_time()
        rows = chain.final_input(self.faces(self._fold.test))
        predicted = checked_predictions(chain.final.predict(guarded(chain.final, rows)), classes, len(self._fold.test))
        predict_seconds = time.process_time() - started
        return OuterResult(predicted, class_scores(chain.final, rows, len(classes)), fit_seconds, predict_seconds)

    def _stored(self, faces: Array, predicted: Array, scores: ClassScores | None, trained_on: Array) -> PredictionSet:
        if scores is None:
            return PredictionSet.of(faces, predicted)
        table = np.full((len(faces), int(self._y.max()) + 1), np.nan)
        table[:, np.unique(self._y[trained_on])] = scores.values.round(6)
        return PredictionSet.of(faces, predicted, table, scores.kind)

    def _estimate_alone(self, evaluator: Evaluator) -> float:
        """Time a random sample of the proposals by themselves, for about a tenth of the search's time at most."""
        scores, folds = self.history.scores, self.inner_folds
        fitted = [position for position in range(len(scores)) if position not in self.history.failures]
        times: list[float] = []
        # Each job draws others, so that a row's mean does not rest on the same few points of a grid.
        generator = np.random.default_rng([self.job.seed, self.job.fold])
        for position in generator.permutation(fitted)[:_ALONE_SAMPLE]:
            # One that was stopped early may not fit every fold, but it did fit the first, or a part of it.
            fold = 0 if scores[position] is None else len(times) % folds
            times.append(evaluator.seconds_alone(fold, self.history.candidate(position)))
            if sum(times) > max(0.1, self._clock.cpu_seconds / 10) and (len(times) > 3 or sum(times) > 1):
                break
        # One pause, as for garbage collection, would otherwise be multiplied by every proposal.
        capped = np.minimum(times, 4 * np.median(times))
        return float(capped.mean()) * folds * len(fitted)


def tuning_splits(job: Job, fold: Fold, y: Array, pruner: Pruner | None = None) -> list[Split]:
    """The inner folds, then the pruner's subsamples."""
    folds = [(_training(job, train, len(y)), test) for train, test in fold.inner]
    return folds + (pruner or _pruner_of(job)).subsamples(folds, np.tile(y, 2))


def outer_split(job: Job, fold: Fold, y: Array) -> Split:
    return _training(job, fold.train, len(y)), fold.test


def _training(job: Job, images: Array, set_size: int) -> Array:
    """Mirror images join the training side alone, after the split."""
    return np.r_[images, images + set_size] if job.pipeline.mirror else images


def _pruner_of(job: Job) -> Pruner:
    return catalog.build("pruner", job.pruner.name, job.pruner.options)


def memo_bytes(training_images: int) -> int:
    return max(MEMO_BYTES, _MEMO_BYTES_AN_IMAGE * training_images)


def warm_up(job: Job) -> None:
    catalog.traits(ClassifierTraits, job.pipeline.classifier.name).warm_up()


@cache
def library_versions(*optional: str) -> dict[str, str]:
    names = (*_LIBRARIES, *filter(find_spec, optional))
    return {"python": platform.python_version(), **{name: version(name) for name in names}}


def versions_for(job: Job) -> dict[str, str]:
    traits = (catalog.traits(FeatureTraits, feature.name) for feature in job.pipeline.features.values())
    return library_versions(*(name for each in traits for name in each.libraries))


def _timed(function: Any, *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return function(*arguments), time.process_time() - started
