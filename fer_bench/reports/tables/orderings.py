"""The tables of the orderings that papers claim."""

from typing import Any

from fer_bench.analysis.boards import Board
from fer_bench.analysis.papers.orderings import TestedOrdering, tested_orderings
from fer_bench.analysis.predictions import interval_values
from fer_bench.reports import tables
from fer_bench.reports.tables import METRIC_NAMES, Column, Printout, Section, Values

_METHOD = (
    "Lead is in points of {metrics}, with a 95% interval from a paired test that leaves out one person at a time "
    "(one group of like images, where people are unknown). p is corrected by Holm's method for the claims on the "
    "same folds."
)
_OF_TIMES = "A lead with x says how many times quicker in CPU time, with a 95% interval over the folds."


def orderings(boards: list[Board]) -> Printout:
    """A section for the papers' own sets and protocols, and one for all others."""
    rows = [_values(each) for each in tested_orderings(boards)]
    sections: list[Section] = []
    for as_published, title in ((True, "Claimed orderings"), (False, "The same orderings on other sets and protocols")):
        if not (shown := [row for row in rows if row["as_published"] == as_published]):
            continue
        has_margins = any(row["claimed_lead"] is not None for row in shown)
        columns = [
            tables.text("Data set", "dataset"),
            tables.text("Protocol", "protocol"),
            tables.text("Claim", "ordering"),
            *([tables.number("Claimed", "claimed_lead", lambda lead: f"{100 * lead:+.1f}")] if has_margins else []),
            Column("Lead", _lead, "lead"),
            tables.p_value("p", "p_value"),
            tables.text("Verdict", "verdict"),
        ]
        sections.append(Section(title, columns, shown, _notes(shown, is_first=not sections), is_fitted=True))
    return Printout(sections, rows)


def _values(tested: TestedOrdering) -> dict[str, Any]:
    """For a time, the lead and its interval are ratios."""
    ordering, plan, lead = tested.ordering, tested.board.plan, tested.lead
    name = ordering.name or f"{ordering.better} beats {ordering.worse}"
    is_time = ordering.measure != "accuracy"
    return {
        "dataset": plan.dataset,
        "protocol": plan.protocol,
        "leaks": plan.leaks,
        "ordering": f"{name} ({tested.variant})" if tested.variant else name,
        "better": tested.better.name if tested.better else ordering.better,
        "worse": tested.worse.name if tested.worse else ordering.worse,
        "measure": ordering.measure if is_time else tested.board.metric,
        "as_published": tested.is_as_published,
        "claimed_lead": tested.claimed_lead,
        **interval_values("lead", lead),
        "is_replayed": is_time and any(row.is_replayed for row in (tested.better, tested.worse) if row),
        "p_value": lead.p_value if lead else None,
        "verdict": tested.verdict,
        "note": ordering.note,
    }


def _lead(row: Values) -> str:
    if row["measure"] in METRIC_NAMES or row["lead"] is None:
        return tables.interval("", "lead", "+").text(row)
    return tables.times(row["lead"], row["lead_low"], row["lead_high"]) + ", replayed" * row["is_replayed"]


def _notes(rows: list[dict[str, Any]], is_first: bool) -> list[str]:
    def sides(row: Values) -> str:
        needed = " Both need a complete row." if row["lead"] is None else ""
        return f"{row['ordering']}: {row['better']} against {row['worse']}.{needed} {row['note']}".strip()

    if not is_first:
        return []
    measures = {row["measure"] for row in rows}
    metrics = " or ".join(name.words for metric, name in METRIC_NAMES.items() if metric in measures)
    methods = [_METHOD.format(metrics=metrics)] * bool(metrics) + [_OF_TIMES] * bool(measures - {*METRIC_NAMES})
    return [*dict.fromkeys(map(sides, rows)), *methods]
