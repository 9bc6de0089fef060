"""Testing a job's fit on its test faces again, under each corruption."""

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.faces.corruptions.corrupted import Corruption
from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import Variant
from fer_bench.features.tables import Tables
from fer_bench.learners.feature_input import SampleRows
from fer_bench.learners.interface import Fitted
from fer_bench.protocols import Fold
from fer_bench.results.predictions import PredictionSet, corrupted_set
from fer_bench.search.prediction_sets import HeldOut, prediction_set


def corrupted_predictions(fitted: Fitted, tables: Tables, fold: Fold, y: Array) -> dict[str, PredictionSet]:
    """By the name of its prediction set, for each corruption that the job was given tables of."""
    corruptions = dict.fromkeys(key.variant for key in tables if isinstance(key.variant, Corruption))
    return {corrupted_set(each): predictions_under(each, fitted, tables, fold, y) for each in corruptions}


def predictions_under(variant: Variant, fitted: Fitted, tables: Tables, fold: Fold, y: Array) -> PredictionSet:
    predicted = fitted.predict(SampleRows(tables, Samples.of(fold.test, [variant])))
    return prediction_set([HeldOut.of(predicted, fold.train, fold.test, y)], np.float32)
