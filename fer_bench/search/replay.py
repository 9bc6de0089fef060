"""A job that fits nothing: its sampler and pruner run as ever, and read their scores from surfaces."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.scores import Failure
from fer_bench.jobs import Job
from fer_bench.learners.candidates import Candidate
from fer_bench.learners.evaluator import Evaluator
from fer_bench.learners.interface import series_seconds
from fer_bench.protocols import Fold
from fer_bench.results.predictions import PredictionSet
from fer_bench.results.surfaces import Surface
from fer_bench.search.job_run import JobRun, OuterResult
from fer_bench.search.surfaces import Points


class FoldSurfaces(NamedTuple):
    # In the order of `tuning_splits`.
    tuning: list[Surface]
    outer: Surface


class ReplayRun(JobRun):
    """Its times are the sampler's own, plus what the surfaces say that the fits would have taken."""

    _skips_fits = True

    def __init__(self, job: Job, surfaces: FoldSurfaces, y: Array, fold: Fold) -> None:
        super().__init__(job, {}, y, fold)
        self.measure = self._looked_up
        self._surfaces, self._points = surfaces, Points(self.learner, job.sharing)
        self._unprepared = set(range(len(surfaces.tuning)))

    def _looked_up(self, evaluator: Evaluator, split: int, candidates: Sequence[Candidate]) -> list[float | Failure]:
        surface, numbers = self._surfaces.tuning[split], [self._points.number(each) for each in candidates]
        length = self._points.series_length
        for series, count in Counter(number // length for number in numbers).items():
            whole = surface.series_seconds.item(series)
            self._skipped_seconds += series_seconds(whole, surface.single_share, count, length)
        if split in self._unprepared:
            self._unprepared.remove(split)
            self._skipped_seconds += surface.setup_seconds
        return [_failure(surface, number) or surface.values.item(number) for number in numbers]

    def _estimate_alone(self, evaluator: Evaluator) -> float:
        fitted = [position for position in range(len(self.history.scores)) if position not in self.history.failures]
        series = (
            np.array([self._points.number(self.history.candidate(at)) for at in fitted]) // self._points.series_length
        )
        folds = self._surfaces.tuning[: self.inner_folds]
        return float(sum(surface.series_seconds[series].sum() * surface.alone_share for surface in folds))

    def _outer_result(self) -> OuterResult:
        surface, number = self._surfaces.outer, self._points.number(self.best_params)
        if failure := _failure(surface, number):
            raise ValueError(f"the best candidate cannot be fitted on the whole training fold. {failure.reason}")
        alone = surface.series_seconds[number // self._points.series_length] * surface.alone_share
        return OuterResult(
            PredictionSet.of(self._fold.test, surface.values[number]), float(surface.setup_seconds + alone), 0.0
        )


def _failure(surface: Surface, number: int) -> Failure | None:
    reason = surface.failures.item(number)
    return None if reason < 0 else Failure(str(surface.reasons[reason]))
