"""One setting to stand for a row, whose jobs each tuned their own."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from fer_bench.analysis.jobs import JobSummary
from fer_bench.core.masks import is_mask


class TypicalSetting(NamedTuple):
    # As some job chose them. No one mask stands for the others, so a mask is given by the range of their sizes.
    params: dict[str, Any]
    # Those whose value here is an end of their range that at least half of the jobs chose, and more than the other.
    on_edge: list[str]


def typical_setting(jobs: list[JobSummary]) -> TypicalSetting:
    """The setting that most jobs chose; of several, the one nearest to the others.

    An end of a range that the jobs agree on comes before both, so that the setting shows what the note says.
    """
    sizes = _mask_sizes(jobs)
    if sizes:
        jobs = [replace(job, best_params=job.best_params | sizes) for job in jobs]
    edges = _agreed_edges(jobs)
    counts = Counter(repr(job.best_params) for job in jobs)
    distances = {name: _distances(jobs, name) for name in {name for job in jobs for name in job.best_params}}

    def on_edge(params: dict[str, Any]) -> list[str]:
        return [name for name, value in params.items() if edges.get(name) == repr(value)]

    def oddness(params: dict[str, Any]) -> tuple[int, int, int]:
        distance = sum(distances[name][repr(params.get(name))] for name in distances)
        return -len(on_edge(params)), -counts[repr(params)], distance

    params = min((job.best_params for job in jobs), key=oddness)
    return TypicalSetting(params, on_edge(params))


def _mask_sizes(jobs: list[JobSummary]) -> dict[str, str]:
    """Such as "31 to 44 of 100", by the parameter that is a mask."""
    if not (masks := [job.mask.bits for job in jobs if job.mask]):
        return {}
    sizes = [int(bits.sum()) for bits in masks]
    ends = " to ".join(map(str, dict.fromkeys((min(sizes), max(sizes)))))
    return {name: f"{ends} of {len(masks[0])}" for name, value in jobs[0].best_params.items() if is_mask(value)}


def _agreed_edges(jobs: list[JobSummary]) -> dict[str, str]:
    """The `repr` of the end, by parameter."""
    agreed = {}
    for name in {name for job in jobs for name in job.on_edge}:
        (end, count), *other = Counter(repr(job.best_params[name]) for job in jobs if name in job.on_edge).most_common()
        if 2 * count >= len(jobs) and not (other and other[0][1] == count):
            agreed[name] = end
    return agreed


def _distances(jobs: list[JobSummary], name: str) -> dict[str, int]:
    """By a value's `repr`: how many more jobs lie on one side of it than on the other or, of categories, differ."""
    values = [job.best_params.get(name) for job in jobs]
    numbers = [value for value in values if isinstance(value, int | float)]

    def distance(value: Any) -> int:
        if not isinstance(value, int | float):
            return len(values) - values.count(value)
        return len(values) - len(numbers) + abs(sum((other > value) - (other < value) for other in numbers))

    return {key: distance(value) for key, value in {repr(value): value for value in values}.items()}
