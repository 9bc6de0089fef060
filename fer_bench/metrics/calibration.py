"""Whether probabilities mean what they say."""

import numpy as np

from fer_bench.core.arrays import Array

_BINS = 10


def expected_calibration_error(confidence: Array, is_right: Array) -> float:
    """The mean gap between the top probability and the accuracy, within ten equal bins of that probability."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(confidence))
