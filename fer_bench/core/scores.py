"""How a candidate fared in a search."""

from typing import Literal, NamedTuple


class Failure(NamedTuple):
    reason: str


class CandidateScore(NamedTuple):
    """A candidate is `complete` once it is scored on every inner fold. A pruner may leave it `stopped` before that."""

    state: Literal["complete", "stopped", "failed"]
    # The mean over the folds, or the pruner's estimate of it; None for a failure.
    value: float | None = None
    # By split, in the order of scoring. None where a subsample was too small to fit the candidate.
    splits: tuple[float | None, ...] = ()
    reason: str = ""
    # In a search of masks, `value` and `splits` are 1 - fitness, and this is a complete candidate's mean score.
    without_penalty: float | None = None
