"""The curves of a row: error rates by threshold, and the tuning score by the size of a step."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fer_bench.analysis.rows import truth_and_scores
from fer_bench.analysis.samplers.histories import best_by
from fer_bench.metrics.verification import Verification, rates
from fer_bench.results.schema import Record

_MOST_SIZES = 12


class SizeScore(NamedTuple):
    """The best tuning score at one size, over the jobs that tried it."""

    size: float
    mean: float
    # The standard deviation; None for a single job.
    deviation: float | None
    jobs: int


def class_rates(records: list[Record]) -> dict[str, Verification]:
    """Each tested class against the others. Empty if the classifier gives no scores."""
    if not (scored := truth_and_scores(records)):
        return {}
    truth, scores = scored
    return {
        label: rates(truth == number, scores[:, number])
        for number, label in enumerate(records[0].tested.classes)
        if 0 < np.mean(truth == number) < 1
    }


def size_scores(records: list[Record], parameter: str) -> list[SizeScore]:
    """From the smallest size up.

    Searches of a wide range rarely try the very same size, so neighbouring sizes are taken together, at their median.
    """
    by_job = [{size: score for (size,), score in best_by(record, [parameter]).items()} for record in records]
    sizes = sorted({size for job in by_job for size in job})
    found = defaultdict(list)
    for neighbours in np.array_split(sizes, min(len(sizes), _MOST_SIZES)) if sizes else ():
        for job in by_job:
            if scores := [job[size] for size in neighbours if size in job]:
                found[float(np.median(neighbours))].append(max(scores))
    return [
        SizeScore(size, float(np.mean(scores)), float(np.std(scores, ddof=1)) if len(scores) > 1 else None, len(scores))
        for size, scores in found.items()
    ]
