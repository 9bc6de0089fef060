"""A paper's claim, what its protocol gives here, and what is left when people are kept apart."""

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


def replications(boards: list[Board]) -> list[Replication]:
    """Of the complete rows that have a claim, or that leak and have a fair counterpart."""
    rows = [row for board in boards for row in board.ranked]
    fair = {_counterpart(row): row for row in reversed(rows) if not row.plan.leaks}
    found = (Replication(row, _claim(row), fair.get(_counterpart(row)) if row.plan.leaks else None) for row in rows)
    return [each for each in found if each.claim or each.fair]


def _counterpart(row: Row) -> tuple[str, ...]:
    return row.data.digest, row.plan.pipeline, row.plan.pipeline_digest, row.plan.sampler


def _claim(row: Row) -> Claim | None:
    plan = row.plan
    matching = (
        claim
        for claim in row.manifest.claims
        if (claim.dataset, claim.pipeline, claim.protocol) == (plan.dataset, plan.pipeline, plan.protocol_kind)
        and all(plan.protocol_options.get(name) == value for name, value in claim.protocol_options.items())
    )
    return next(matching, None)
