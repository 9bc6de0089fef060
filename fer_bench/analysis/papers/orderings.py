"""Whether what a paper puts ahead is ahead here, by a paired test on the same folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fer_bench.analysis.boards import Board
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.speed import SpeedUp, speed_up
from fer_bench.metrics.paired import LEVEL, Difference, holm
from fer_bench.results.schema import Ordering, SweepRecord


@dataclass(frozen=True)
class TestedOrdering:
    """One claimed ordering on one board. It has no lead if one of its two sides was not run, or took no time."""

    ordering: Ordering
    board: Board
    # Whether the board has the paper's own data set and protocol.
    is_as_published: bool
    better: Row | None = None
    worse: Row | None = None
    # In the board's metric or, for a time, how many times quicker `better` is. Its p-value is corrected for the
    # board's other orderings.
    lead: Difference | SpeedUp | None = None
    # The paper's lead in that metric, where it gives one.
    claimed_lead: float | None = None
    # The sampler or pipeline that the two rows share, if the board has several such pairs.
    variant: str = ""

    @property
    def verdict(self) -> str:
        if self.lead is None:
            return "not tested"
        level = 1 if isinstance(self.lead, SpeedUp) else 0
        if self.lead.p_value >= LEVEL or self.lead.value < level:
            finding = "no clear difference" if self.lead.p_value >= LEVEL else "reversed"
            return f"not reproduced: {finding}" if self.is_as_published else finding
        if isinstance(self.lead, Difference) and self.claimed_lead is not None and self.lead.high < self.claimed_lead:
            return "reproduced, by less than claimed"
        return "reproduced" if self.is_as_published else "holds"

    def values(self) -> dict[str, Any]:
        """Its line of the frame `orderings`. For a time, the lead and its interval are ratios."""
        ordering, plan, lead = self.ordering, self.board.plan, self.lead
        name = ordering.name or f"{ordering.better} beats {ordering.worse}"
        is_time = ordering.measure != "accuracy"
        return {
            "dataset": plan.dataset,
            "protocol": plan.protocol,
            "leaks": plan.leaks,
            "ordering": f"{name} ({self.variant})" if self.variant else name,
            "better": self.better.name if self.better else ordering.better,
            "worse": self.worse.name if self.worse else ordering.worse,
            "measure": ordering.measure if is_time else self.board.metric,
            "as_published": self.is_as_published,
            "claimed_lead": self.claimed_lead,
            **interval_values("lead", lead),
            "is_replayed": is_time and any(row.is_replayed for row in (self.better, self.worse) if row),
            "p_value": lead.p_value if lead else None,
            "verdict": self.verdict,
            "note": ordering.note,
        }


def tested_orderings(boards: list[Board]) -> list[TestedOrdering]:
    """Each sweep's orderings on every board that has both their sides, and on the paper's own in any case."""
    found = []
    for board in boards:
        tests = list(_on_board(board))
        adjusted = iter(holm(np.array([each.lead.p_value for each in tests if each.lead])).tolist())
        found += [
            replace(each, lead=each.lead._replace(p_value=next(adjusted))) if each.lead else each for each in tests
        ]
    return found


def _on_board(board: Board) -> Iterator[TestedOrdering]:
    # A board may hold the rows of several sweeps, which may state the same ordering.
    sweeps = {row.store.folder: row for row in board.rows}.values()
    stated = {ordering.model_dump_json(): (ordering, row) for row in sweeps for ordering in row.sweep.orderings}
    for ordering, row in stated.values():
        is_as_published = ordering.is_about(row.plan)
        pairs = list(_pairs(ordering, board))
        if is_as_published and not pairs:
            yield TestedOrdering(ordering, board, is_as_published)
        for better, worse in pairs:
            claimed = _claimed_lead(ordering, board, row.sweep, better, worse) if is_as_published else None
            shared = better.plan.sampler if better.plan.sampler == worse.plan.sampler else better.plan.pipeline
            lead, variant = _lead(ordering, board, better, worse), shared if len(pairs) > 1 else ""
            yield TestedOrdering(ordering, board, is_as_published, better, worse, lead, claimed, variant)


def _pairs(ordering: Ordering, board: Board) -> Iterator[tuple[Row, Row]]:
    """Two pipelines under one sampler, or two samplers on one pipeline; in the sweep's order."""
    rows, names = [row for row in board.rows if row.complete], (ordering.better, ordering.worse)
    for better in (row for row in rows if ordering.better in (row.plan.pipeline, row.plan.sampler)):
        for worse in rows:
            first, second = better.plan, worse.plan
            if ((first.pipeline, second.pipeline) == names and first.sampler == second.sampler) or (
                (first.sampler, second.sampler) == names and first.pipeline_digest == second.pipeline_digest
            ):
                yield better, worse


def _lead(ordering: Ordering, board: Board, better: Row, worse: Row) -> Difference | SpeedUp | None:
    if ordering.measure == "accuracy":
        return board.difference(better, worse)
    return speed_up(better, worse, "search_seconds" if ordering.measure == "search_time" else "fit_seconds")


def _claimed_lead(ordering: Ordering, board: Board, sweep: SweepRecord, better: Row, worse: Row) -> float | None:
    if ordering.measure != "accuracy":
        return None
    first, second = sweep.claim_for(better.plan), sweep.claim_for(worse.plan)
    # Claims are of accuracy, and say nothing of a lead in another metric.
    if ordering.margin is None and board.metric == "accuracy" and first and second and first is not second:
        return first.accuracy - second.accuracy
    return ordering.margin
