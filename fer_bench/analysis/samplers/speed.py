"""How many times quicker one row is than another on the same folds. Every speed-up that is shown comes from here."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fer_bench.analysis.rows import Row
from fer_bench.core.arrays import Array
from fer_bench.metrics.paired import Noise, t_test
from fer_bench.metrics.scores import jackknife_variance

# All are CPU times.
Timed: TypeAlias = Literal["search_seconds", "alone_seconds", "fit_seconds"]

# A coarse clock gives a short job no time at all.
_SHORTEST_SECONDS = 1e-9


class SpeedUp(NamedTuple):
    """A ratio of mean times a job, with its 95% interval, and the p-value of the two being equal."""

    value: float
    # None for one job against one.
    low: float | None
    high: float | None
    p_value: float


def speed_up(row: Row, other: Row, timed: Timed = "search_seconds") -> SpeedUp | None:
    """Of two complete rows. None if either took no time, as a row that does not search does not."""
    if not (getattr(row.spent, timed) and getattr(other.spent, timed)):
        return None
    own, others = _seconds(row, timed), _seconds(other, timed)
    if (folds := own.shape[1]) > 1:
        gaps = _log_means_without_each_fold(others) - _log_means_without_each_fold(own)
        noises = [Noise(float(jackknife_variance(gaps)), folds - 1)]
    else:
        # The relative error of a mean is the error of its logarithm.
        noises = [Noise.of_mean((runs[:, 0] / runs.mean()).tolist()) for runs in (own, others) if len(runs) > 1]
    ratio = getattr(other.spent, timed) / getattr(row.spent, timed)
    _, low, high, p_value = t_test(math.log(ratio), noises)
    return SpeedUp(ratio, math.exp(low), math.exp(high), p_value) if noises else SpeedUp(ratio, None, None, p_value)


def _seconds(row: Row, timed: Timed) -> Array:
    """(seeds, folds)."""
    jobs = sorted(row.jobs, key=lambda job: (job.seed, job.fold))
    seconds = np.maximum([getattr(job.spent, timed) for job in jobs], _SHORTEST_SECONDS)
    return seconds.reshape(len({job.seed for job in jobs}), -1)


def _log_means_without_each_fold(seconds: Array) -> Array:
    by_fold = seconds.mean(axis=0)
    return np.log((by_fold.sum() - by_fold) / (len(by_fold) - 1))
