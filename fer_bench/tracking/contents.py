"""What a job's run and a row's run hold."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fer_bench.analysis.jobs import JobSummary, best_so_far
from fer_bench.analysis.rows import Row
from fer_bench.core.arrays import Array
from fer_bench.results.job import Job
from fer_bench.results.schema import Record

_CURVE_POINTS = 100
_LONGEST_KEY, _LONGEST_VALUE = 200, 6000


class Contents(NamedTuple):
    params: dict[str, str]
    # Name, value and step.
    metrics: list[tuple[str, float, int]]


def job_contents(record: Record) -> Contents:
    job, outcome = record.job, record.outcome
    params = _params(job, outcome.best_params) | {"seed": str(job.seed), "fold": str(job.fold), "host": outcome.host}
    return Contents(params, _metrics(JobSummary.of(record).values(), best_so_far(outcome.trace)))


def row_contents(row: Row, records: list[Record]) -> Contents:
    curves = [best_so_far(record.outcome.trace) for record in records]
    longest = max(map(len, curves))
    # A shorter search keeps its last score.
    mean = np.mean([np.pad(curve, (0, longest - len(curve)), "edge") if longest else curve for curve in curves], axis=0)
    return Contents(_params(records[0].job, row.best_params), _metrics(row.numbers(), mean))


def _params(job: Job, best: Mapping[str, Any]) -> dict[str, str]:
    pipeline = job.pipeline
    params: dict[str, Any] = {
        "dataset": job.dataset,
        "protocol": job.protocol,
        "pipeline": pipeline.name,
        "sampler": job.sampler_name,
        "budget": f"{job.budget_seconds:g} s" if job.budget_seconds else job.budget,
        "mirror": pipeline.mirror,
    }
    for label, part in [*pipeline.parts.items(), (job.sampler.name, job.sampler)]:
        params |= {f"{label}.{name}": value for name, value in (part.options | part.ranges).items()}
    params |= {f"best.{name}": value for name, value in best.items()}
    # MLflow takes keys for file names.
    return {
        re.sub(r"[^\w.\- ]", "_", key)[-_LONGEST_KEY:]: str(value)[:_LONGEST_VALUE] for key, value in params.items()
    }


def _metrics(figures: Mapping[str, Any], curve: Array) -> list[tuple[str, float, int]]:
    """The curve is logged where it rises and at its end, with the number of proposals as the step."""
    known = np.flatnonzero(~np.isnan(curve))
    rises = known[np.diff(curve[known], prepend=-np.inf) > 0]
    steps = np.union1d(rises[:: 1 + len(rises) // _CURVE_POINTS], known[-1:])
    return [
        *((name, float(value), 0) for name, value in figures.items() if value is not None),
        *(("best_so_far", float(curve[step]), int(step) + 1) for step in steps),
    ]
