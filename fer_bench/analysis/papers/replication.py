"""A paper's claim, what its protocol gives here, and what is left when people are kept apart."""

from collections.abc import Collection
from dataclasses import dataclass

from fer_bench.analysis.boards import Board
from fer_bench.analysis.rows import Row
from fer_bench.results.schema import Claim


@dataclass(frozen=True)
class Replication:
    row: Row
    claim: Claim | None
    # For a row that leaks, the same pipeline and sampler on a protocol that does not.
    fair: Row | None

    @property
    def inflation(self) -> float | None:
        return self.row.accuracy - self.fair.accuracy if self.fair else None


def replications(boards: list[Board], also: Collection[Row] = ()) -> list[Replication]:
    """Of the complete rows that have a claim, that leak and have a fair counterpart, or that are in `also`."""
    rows = [row for board in boards for row in board.ranked]
    fair = {_counterpart(row): row for row in reversed(rows) if not row.plan.leaks}
    found = (
        Replication(row, row.sweep.claim_for(row.plan), fair.get(_counterpart(row)) if row.plan.leaks else None)
        for row in rows
    )
    return [each for each in found if each.claim or each.fair or each.row in also]


def _counterpart(row: Row) -> tuple[str, ...]:
    return row.data.digest, row.plan.pipeline, row.plan.pipeline_digest, row.plan.sampler
