"""The tables of papers' claims and of leakage."""

from typing import Any

from fer_bench.analysis.boards import Board
from fer_bench.analysis.papers.orderings import tested_orderings
from fer_bench.analysis.papers.replication import Replication, replications
from fer_bench.analysis.predictions import interval_values
from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section
from fer_bench.reports.tables.orderings import orderings


def replication(boards: list[Board]) -> Printout:
    """A section of claims for each sweep that cites a paper, its orderings, and a section for all leaking rows."""
    ordered = orderings(boards)
    leading = [each.better for each in tested_orderings(boards) if each.better]
    rows = [(each, _values(each, ordered.rows)) for each in replications(boards, leading)]
    names = tables.row_names()
    measured = tables.interval("Measured %", "accuracy")
    leakage = [
        tables.interval("Subject-wise %", "fair_accuracy"),
        tables.number("Inflation", "inflation", lambda share: f"{100 * share:+.1f}"),
    ]

    sections = []
    for citation in dict.fromkeys(each.row.sweep.citation for each, _ in rows if each.claim):
        claimed = [row for each, row in rows if each.row.sweep.citation == citation and each.claim]
        columns = [
            *names,
            tables.number("Claimed %", "claimed", tables.percent),
            measured,
            tables.text("Verdict", "verdict"),
        ]
        notes = [citation, *dict.fromkeys(row["note"] for row in claimed)]
        columns += (
            [leakage[0], tables.minor(leakage[1])] if any(row["fair_accuracy"] is not None for row in claimed) else []
        )
        if any(row["equal_error_rate"] is not None for row in claimed):
            columns.append(tables.number("EER %", "equal_error_rate", tables.percent))
            columns.append(tables.number("FRR % at FAR 1%", "frr_at_1_percent_far", tables.percent))
            notes.append("EER is the equal error rate; FRR and FAR are the false rejection and acceptance rates.")
        sections.append(Section("Replication", columns, claimed, [note for note in notes if note], is_fitted=True))
    sections += ordered.sections
    if leaking := [row for each, row in rows if each.fair]:
        notes = ["Inflation is the points by which the leaking protocol scores above the one that keeps people apart."]
        if unknown := dict.fromkeys(
            each.row.plan.dataset for each, _ in rows if each.fair and not each.row.data.subjects
        ):
            notes.append(
                f"{', '.join(unknown)}: with no subject ids, Subject-wise is by the official split or by look-alikes."
            )
        sections.append(Section("Leakage", [*names, measured, *leakage], leaking, notes, is_fitted=True))
    sections = [tables.without_repeats(each, ("Protocol", "Sampler")) for each in sections]
    return Printout(sections, [row for _, row in rows])


def _values(found: Replication, ordered: list[dict[str, Any]]) -> dict[str, Any]:
    row, claim, accuracy = found.row, found.claim, found.row.scores.accuracy
    verdict = None
    if claim:
        verdict = "reached" if accuracy.value >= claim.accuracy else "not reached"
        verdict += ", within the interval" if accuracy.value < claim.accuracy <= accuracy.high else ""
    return {
        **row.names(),
        "claimed": claim and claim.accuracy,
        **interval_values("accuracy", accuracy),
        "equal_error_rate": row.equal_error_rate,
        "frr_at_1_percent_far": row.frr_at_1_percent_far,
        "verdict": verdict,
        **interval_values("fair_accuracy", found.fair.scores.accuracy if found.fair else None),
        "inflation": found.inflation,
        "note": claim.note if claim else "",
        "orderings": [
            each
            for each in ordered
            if (each["dataset"], each["protocol"], each["better"]) == (row.plan.dataset, row.plan.protocol, row.name)
        ],
    }
