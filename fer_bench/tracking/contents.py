"""What a job's run and a row's run hold."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fer_bench.analysis.boards import Board
from fer_bench.analysis.jobs import JobSummary, Spent, best_so_far
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.rows import Row
from fer_bench.analysis.samplers.speed import SpeedUp
from fer_bench.analysis.studies import STUDIES
from fer_bench.analysis.studies.training import epoch_lines, mean_curves
from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.jobs import Job
from fer_bench.results.schema import Record, RowPlan
from fer_bench.tracking import tags
from fer_bench.tracking.labels import run_name

# Raise it when runs get other contents, so that those in a store are made again.
REVISION = 6

# Before the names of a job's metrics, so that no sort or filter of rows picks up single folds.
_OF_FOLD = "fold_"
_OF_STUDIES = tuple(f"{name}/" for name in STUDIES)
_CURVE_RISES = 100
_LONGEST_KEY, _LONGEST_VALUE = 200, 6000
_DIGITS = 4
_CLOCK = {tags.CLOCK: "CPU seconds"}


class Contents(NamedTuple):
    params: dict[str, str]
    # Name, value and step.
    metrics: list[tuple[str, float, int]]
    tags: dict[str, str]
    # MLflow always shows a run's duration. It is made the search's CPU time, so that the two cannot disagree.
    milliseconds: int


class FinishedRun(NamedTuple):
    """A finished job's run, whole."""

    name: str
    start: int
    contents: Contents


class Standing(NamedTuple):
    """What a row's run shows that depends on the other rows of its board."""

    metric: str
    # The sampler that `compare` sets it against.
    reference: str = ""
    speed_up: SpeedUp | None = None


def start_of(record: Record) -> int:
    """In milliseconds since the epoch."""
    spent = Spent.of(record)
    return int(1000 * (record.finished_at - spent.search_wall_seconds - spent.fit_seconds - spent.predict_seconds))


def finished_run(plan: RowPlan, record: Record, own_tags: dict[str, str]) -> FinishedRun:
    job, outcome, summary = record.job, record.outcome, JobSummary.of(record)
    params = _params(job, outcome.best_params) | {"seed": str(job.seed), "fold": str(job.fold), "host": outcome.host}
    metrics = _metrics(job, summary.values(), best_so_far(outcome.history))
    if training := outcome.training:
        params |= {"device": training.device, "threads": str(training.threads), "kept_epoch": str(training.kept_epoch)}
        curves = mean_curves(epoch_lines(training))
        metrics += [(f"training/{name}", _rounded(value or 0), epoch) for name, value, epoch in curves]
    metrics = [(_OF_FOLD + name, value, step) for name, value, step in metrics]
    contents = Contents(params, metrics, own_tags | _CLOCK, round(1000 * summary.spent.search_seconds))
    return FinishedRun(run_name(plan, job, is_row=False), start_of(record), contents)


def row_contents(row: Row, records: list[Record], standing: Standing) -> Contents:
    curves = [best_so_far(record.outcome.history) for record in records]
    longest = max(map(len, curves))
    # A shorter search keeps its last score.
    mean = np.mean([np.pad(curve, (0, longest - len(curve)), "edge") if longest else curve for curve in curves], axis=0)
    numbers, job, score = row.numbers(), records[0].job, row.scores.of(standing.metric)
    if not row.scores.seen_in_training:
        numbers = {name: value for name, value in numbers.items() if "_unseen" not in name}
    own_tags = {tags.INTERVAL: f"{score.low:.3f} to {score.high:.3f}", **_CLOCK}
    if standing.speed_up:
        numbers |= interval_values("speed_up", standing.speed_up)
        own_tags[tags.REFERENCE] = standing.reference[:_LONGEST_VALUE]
    if row.notes:
        own_tags[tags.NOTES] = " ".join(row.notes)[:_LONGEST_VALUE]
    milliseconds = round(1000 * row.spent.search_seconds)
    return Contents(_params(job, row.setting.params), _metrics(job, numbers, mean), own_tags, milliseconds)


def study_metrics(board: Board, row: Row) -> list[tuple[str, float, int]]:
    """Each name starts with its study's and a slash, by which MLflow gives their charts a section."""
    return [
        (f"{name}/{'/'.join(map(_key, metric.name.split('/')))}"[:_LONGEST_KEY], _rounded(metric.value), metric.step)
        for name, study in STUDIES.items()
        for metric in study.metrics(iter(study.values(board, row)))
        if metric.value is not None
    ]


def is_of_study(metric: str) -> bool:
    return metric.startswith(_OF_STUDIES)


def naming_params(job: Job) -> dict[str, str]:
    """Those that a row's run has from the start."""
    names = zip(("dataset", "protocol", "pipeline", "sampler"), job.names, strict=True)
    return {key: name[:_LONGEST_VALUE] for key, name in names}


def _key(name: str) -> str:
    """MLflow takes keys for file names. One that had to change gets a hash, so that `a+` and `a*` stay apart."""
    plain = re.sub(r"[^\w.\- ]|^\.|\.$", "_", name)[: _LONGEST_KEY // 4]
    return name if name and plain == name else f"{plain}_{fingerprint(name)[:4]}"


def _params(job: Job, best: Mapping[str, Any]) -> dict[str, str]:
    pipeline = job.pipeline
    params: dict[str, Any] = {
        **naming_params(job),
        "budget": f"{job.budget_seconds:g} s" if job.budget_seconds else job.budget,
        "metric": job.metric,
        "mirror": pipeline.mirror,
        **dict.fromkeys(pipeline.other_variants, True),
    }
    for label, part in [*pipeline.parts.items(), (job.sampler.name, job.sampler)]:
        params |= {f"{label}.{name}": value for name, value in (part.options | part.ranges).items()}
    params |= {f"best.{name}": value for name, value in best.items()}
    # MLflow takes keys for file names.
    return {
        re.sub(r"[^\w.\- ]", "_", key)[-_LONGEST_KEY:]: str(value)[:_LONGEST_VALUE] for key, value in params.items()
    }


def _metrics(job: Job, figures: Mapping[str, Any], curve: Array) -> list[tuple[str, float, int]]:
    """The curve's step is the number of proposals."""
    names = {"alone_seconds": "estimated_alone_seconds"} if job.sharing or job.replay else {}
    return [
        *((names.get(name, name), _rounded(value), 0) for name, value in figures.items() if value is not None),
        *(("best_so_far", _rounded(curve[step]), int(step) + 1) for step in _corners(curve)),
    ]


def _corners(curve: Array) -> Array:
    """Both ends of each rise, and the last place. MLflow joins points by straight lines, which would hide a plateau."""
    known = np.flatnonzero(~np.isnan(curve))
    rises = known[np.diff(curve[known], prepend=-np.inf) > 0]
    rises = rises[:: 1 + len(rises) // _CURVE_RISES]
    return np.intersect1d(known, np.concatenate([rises - 1, rises, known[-1:]]))


def _rounded(value: float) -> float:
    """MLflow's tables show every digit. Whole numbers stay whole."""
    return round(float(value), max(0, _DIGITS - 1 - math.floor(math.log10(abs(value))))) if value else 0.0
