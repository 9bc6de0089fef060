"""Friedman ranks of samplers: over the runs of one task, and over tasks. A task is a pipeline on a data set."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from fer_bench.analysis.samplers.comparison import Comparison, SamplerResult
from fer_bench.analysis.samplers.runs import FITNESS, TUNING
from fer_bench.metrics.ranks import Ranking, friedman

LEAST_SAMPLERS = 3


class SamplerRanks(NamedTuple):
    samplers: list[str]
    # The number of runs or of tasks.
    blocks: int
    # The sweep's metric or, if the tasks have several, accuracy.
    metric: str
    by_measure: dict[str, Ranking]

    @property
    def searched_by(self) -> str:
        return FITNESS if FITNESS in self.by_measure else TUNING


def ranks_over_runs(compared: Comparison) -> SamplerRanks | None:
    """Of the samplers that ran several times. None if they are too few."""
    runs = {name: each.runs for name, each in _contestants(compared).items() if len(each.runs) > 1}
    if len(runs) < LEAST_SAMPLERS:
        return None
    count = min(map(len, runs.values()))
    rankings = {
        measure: friedman(np.array([list(each.merits(measure).values())[:count] for each in runs.values()]).T)
        for measure in compared.focus.runs.scores
    }
    return SamplerRanks(list(runs), count, compared.metric, rankings)


def ranks_over_tasks(comparisons: list[Comparison]) -> SamplerRanks | None:
    """Of the samplers that every task has, by their means over runs. None if either are too few.

    A pipeline counts once on each data set, under its first protocol, which leaks only if they all do.
    """
    found: dict[tuple[str, str], dict[str, SamplerResult]] = {}
    for compared in comparisons:
        plan = compared.reference.row.plan
        found.setdefault((plan.dataset, plan.pipeline_digest), _contestants(compared))
    tasks = [task for task in found.values() if len(task) >= LEAST_SAMPLERS]
    names = [name for name in tasks[0] if all(name in task for task in tasks)] if len(tasks) > 1 else []
    if len(names) < LEAST_SAMPLERS:
        return None
    metrics = {task[names[0]].row.metric for task in tasks}
    metric = metrics.pop() if len(metrics) == 1 else "accuracy"
    rankings = {
        measure: friedman(
            np.array([[fmean(task[name].runs.merits(measure).values()) for name in names] for task in tasks])
        )
        for measure in tasks[0][names[0]].runs.scores
        if all(measure in task[names[0]].runs.scores for task in tasks)
    }
    return SamplerRanks(names, len(tasks), metric, rankings)


def _contestants(compared: Comparison) -> dict[str, SamplerResult]:
    """The samplers that search within the budget, which a grid does not."""
    return {each.row.plan.sampler: each for each in compared.results if each.runs.is_random}
