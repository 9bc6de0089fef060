"""A paper's claim, what its protocol gives here, and what is left when people are kept apart."""

from dataclasses import dataclass
from typing import Any

from fer_bench.analysis.boards import Board
from fer_bench.analysis.papers.orderings import TestedOrdering
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.rows import Row
from fer_bench.results.schema import Claim


@dataclass(frozen=True)
class Replication:
    board: Board
    row: Row
    claim: Claim | None
    # For a row that leaks, the same pipeline and sampler on a protocol that does not.
    fair: Row | None
    # Those that put this row ahead.
    orderings: list[TestedOrdering]

    @property
    def verdict(self) -> str | None:
        if self.claim is None:
            return None
        measured, claimed = self.row.scores.accuracy, self.claim.accuracy
        if measured.value >= claimed:
            return "reached"
        return "not reached, within the interval" if claimed <= measured.high else "not reached"

    def values(self) -> dict[str, Any]:
        """Its line of the frame `replication`."""
        row, claim, fair = self.row, self.claim, self.fair
        return {
            **row.names(),
            "claimed": claim and claim.accuracy,
            **interval_values("accuracy", row.scores.accuracy),
            "equal_error_rate": row.equal_error_rate,
            "frr_at_1_percent_far": row.frr_at_1_percent_far,
            "verdict": self.verdict,
            **interval_values("fair_accuracy", fair.scores.accuracy if fair else None),
            "inflation": row.accuracy - fair.accuracy if fair else None,
            "note": claim.note if claim else "",
            "orderings": [each.values() for each in self.orderings],
        }


def replications(boards: list[Board], orderings: list[TestedOrdering]) -> list[Replication]:
    """Of the complete rows that have a claim, that leak and have a fair counterpart, or that an ordering puts ahead."""
    rows = {row: board for board in boards for row in board.ranked}
    fair = {_counterpart(row): row for row in reversed(rows) if not row.plan.leaks}
    found = (
        Replication(
            board=board,
            row=row,
            claim=row.sweep.claim_for(row.plan),
            fair=fair.get(_counterpart(row)) if row.plan.leaks else None,
            orderings=[each for each in orderings if each.better is row],
        )
        for row, board in rows.items()
    )
    return [each for each in found if each.claim or each.fair or each.orderings]


def _counterpart(row: Row) -> tuple[str, ...]:
    return row.data.digest, row.plan.pipeline, row.plan.pipeline_digest, row.plan.sampler
