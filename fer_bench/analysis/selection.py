"""Choosing among a board's rows by tuning scores alone, and what that choice is worth on new faces.

The top row of a leaderboard was picked by its test score, which is therefore too high. Here each outer fold
takes the row that tuned best on its training side, so the pooled predictions test the whole procedure of
trying every row and keeping the best.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from statistics import fmean

import numpy as np

from fer_bench.analysis.boards import DIGITS, Board, named_plans
from fer_bench.analysis.jobs import JobSummary, pooled
from fer_bench.analysis.predictions import PooledScores
from fer_bench.analysis.rows import Row, row_name
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, some
from fer_bench.metrics.choice import variance_factor
from fer_bench.results.schema import RowPlan


class Exclusion(Enum):
    """Why a row took no part in the choice."""

    INCOMPLETE = auto()
    MADE_ELSEWHERE = auto()
    NO_TUNING_SCORE = auto()
    OTHER_METRIC = auto()


@dataclass(frozen=True)
class Selection:
    board: Board
    # The one to use: it has the best mean tuning score.
    row: Row
    # Of the procedure, not of `row`, whose own scores are in `row.scores`.
    scores: PooledScores
    # The rows that were chosen among, each with the number of folds and seeds in which it tuned best.
    wins: dict[Row, int]
    # The other rows' names.
    left_out: list[tuple[str, Exclusion]]

    @property
    def is_among_samplers(self) -> bool:
        """Whether the rows that were chosen among are one pipeline, tuned by several samplers."""
        plans = [row.plan for row in self.wins]
        return len({plan.pipeline_digest for plan in plans}) == 1 < len({plan.sampler for plan in plans})

    @property
    def rivals(self) -> list[Row]:
        """The other pipelines' rows that the chosen one does not clearly beat on the test folds, best first."""
        board = self.board
        return [
            other
            for other in board.ranked
            if other.plan.pipeline_digest != self.row.plan.pipeline_digest
            and not (board.score(self.row) > board.score(other) and board.differ_clearly(self.row, other))
        ]


def select(board: Board, among: Callable[[RowPlan], bool] = lambda plan: True) -> Selection | None:
    """None if no row of our own is complete. Of rows that tune alike, or that all lack a score, the first wins."""
    rows = [row for row in board.rows if among(row.plan)]
    complete = [row for row in rows if row.complete and not row.is_from_elsewhere]
    if not complete:
        return None
    scored = [row for row in complete if row.tuning_score is not None]
    # Scores in two metrics cannot be compared, so the metric that most rows were tuned for decides.
    metrics = Counter(row.metric for row in scored)
    candidates = [row for row in scored if row.metric == metrics.most_common(1)[0][0]] or complete[:1]

    def exclusion(row: Row) -> Exclusion:
        if not row.complete:
            return Exclusion.INCOMPLETE
        if row.is_from_elsewhere:
            return Exclusion.MADE_ELSEWHERE
        return Exclusion.NO_TUNING_SCORE if row.tuning_score is None else Exclusion.OTHER_METRIC

    winners, factors = [], []
    for run in _runs(candidates):
        tuning = np.array([[_comparable(job.tuning_score) for job in fold] for fold in run])
        winners += [(candidates[best], fold[best]) for fold, best in zip(run, tuning.argmax(axis=1), strict=True)]
        factors.append(_variance_factor(run, tuning, candidates[0]))
    wins = dict.fromkeys(candidates, 0) | Counter(row for row, _ in winners)
    left_out = [(row.name, exclusion(row)) for row in rows if row not in wins]
    left_out += [(row_name(plan), Exclusion.INCOMPLETE) for plan in board.unstarted if among(plan)]
    return Selection(
        board=board,
        row=max(candidates, key=lambda row: _comparable(row.tuning_score)),
        scores=pooled([job for _, job in winners], board.plan).scores(fmean(factors)),
        wins=wins,
        left_out=left_out,
    )


def selections(boards: list[Board]) -> list[Selection]:
    return [selection for board in boards if (selection := select(board))]


def choose_for_export(boards: list[Board], dataset: str | None, pipeline: str | None, sampler: str | None) -> Selection:
    """The choice among the rows with those names, on a protocol that does not leak if they have one."""
    plans = [plan for board in boards for plan in board.rows[0].sweep.rows]
    if dataset is None and len(names := dict.fromkeys(plan.dataset for plan in plans)) > 1:
        raise InputError(f"there are several data sets. Choose one with --dataset: {', '.join(names)}.")
    wanted = named_plans(plans, dataset=dataset, pipeline=pipeline, sampler=sampler)
    if not (choices := [choice for board in boards if (choice := select(board, wanted.__contains__))]):
        unfinished = some(list(dict.fromkeys(map(row_name, wanted))))
        elsewhere = [row.plan for board in boards for row in board.rows if row.is_from_elsewhere]
        if all(plan in elsewhere for plan in wanted):
            raise InputError(
                f"{unfinished} has predictions that were made elsewhere, and no model. Choose another row."
            )
        raise InputError(f"no row to choose has all its jobs done: {unfinished}. Finish the sweep first.")
    return min(choices, key=lambda choice: choice.board.plan.leaks)


def _runs(rows: list[Row]) -> Iterator[list[list[JobSummary]]]:
    """For each seed, the jobs by fold and row. A row with fewer seeds than another uses its own again in turn."""
    jobs = [{(job.seed, job.fold): job for job in row.jobs} for row in rows]
    seeds = [sorted({job.seed for job in row.jobs}) for row in rows]
    folds = sorted({job.fold for job in rows[0].jobs})
    for turn in range(max(map(len, seeds))):
        chosen = [own[turn % len(own)] for own in seeds]
        yield [[own[seed, fold] for own, seed in zip(jobs, chosen, strict=True)] for fold in folds]


def _variance_factor(run: list[list[JobSummary]], tuning: Array, row: Row) -> float:
    by_row = [pooled(list(jobs), row.plan).influences(row.metric) for jobs in zip(*run, strict=True)]
    sizes = np.array([len(fold[0].predicted) for fold in run])
    return variance_factor(tuning, [np.array(fold) for fold in zip(*by_row, strict=True)], sizes)


def _comparable(score: float | None) -> float:
    return round(score or 0.0, DIGITS)
