"""Samplers against the grid, on identical folds: what they save in time, and what that costs in accuracy."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.metrics.paired import Difference, difference

NEAR = 0.005


@dataclass(frozen=True)
class SamplerResult:
    """One sampler's row, set against the reference's."""

    row: Row
    seconds: float
    speed_up: float | None
    speed_up_alone: float | None
    # In outer accuracy; None for the reference itself.
    difference: Difference | None
    # The jobs that came within NEAR of the reference's best tuning score, and the median cost of that.
    jobs_near: int
    seconds_to_near: float | None
    evaluations_to_near: float | None


@dataclass(frozen=True)
class Comparison:
    """The samplers of one pipeline on one board. The first is the reference."""

    board: Board
    # Wall time would flatter a search that had several cores.
    in_cpu_time: bool
    results: list[SamplerResult]


def comparisons(boards: list[Board]) -> list[Comparison]:
    return [_compared(board, rivals) for board in boards for rivals in rival_samplers(board) if len(rivals) > 1]


def rival_samplers(board: Board) -> Iterator[list[Row]]:
    """The complete rows of each pipeline that has something to tune. The first is the one to compare with."""
    by_pipeline = defaultdict(list)
    for row in board.ranked:
        by_pipeline[row.plan.pipeline, row.plan.pipeline_digest].append(row)
    for rivals in by_pipeline.values():
        if any(row.costs.proposals for row in rivals):
            order = {"grid": 0, "random": 1, "ssa": 2, "default": 4}
            yield sorted(rivals, key=lambda row: (order.get(row.plan.sampler_kind, 3), -row.costs.proposals, row.name))


def _compared(board: Board, rivals: list[Row]) -> Comparison:
    in_cpu_time = any(row.is_spread for row in rivals)
    return Comparison(board, in_cpu_time, [_result(row, rivals[0], in_cpu_time) for row in rivals])


def _result(row: Row, reference: Row, in_cpu_time: bool) -> SamplerResult:
    targets = {(job.seed, job.fold): job.improvements[-1].score for job in reference.jobs if job.improvements}
    # A reference that was run with other seeds still gives each fold's target.
    by_fold = {fold: score for (_, fold), score in targets.items()}
    goals = [targets.get((job.seed, job.fold), by_fold[job.fold]) - NEAR - 1e-9 for job in row.jobs]
    arrivals = [
        next((step for step in job.improvements if step.score >= goal), None)
        for job, goal in zip(row.jobs, goals, strict=True)
    ]

    def typical(field: str) -> float | None:
        middle = median(getattr(step, field) if step else math.inf for step in arrivals)
        return middle if middle < math.inf else None

    def seconds(of: Row) -> float:
        return of.costs.search_cpu_seconds if in_cpu_time else of.costs.search_seconds

    return SamplerResult(
        row=row,
        seconds=seconds(row),
        speed_up=seconds(reference) / seconds(row) if seconds(row) else None,
        speed_up_alone=reference.costs.alone_seconds / row.costs.alone_seconds if row.costs.alone_seconds else None,
        difference=None if row is reference else difference(row.tally, reference.tally),
        jobs_near=sum(step is not None for step in arrivals),
        seconds_to_near=typical("cpu_seconds" if in_cpu_time else "seconds"),
        evaluations_to_near=typical("evaluations"),
    )
