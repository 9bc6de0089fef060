"""Rank tests, for comparing optimisers over runs and over tasks. A higher score is better."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from fer_bench.core.arrays import Array
from fer_bench.metrics.paired import LEVEL

# Means of the same counts can differ in their last digits, and must still tie. With `is_exact`, as for
# errors such as 1e-200, every digit counts.
_DIGITS = 10
_MOST_ENUMERATED = 13


class SignedRanks(NamedTuple):
    p_value: float
    # The rank-biserial correlation: 1 if the first wins every pair that differs, -1 if it loses them all.
    effect: float
    # The pairs in which the first is higher, equal and lower.
    wins: int
    ties: int
    losses: int


class Ranking(NamedTuple):
    # For each column; 1 is the best.
    mean_ranks: Array
    p_value: float
    # Two mean ranks that are further apart than this differ at the 5% level, by Nemenyi's test.
    critical_difference: float


def signed_ranks(first: Array, second: Array, is_exact: bool = False) -> SignedRanks:
    """Wilcoxon's two-sided signed-rank test of paired scores. Pairs that tie are left out."""
    differences = first - second if is_exact else np.round(first - second, _DIGITS)
    unequal = differences[differences != 0]
    tally = int((unequal > 0).sum()), len(differences) - len(unequal), int((unequal < 0).sum())
    if not len(unequal):
        return SignedRanks(1.0, 0.0, *tally)
    ranks = stats.rankdata(np.abs(unequal))
    balance = ranks @ np.sign(unequal)
    if len(unequal) > _MOST_ENUMERATED:
        p_value = stats.wilcoxon(differences).pvalue
    else:
        # The exact test, over every choice of signs. With tied ranks, SciPy takes a second for the same number.
        signs = 1 - 2 * (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1)
        p_value = np.mean(np.abs(signs @ ranks) >= abs(balance))
    return SignedRanks(float(p_value), float(balance / ranks.sum()), *tally)


def friedman(scores: Array, is_exact: bool = False) -> Ranking:
    """Friedman's test of (blocks, methods) scores, for three methods or more."""
    blocks, methods = scores.shape
    ranks = stats.rankdata(-scores if is_exact else -scores.round(_DIGITS), axis=1)
    p_value = stats.friedmanchisquare(*ranks.T).pvalue if np.ptp(ranks) else 1.0
    quantile = stats.studentized_range.ppf(1 - LEVEL, methods, np.inf) / np.sqrt(2)
    return Ranking(ranks.mean(axis=0), float(p_value), float(quantile * np.sqrt(methods * (methods + 1) / blocks / 6)))
