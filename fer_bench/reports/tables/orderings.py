"""The tables of the orderings that papers claim."""

from typing import Any

from fer_bench.analysis.papers.orderings import TestedOrdering
from fer_bench.analysis.wording import METRIC_NAMES
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Section, Values

_METHOD = (
    "Lead is in points of {metrics}, with a 95% interval from a paired test that leaves out one person at a time "
    "(one group of like images, where people are unknown). p is corrected by Holm's method for the claims on the "
    "same folds."
)
_OF_TIMES = "A lead with x says how many times quicker in CPU time, with a 95% interval over the folds."


def ordering_sections(tested: list[TestedOrdering], sweep: str) -> list[Section]:
    """A section for the papers' own sets and protocols, and one for all others."""
    rows = [each.values() for each in tested]
    sections: list[Section] = []
    for as_published, title in ((True, "Claimed orderings"), (False, "The same orderings on other sets and protocols")):
        if not (shown := [row for row in rows if row["as_published"] == as_published]):
            continue
        has_margins = any(row["claimed_lead"] is not None for row in shown)
        columns = [
            tables.text("Data set", "dataset"),
            tables.prose(tables.text("Protocol", "protocol")),
            tables.prose(tables.text("Claim", "ordering")),
            *([tables.number("Claimed", "claimed_lead", lambda lead: f"{100 * lead:+.1f}")] if has_margins else []),
            Column("Lead", _lead, "lead", meaning=_methods(rows)),
            tables.p_value("p", "p_value"),
            tables.prose(tables.text("Verdict", "verdict")),
        ]
        where = "its own data set and protocol" if as_published else "other data sets and protocols"
        caption = f"The orderings of methods that a paper claims, tested on {where}."
        label = f"{sweep} orderings {'elsewhere' * (not as_published)}"
        sections.append(Section(title, columns, shown, _notes(shown), is_fitted=True, caption=caption, label=label))
    return sections


def _lead(row: Values) -> str:
    if row["measure"] in METRIC_NAMES or row["lead"] is None:
        return tables.interval("", "lead", "+").text(row)
    return tables.times(row["lead"], row["lead_low"], row["lead_high"]) + ", replayed" * row["is_replayed"]


def _notes(rows: list[dict[str, Any]]) -> list[str]:
    def sides(row: Values) -> str:
        needed = " Both need a complete row." if row["lead"] is None else ""
        return f"{row['ordering']}: {row['better']} against {row['worse']}.{needed} {row['note']}".strip()

    return list(dict.fromkeys(map(sides, rows)))


def _methods(rows: list[dict[str, Any]]) -> str:
    measures = {row["measure"] for row in rows}
    metrics = " or ".join(name.words for metric, name in METRIC_NAMES.items() if metric in measures)
    methods = [_METHOD.format(metrics=metrics)] * bool(metrics) + [_OF_TIMES] * bool(measures - {*METRIC_NAMES})
    return " ".join(methods)
