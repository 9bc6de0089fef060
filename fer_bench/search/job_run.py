"""Running one job: a search if there is anything to tune, then the fits that give its prediction sets."""

import platform
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from optuna.samplers import BaseSampler

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.samples import Samples
from fer_bench.features.tables import Tables
from fer_bench.jobs import Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.evaluator import Data, Evaluator, Sides, SpareCore, Split
from fer_bench.learners.feature_input import SampleRows, feature_key
from fer_bench.learners.fold_fits import FoldFits
from fer_bench.learners.inner_products import InnerProducts, shared_products
from fer_bench.learners.interface import Fitted
from fer_bench.learners.kinds import learner_of
from fer_bench.learners.predicted import Predicted
from fer_bench.metrics.scores import metric_of
from fer_bench.protocols import Fold
from fer_bench.pruners import Pruner
from fer_bench.results.outcome import Clock, History, Outcome, ScoredBatch, SearchRecord
from fer_bench.results.predictions import TEST, TUNING, PredictionSet
from fer_bench.search.assembly import BASELINE_STREAM, assemble, mask_maker
from fer_bench.search.corrupted_tests import corrupted_predictions
from fer_bench.search.loop import Search, planned_proposals
from fer_bench.search.mask_baselines import baseline_predictions
from fer_bench.search.prediction_sets import HeldOut, out_of_fold, prediction_set
from fer_bench.search.scorer import LabelMetric, Measure, Scorer, mean_score, penalty_of
from fer_bench.search.splits import SampleSplit, outer_split, pruner_of, tuning_splits

_LIBRARIES = ("fer_bench", "numpy", "scipy", "scikit-learn", "numba", "optuna", "opencv-contrib-python-headless")
_ALONE_SAMPLE = 12


class OuterResult(NamedTuple):
    """What the best candidate makes of the outer test images."""

    predictions: PredictionSet
    fit_seconds: float
    predict_seconds: float


class _OneFit(Evaluator):
    """Predicts with a fit that is made elsewhere, whatever the candidate."""

    def __init__(self, data: Data, splits: Sequence[Split], fit: Callable[[], Fitted]) -> None:
        super().__init__(data, splits)
        self._fit = fit

    def predict(self, split: int, candidate: Candidate) -> Predicted:
        return self._fit().predict(self.data.inputs(*self.splits[split]).test)


class JobRun:
    """`y` holds class numbers. Call `search`, then `outcome`; only that reads the outer test rows.

    If it `is_compared` with other samplers' jobs, it shares their decompositions, and counts their time as its own.
    It then also estimates its search's time without any sharing.
    """

    _skips_fits = False

    def __init__(
        self,
        job: Job,
        tables: Tables,
        y: Array,
        fold: Fold,
        spare_cores: Sequence[SpareCore] = (),
        is_compared: bool = False,
    ) -> None:
        self.job, self._is_compared = job, is_compared
        self.measure: Measure = LabelMetric(job.metric)
        self._tables, self._fold, self._spare_cores, self._y = tables, fold, spare_cores, y
        self.learner, self.sampler = assemble(job)
        self._pruner = pruner_of(job)
        self._splits = self._tuning_splits()
        shared = job.data_digest, job.pipeline.digest, job.fold_digest
        self._fold_fits = FoldFits(shared) if is_compared and job.sharing else None
        # The time of fits that were looked up in a replay.
        self._skipped_seconds = 0.0
        # Neither is the search's cost, since it depends on which jobs ran before whether they take any time.
        self._products, products_seconds = timed(self._inner_products)
        self._warm_up_seconds = timed(self.learner.warm_up)[1] + products_seconds
        self.history, self._clock = History(), Clock()
        self._alone_seconds: float | None = None
        self._tuning_score: float | None = None
        self._predictions: dict[str, PredictionSet] = {}

    def evaluator(self, splits: list[SampleSplit] | None = None) -> Evaluator:
        """A new one, with nothing remembered. Its splits are by default those of `tuning_splits`."""
        return self.learner.evaluator(self.data, splits or self._splits, self.job.sharing)

    @property
    def data(self) -> Data:
        return Data(lambda train, test: Sides(self.inputs(train), self.inputs(test)), lambda side: self._y[side.faces])

    @property
    def inner_folds(self) -> int:
        return len(self._fold.inner)

    def inputs(self, samples: Samples) -> SampleRows:
        return SampleRows(self._tables, samples, self._products, self._fold_fits)

    def search(self, journal: Sequence[ScoredBatch] = ()) -> Iterator[ScoredBatch]:
        """Tune, going on from `journal`, and yield what is new for it."""
        evaluator = self.evaluator()
        if self.sampler is not None and self.learner.space:
            yield from self._tune(evaluator, self.sampler, journal)
            if not self.job.sharing:
                self._alone_seconds = self._clock.cpu_seconds
            elif self._is_compared or self._skips_fits:
                self._alone_seconds = self._estimate_alone(evaluator)
            if self._skips_fits:
                return
        if self._tunes_on_whole_fold:
            evaluator = _OneFit(self.data, self._splits, lambda: self._last_fit[0])
        score = self._predict_tuning(evaluator)
        if not self.history.proposals:
            # Rows are chosen by their tuning scores, so one with nothing to tune needs a score too.
            self._tuning_score = score

    def _tune(
        self, evaluator: Evaluator, sampler: BaseSampler, journal: Sequence[ScoredBatch]
    ) -> Iterator[ScoredBatch]:
        job, folds = self.job, self.inner_folds
        scorer = Scorer(evaluator, self.measure, folds, self._pruner, self._spare_cores, penalty_of(self.learner.space))
        # What a pruner stops depends on the batches, which must then be the same on any number of cores.
        grid_batches = 1 + len(self._spare_cores) if type(self._pruner) is Pruner else 1
        search = Search(
            scorer,
            self.learner.space,
            sampler,
            job.sharing,
            self.learner.unused,
            grid_batches,
            self._pruner.field_size,
            self._seconds_not_spent,
            mask_maker(job),
            time.process_time if self._skips_fits else time.perf_counter,
        )
        self.history = search.history
        proposals = planned_proposals(self.learner.space, sampler, job.budget)
        yield from search.run(proposals, job.budget_seconds, journal)
        self._clock = search.clock
        if (best := self.history.best_position()) is None:
            stopped = f" or was stopped by {job.pruner.name}" if self.history.stopped else ""
            reasons = [reason for reason, _ in Counter(self.history.failures.values()).most_common(1)]
            raise ValueError(" ".join([f"every candidate failed{stopped}.", *reasons]))
        self._tuning_score = self.history.scores[best]

    @property
    def best_params(self) -> dict[str, Any]:
        best = self.history.best_position()
        return {} if best is None else self.history.candidate(best)

    def refit(self, candidate: Candidate | None = None) -> Fitted:
        """The best candidate, or another, fitted on the whole training fold."""
        samples = self.job.pipeline.training_samples(self._fold.train)
        chosen = self.best_params if candidate is None else candidate
        return self.learner.fit(chosen, self.inputs(samples), self._y[samples.faces])

    def outcome(self) -> Outcome:
        test, fit_seconds, predict_seconds = self._outer_result()
        return Outcome(
            predictions={TEST: test, **self._predictions, **self._mask_baselines()},
            search=self._search_record() if self.history.proposals else None,
            tuning_score=self._tuning_score,
            fit_seconds=fit_seconds,
            predict_seconds=predict_seconds,
            warm_up_seconds=self._warm_up_seconds,
            host=platform.node(),
            versions=versions_for(self.job),
        )

    @property
    def _tunes_on_whole_fold(self) -> bool:
        """As with a set's own validation part. The last fit is then the one that gives the tuning predictions too."""
        (train, _), *others = self._fold.inner
        return not (others or self.learner.is_costly) and np.array_equal(train, self._fold.train)

    @cached_property
    def _last_fit(self) -> tuple[Fitted, float]:
        before = self._seconds_not_spent()
        fitted, seconds = timed(self.refit)
        return fitted, seconds + self._seconds_not_spent() - before

    def _seconds_not_spent(self) -> float:
        """The CPU time so far of the fits that count as this job's, though it did not make them."""
        return self._skipped_seconds + (self._fold_fits.borrowed_seconds if self._fold_fits else 0)

    def _inner_products(self) -> dict[str, InnerProducts]:
        if self._skips_fits or not self.job.sharing:
            return {}
        keys = [feature_key(feature, feature.options) for feature in self.learner.decomposed_features]
        sides = [self._fold.train, *(train for train, _ in self._fold.inner)]
        return shared_products(self._tables, keys, self.job.pipeline.training_variants, [len(each) for each in sides])

    def _mask_baselines(self) -> dict[str, PredictionSet]:
        job, mask = self.job, self.job.pipeline.mask
        if not (mask and mask.baselines and self.history.proposals):
            return {}
        evaluator = self.evaluator([*self._splits[: self.inner_folds], outer_split(job, self._fold)])
        seed = [job.seed, job.fold, BASELINE_STREAM]
        return baseline_predictions(self.learner, self.best_params, evaluator, self.measure, seed)

    def _tuning_splits(self) -> list[SampleSplit]:
        return tuning_splits(self.job, self._fold, self._y, self._pruner)

    def _search_record(self) -> SearchRecord:
        params = self.best_params
        return SearchRecord(
            history=self.history.as_stored(),
            best_params=params,
            on_edge=[name for name, value in params.items() if self.learner.space[name].is_edge(value)],
            **self._clock._asdict(),
            alone_seconds=self._alone_seconds,
            workers=1 + len(self._spare_cores),
        )

    def _predict_tuning(self, evaluator: Evaluator) -> float | None:
        """Keep the best candidate's out-of-fold predictions, and return their score. Both need it to fit every fold."""
        if (folds := out_of_fold(evaluator, self.inner_folds, self.best_params, self._y)) is None:
            return None
        # float32 halves the file.
        self._predictions[TUNING] = prediction_set(folds, np.float32)
        metric = partial(metric_of, self.job.metric)
        return mean_score([metric(each.classes[None], *evaluator.labels(at))[0] for at, each in enumerate(folds)])

    def _outer_result(self) -> OuterResult:
        fitted, fit_seconds = self._last_fit
        predicted, predict_seconds = timed(fitted.predict, self.inputs(Samples.of(self._fold.test)))
        tested = HeldOut.of(predicted, self._fold.train, self._fold.test, self._y)
        self._predictions |= corrupted_predictions(fitted, self._tables, self._fold, self._y)
        return OuterResult(prediction_set([tested], np.float64), fit_seconds, predict_seconds)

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


def warm_up(job: Job) -> None:
    learner_of(job.pipeline).warm_up()


@cache
def library_versions(*optional: str) -> dict[str, str]:
    names = (*_LIBRARIES, *filter(find_spec, optional))
    return {"python": platform.python_version(), **{name: version(name) for name in names}}


def versions_for(job: Job) -> dict[str, str]:
    traits = (catalog.traits(FeatureTraits, feature.name) for feature in job.pipeline.features.values())
    of_learner = learner_of(job.pipeline).libraries
    return library_versions(*of_learner, *(name for each in traits for name in each.libraries))


def timed(function: Any, *arguments: Any) -> tuple[Any, float]:
    """With the CPU seconds that it took."""
    started = time.process_time()
    return function(*arguments), time.process_time() - started
