"""A paper's claim, what its protocol gives here, and what is left when people are kept apart."""

from typing import Any

from fer_bench.reports import tables
from fer_bench.reports.boards import Board, Standing
from fer_bench.reports.tables import Section, Table
from fer_bench.results.schema import Claim


def replication(boards: list[Board]) -> Table:
    """A section of claims for each sweep that cites a paper, and one for all leaking rows."""
    standings = [each for board in boards for each in board.complete]
    fair = {_counterpart(each): each for each in reversed(standings) if not each.plan.leaks}
    rows = [(each, _row(each, fair.get(_counterpart(each)) if each.plan.leaks else None)) for each in standings]
    names = tables.row_names()
    measured = tables.interval("Measured %", "accuracy")
    leakage = [
        tables.interval("Subject-wise %", "fair_accuracy"),
        tables.number("Inflation", "inflation", lambda share: f"{100 * share:+.1f}"),
    ]

    sections = []
    for citation in dict.fromkeys(each.manifest.citation for each in standings if each.manifest.claims):
        if claimed := [row for each, row in rows if each.manifest.citation == citation and row["claimed"]]:
            columns = [
                *names,
                tables.number("Claimed %", "claimed", tables.percent),
                measured,
                tables.text("Claim", "verdict"),
            ]
            columns += leakage if any(row["fair_accuracy"] is not None for row in claimed) else []
            if any(row["equal_error_rate"] is not None for row in claimed):
                columns.append(tables.number("EER %", "equal_error_rate", tables.percent))
                columns.append(tables.number("FRR % at FAR 1%", "frr_at_1_percent_far", tables.percent))
            notes = [citation, *dict.fromkeys(row["note"] for row in claimed)]
            sections.append(Section("Replication", columns, claimed, [note for note in notes if note]))
    if leaking := [row for _, row in rows if row["inflation"] is not None]:
        notes = ["Inflation is the points by which the leaking protocol scores above the one that keeps people apart."]
        if unknown := list(
            dict.fromkeys(each.plan.dataset for each, row in rows if row in leaking and not each.data.subjects)
        ):
            notes.append(
                f"{', '.join(unknown)}: with no subject ids, Subject-wise is the official or the duplicate-aware split."
            )
        sections.append(Section("Leakage", [*names, measured, *leakage], leaking, notes))
    return Table(sections, [row for _, row in rows if row["claimed"] or row["inflation"] is not None])


def _counterpart(standing: Standing) -> tuple[str, ...]:
    return standing.data.digest, standing.plan.pipeline, standing.plan.pipeline_digest, standing.plan.sampler


def _row(standing: Standing, fair: Standing | None) -> dict[str, Any]:
    own, claim = standing.figures, _claim(standing)
    ends = ("accuracy", "accuracy_low", "accuracy_high")
    verdict = None
    if claim:
        verdict = "reached" if own["accuracy"] >= claim.accuracy else "not reached"
        verdict += ", within the interval" if own["accuracy"] < claim.accuracy <= own["accuracy_high"] else ""
    return {
        **standing.keys,
        "claimed": claim and claim.accuracy,
        **{key: own[key] for key in (*ends, "equal_error_rate", "frr_at_1_percent_far")},
        "verdict": verdict,
        **{f"fair_{key}": fair and fair.figures[key] for key in ends},
        "inflation": fair and own["accuracy"] - fair.figures["accuracy"],
        "note": claim.note if claim else "",
    }


def _claim(standing: Standing) -> Claim | None:
    plan = standing.plan
    matching = (
        claim
        for claim in standing.manifest.claims
        if (claim.dataset, claim.pipeline) == (plan.dataset, plan.pipeline) and plan.protocol.startswith(claim.protocol)
    )
    return next(matching, None)
