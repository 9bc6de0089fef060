"""The table of samplers against the grid."""

from typing import Any

from fer_bench.analysis.boards import Board
from fer_bench.analysis.comparison import NEAR, Comparison, SamplerResult, comparisons
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.rows import Row
from fer_bench.reports import tables
from fer_bench.reports.tables import Column, Printout, Section


def comparison(boards: list[Board]) -> Printout:
    sections = [_section(each) for each in comparisons(boards)]
    return Printout(sections, [row for section in sections for row in section.rows])


def _section(compared: Comparison) -> Section:
    reference = compared.results[0].row
    rows = [_values(each, reference) for each in compared.results]
    kinds = [each.row.plan.sampler_kind for each in compared.results]
    subject = rows[kinds.index("ssa", 1) if "ssa" in kinds[1:] else 1]
    random = rows[kinds.index("random", 1)] if "random" in kinds[1:] and subject["sampler"] != "random" else None
    verdict = _verdict(subject, rows[0], random)
    for row in rows:
        row["verdict"] = verdict

    times = "{:.3g}x".format
    columns = [
        tables.text("Sampler", "sampler"),
        tables.number("Evals", "evaluations"),
        tables.number("Search CPU s" if compared.in_cpu_time else "Search s", "compared_seconds", tables.seconds),
        tables.number("Speed-up", "speed_up", times),
        tables.minor(tables.number("Alone s", "alone_seconds", tables.seconds)),
        tables.number("Speed-up alone", "speed_up_alone", times),
        tables.number("Accuracy %", "accuracy", tables.percent),
        tables.interval("Difference", "difference", sign="+"),
        tables.minor(Column("Got near", lambda row: f"{row['jobs_near']}/{row['jobs_paired']}", "jobs_near")),
        tables.minor(tables.number("s to near", "seconds_to_near", tables.seconds)),
        tables.minor(tables.number("Evals to near", "evaluations_to_near")),
    ]
    legend = (
        "Search shares work between candidates; Alone is the time with each candidate fitted by itself, as papers do. "
        f"Near is within {100 * NEAR:g} points of {reference.plan.sampler}'s best tuning score, as a median over jobs."
    )
    return Section(f"{reference.plan.pipeline} on {compared.board.title}", columns, rows, [legend, verdict])


def _values(result: SamplerResult, reference: Row) -> dict[str, Any]:
    row, numbers = result.row, result.row.numbers()
    shown = ("proposals", "evaluations", "search_seconds", "search_cpu_seconds", "alone_seconds", "tuning_accuracy")
    return {
        **row.names(),
        "reference": reference.plan.sampler,
        **{key: numbers[key] for key in shown},
        **interval_values("accuracy", row.scores.accuracy),
        "compared_seconds": result.seconds,
        "speed_up": result.speed_up,
        "speed_up_alone": result.speed_up_alone,
        **interval_values("difference", result.difference),
        "jobs_near": result.jobs_near,
        "jobs_paired": len(row.jobs),
        "seconds_to_near": result.seconds_to_near,
        "evaluations_to_near": result.evaluations_to_near,
    }


def _verdict(row: dict[str, Any], reference: dict[str, Any], random: dict[str, Any] | None) -> str:
    def pace(ratio: float) -> str:
        return f"{ratio:.3g} times faster" if ratio >= 1 else f"{1 / ratio:.3g} times slower"

    speed = f"{row['sampler']} does no search, unlike {reference['sampler']}"
    if row["speed_up"] and row["speed_up_alone"]:
        speed = (
            f"{row['sampler']} is {pace(row['speed_up'])} than {reference['sampler']} "
            f"({pace(row['speed_up_alone'])} with each candidate fitted alone)"
        )
    if row["difference_low"] <= 0 <= row["difference_high"]:
        accuracy = f"with no clear difference in accuracy ({100 * row['difference']:+.1f} points)"
    else:
        accuracy = (
            f"and {100 * abs(row['difference']):.1f} points {'more' if row['difference'] > 0 else 'less'} accurate"
        )
    beside = (
        f"; random search with {random['proposals']:,.0f} proposals is at {100 * random['difference']:+.1f}"
        if random
        else ""
    )
    return f"{speed}, {accuracy}{beside}."
