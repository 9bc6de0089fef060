"""Scoring other predictions for a row's own test faces, and pairing them with its plain ones."""

from collections.abc import Iterable
from dataclasses import replace

from fer_bench.analysis.predictions import PooledPredictions, interval_values, score_values
from fer_bench.analysis.studies.study import Line
from fer_bench.metrics.paired import difference
from fer_bench.metrics.scores import METRICS
from fer_bench.results.predictions import PredictionSet

SCORE_COLUMNS = list(score_values({}))
DROP_COLUMNS = ["metric", "drop", "drop_low", "drop_high", "p"]


def retested(plain: PooledPredictions, sets: Iterable[PredictionSet]) -> PooledPredictions:
    """`sets` has one for each of the folds of `plain`. The same faces count as there."""
    return replace(plain, by_fold=[each.classes.unpacked() for each in sets])


def counted_scores(predictions: PooledPredictions) -> Line:
    """Every metric, of the faces that rank a row."""
    scores = predictions.scores()
    return dict(score_values({metric: scores.of(metric) for metric in METRICS}))


def drop_values(plain: PooledPredictions, other: PooledPredictions, metric: str) -> Line:
    """How far `other` is below `plain`, paired over people."""
    drop = difference(plain.jackknife(metric), other.jackknife(metric))
    return {"metric": metric, **interval_values("drop", drop), "p": drop.p_value}
