"""Samplers against the grid, on identical folds: what they save in time, and what that costs in accuracy."""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any

from fer_bench.metrics.paired import difference
from fer_bench.reports import tables
from fer_bench.reports.boards import Board, Standing
from fer_bench.reports.tables import Column, Section, Table

NEAR = 0.005


def comparison(boards: list[Board]) -> Table:
    sections = [_section(board, rivals) for board in boards for rivals in rival_samplers(board) if len(rivals) > 1]
    return Table(sections, [row for section in sections for row in section.rows])


def rival_samplers(board: Board) -> Iterator[list[Standing]]:
    """The complete rows of each pipeline that has something to tune. The first is the one to compare with."""
    by_pipeline = defaultdict(list)
    for each in board.complete:
        by_pipeline[each.plan.pipeline, each.plan.pipeline_digest].append(each)
    for rivals in by_pipeline.values():
        if any(each.figures["proposals"] for each in rivals):
            order = {"grid": 0, "random": 1, "ssa": 2, "default": 4}
            yield sorted(
                rivals, key=lambda each: (order.get(each.plan.sampler_kind, 3), -each.figures["proposals"], each.name)
            )


def _section(board: Board, rivals: list[Standing]) -> Section:
    reference = rivals[0]
    # Wall time would flatter a search that had several cores.
    clock = "cpu_seconds" if any(each.figures["spread"] for each in rivals) else "seconds"
    rows = [_row(each, reference, clock) for each in rivals]
    kinds = [each.plan.sampler_kind for each in rivals]
    subject = rows[kinds.index("ssa", 1) if "ssa" in kinds[1:] else 1]
    random = rows[kinds.index("random", 1)] if "random" in kinds[1:] and subject["sampler"] != "random" else None
    verdict = _verdict(subject, rows[0], random)
    for row in rows:
        row["verdict"] = verdict

    times = "{:.3g}x".format
    columns = [
        tables.text("Sampler", "sampler"),
        tables.number("Evals", "evaluations"),
        tables.number("Search s" if clock == "seconds" else "Search CPU s", "compared_seconds", tables.seconds),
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
    return Section(f"{reference.plan.pipeline} on {board.title}", columns, rows, [legend, verdict])


def _row(standing: Standing, reference: Standing, clock: str) -> dict[str, Any]:
    own, theirs = standing.figures, reference.figures
    gap = difference(standing.tally, reference.tally)
    # A reference that was run with other seeds still gives each fold's target.
    targets = {fold: steps[-1].score for (_, fold), steps in reference.climbs.items() if steps}
    targets_by_job = {job: steps[-1].score for job, steps in reference.climbs.items() if steps}
    arrivals = [
        next((step for step in steps if step.score >= targets_by_job.get(job, targets[job[1]]) - NEAR - 1e-9), None)
        for job, steps in standing.climbs.items()
    ]

    def typical(field: str) -> float | None:
        middle = median(getattr(step, field) if step else math.inf for step in arrivals)
        return middle if middle < math.inf else None

    def speed_up(key: str) -> float | None:
        return theirs[key] / own[key] if own[key] else None

    shown = ("proposals", "evaluations", "search_seconds", "search_cpu_seconds", "alone_seconds", "tuning_accuracy")
    return {
        **standing.keys,
        "reference": reference.plan.sampler,
        **{key: own[key] for key in (*shown, "accuracy", "accuracy_low", "accuracy_high")},
        "compared_seconds": own[f"search_{clock}"],
        "speed_up": speed_up(f"search_{clock}"),
        "speed_up_alone": speed_up("alone_seconds"),
        "difference": None if standing is reference else gap.value,
        "difference_low": None if standing is reference else gap.low,
        "difference_high": None if standing is reference else gap.high,
        "jobs_near": sum(step is not None for step in arrivals),
        "jobs_paired": len(arrivals),
        "seconds_to_near": typical(clock),
        "evaluations_to_near": typical("evaluations"),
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
