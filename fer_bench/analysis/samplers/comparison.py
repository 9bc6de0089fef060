"""The samplers of one pipeline, on identical folds: in cost against a reference, and in scores against a focus."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.focus import interest, named
from fer_bench.analysis.samplers.runs import AgainstFocus, Runs, against_focus, lead_on_new_people
from fer_bench.analysis.samplers.speed import SpeedUp, speed_up
from fer_bench.analysis.samplers.targets import Arrivals, best_known
from fer_bench.core.errors import unknown
from fer_bench.metrics.paired import Difference

# The order of the rows, whose first is the usual reference. By role; rows that do not search come last.
_ORDER = ("exhaustive", "baseline", "subject", "")


@dataclass(frozen=True)
class SamplerResult:
    row: Row
    runs: Runs
    arrivals: Arrivals
    # Against the reference.
    speed_up: SpeedUp | None
    speed_up_alone: SpeedUp | None
    # In the sweep's metric, on the outer folds; None for the reference itself.
    difference: Difference | None
    # None for the focus itself.
    against_focus: AgainstFocus | None


@dataclass(frozen=True)
class Comparison:
    """The samplers of one pipeline on one board. The first is the reference."""

    board: Board
    results: list[SamplerResult]
    # The sampler that the verdict is about.
    focus: SamplerResult

    @property
    def reference(self) -> SamplerResult:
        return self.results[0]

    @property
    def metric(self) -> str:
        return self.reference.row.metric

    @property
    def has_runs(self) -> bool:
        return any(len(each.runs) > 1 for each in self.results)


def comparisons(boards: list[Board], focus: str | None = None, reference: str | None = None) -> list[Comparison]:
    """One for each tuned pipeline with two samplers or more. One that lacks a named sampler uses its usual one."""
    groups = [(board, rivals) for board in boards for rivals in rival_samplers(board) if len(rivals) > 1]
    rows = [row for _, rivals in groups for row in rivals]
    for name in filter(None, (focus, reference)):
        if rows and not _named(rows, name):
            raise unknown("sampler", name, dict.fromkeys(row.plan.sampler for row in rows))
    return [_compared(board, rivals, _named(rivals, focus), _named(rivals, reference)) for board, rivals in groups]


def rival_samplers(board: Board) -> Iterator[list[Row]]:
    """The complete rows of each pipeline that has something to tune, the largest grid first."""
    by_pipeline = defaultdict(list)
    for row in board.ranked:
        by_pipeline[row.plan.pipeline, row.plan.pipeline_digest, row.metric].append(row)

    def place(row: Row) -> tuple[bool, int, float, int]:
        points = row.spent.proposals if row.plan.is_exhaustive else 0
        return not row.spent.proposals, _ORDER.index(row.plan.sampler_role), -points, board.rows.index(row)

    return (sorted(rows, key=place) for rows in by_pipeline.values() if any(row.spent.proposals for row in rows))


def _named(rows: list[Row], name: str | None) -> Row | None:
    plan = None if name is None else named([row.plan for row in rows], name)
    return next((row for row in rows if row.plan is plan), None)


def _usual_focus(rows: list[Row]) -> Row:
    return max(rows, key=lambda row: (*interest(row.plan, row.spent.proposals > 0), row is not rows[0]))


def _compared(board: Board, rivals: list[Row], focus: Row | None, reference: Row | None) -> Comparison:
    focus = focus or _usual_focus([row for row in rivals if row is not reference])
    usual = (row for row in rivals if row.spent.proposals and (row is not focus or row.plan.is_exhaustive))
    first = reference or next(usual, rivals[0])
    runs, targets = {row: Runs(row) for row in (first, *rivals)}, best_known(rivals)
    others = [row for row in runs if row is not focus]
    tests = dict(zip(others, against_focus(runs[focus], [runs[row] for row in others]), strict=True))
    results = {
        row: SamplerResult(
            row=row,
            runs=runs[row],
            arrivals=Arrivals.of(runs[row], targets),
            speed_up=speed_up(row, first),
            speed_up_alone=speed_up(row, first, "alone_seconds"),
            difference=None if row is first else lead_on_new_people(runs[row], runs[first]),
            against_focus=tests.get(row),
        )
        for row in runs
    }
    return Comparison(board, list(results.values()), results[focus])
