"""The tables of papers' claims and of leakage."""

from fer_bench.analysis.boards import Board
from fer_bench.analysis.papers.orderings import tested_orderings
from fer_bench.analysis.papers.replication import replications
from fer_bench.analysis.wording import percent
from fer_bench.reports import tables
from fer_bench.reports.tables import Printout, Section
from fer_bench.reports.tables.orderings import ordering_sections

_CLAIMS = "The accuracy that was published beside that measured here under the same protocol, with 95% intervals."
_LEAKAGE = "Accuracy under a protocol that leaks, and under one that keeps people apart, with 95% intervals."


def replication(boards: list[Board]) -> Printout:
    """A section of claims for each sweep that cites a paper, its orderings, and a section for all leaking rows."""
    orderings = tested_orderings(boards)
    rows = [(each, each.values()) for each in replications(boards, orderings)]
    names, sweep = tables.row_names(), boards[0].rows[0].sweep.name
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
            tables.number("Claimed %", "claimed", percent),
            measured,
            tables.prose(tables.text("Verdict", "verdict")),
        ]
        notes = [citation, *dict.fromkeys(row["note"] for row in claimed)]
        columns += (
            [leakage[0], tables.minor(leakage[1])] if any(row["fair_accuracy"] is not None for row in claimed) else []
        )
        if any(row["equal_error_rate"] is not None for row in claimed):
            columns.append(tables.number("EER %", "equal_error_rate", percent))
            columns.append(tables.number("FRR % at FAR 1%", "frr_at_1_percent_far", percent))
            notes.append("EER is the equal error rate; FRR and FAR are the false rejection and acceptance rates.")
        notes = [note for note in notes if note]
        label = f"{sweep} replication"
        sections.append(Section("Replication", columns, claimed, notes, is_fitted=True, caption=_CLAIMS, label=label))
    sections += ordering_sections(orderings, sweep)
    if leaking := [row for each, row in rows if each.fair]:
        notes = ["Inflation is the points by which the leaking protocol scores above the one that keeps people apart."]
        if unknown := dict.fromkeys(
            each.row.plan.dataset for each, _ in rows if each.fair and not each.row.data.subjects
        ):
            notes.append(
                f"{', '.join(unknown)}: with no subject ids, Subject-wise is by the official split or by look-alikes."
            )
        columns, label = [*names, measured, *leakage], f"{sweep} leakage"
        sections.append(Section("Leakage", columns, leaking, notes, is_fitted=True, caption=_LEAKAGE, label=label))
    return Printout(list(map(_without_repeats, sections)), [row for _, row in rows])


def _without_repeats(section: Section) -> Section:
    """A claim keeps its data set, and a line keeps its pipeline unless samplers tell the lines apart."""
    has_samplers = len({row.get("sampler") for row in section.rows}) > 1
    titles = ["Protocol", "Pipeline" if has_samplers else "Sampler"]
    return tables.without_repeats(section, titles if section.caption == _CLAIMS else ["Data set", *titles])
