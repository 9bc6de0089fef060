"""How metrics and numbers are put in words: in the sentences that frames hold, and in tables and figures."""

from collections.abc import Sequence
from typing import NamedTuple


class MetricName(NamedTuple):
    # For a column's head, and within a sentence.
    title: str
    words: str


METRIC_NAMES = {
    "accuracy": MetricName("Accuracy", "accuracy"),
    "balanced_accuracy": MetricName("Balanced", "balanced accuracy"),
    "macro_f1": MetricName("Macro-F1", "macro-F1"),
}


def percent(value: float) -> str:
    return f"{100 * value:.1f}"


def in_words(estimate: Sequence[float]) -> str:
    value, low, high = map(percent, estimate)
    return f"{value}% [{low}, {high}]"


def in_points(difference: Sequence[float]) -> str:
    """A difference of two shares, with its interval."""
    value, low, high = (f"{100 * share:+z.1f}" for share in difference[:3])
    return f"{value} points [{low}, {high}]"


def factor(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}" if ratio >= 1 else f"{ratio:.2g}"
