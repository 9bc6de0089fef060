"""What did feature selection gain? Each fold's mask, how far the folds agree, and the lead over simpler choices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

import numpy as np
from scipy.stats import hypergeom

from fer_bench.analysis.boards import Board
from fer_bench.analysis.jobs import MASK_BASELINES, JobSummary, pooled
from fer_bench.analysis.predictions import interval_values
from fer_bench.analysis.rows import Row
from fer_bench.analysis.studies.study import Line, Metric, Question, RowLines, Study, with_interval
from fer_bench.analysis.wording import in_points
from fer_bench.core.arrays import Array
from fer_bench.metrics.paired import Difference, Noise, difference
from fer_bench.results.predictions import ALL_KEPT, FILTERED, RANDOM_MASK

_AGREEMENTS = ("agreement", "chance_agreement")
_AVERAGED = ("kept", "offered", "fitness", "tuning_score", *_AGREEMENTS)
_LEADS = [f"over_{baseline}{end}" for baseline in MASK_BASELINES for end in ("", "_low", "_high", "_p")]


def _values(board: Board, row: Row) -> Iterator[Line]:
    """A line for each job. The leads over the baselines are the row's, since one fold has too few people."""
    if not row.jobs[0].mask:
        return
    leads: Line = {}
    for baseline in MASK_BASELINES:
        lead = lead_over(baseline, row, board.metric)
        leads |= interval_values(f"over_{baseline}", lead) | {f"over_{baseline}_p": lead.p_value if lead else None}
    for jobs in _by_seed(row.jobs):
        masks = [job.mask for job in jobs if job.mask]
        for job, mask, agreed in zip(jobs, masks, agreements([each.bits for each in masks]), strict=True):
            yield {
                "seed": job.seed,
                "fold": job.fold,
                "kept": int(mask.bits.sum()),
                "offered": mask.space.offered,
                "mask": mask.bits.astype(int).tolist(),
                "unit": mask.space.unit,
                "fitness": mask.fitness,
                "tuning_score": job.tuning_score,
                "accuracy": job.values()["accuracy"],
                **dict(zip(_AGREEMENTS, agreed or (None, None), strict=True)),
                **leads,
            }


def means(lines: Sequence[Line]) -> Line:
    """Over a row's lines, with its leads."""
    known = {name: [line[name] for line in lines if line[name] is not None] for name in _AVERAGED}
    averaged = {name: fmean(values) if values else None for name, values in known.items()}
    return averaged | {name: lines[0][name] for name in _LEADS}


def agreements(masks: list[Array]) -> list[tuple[float, float] | None]:
    """Each mask's mean Jaccard index with the others, and that of random masks of their sizes. None for a lone one."""
    if len(masks) < 2:
        return [None] * len(masks)
    table = np.array(masks, np.float32)
    sizes, shared = table.sum(axis=1).astype(int), (table @ table.T).astype(int)
    found = shared / (sizes[:, None] + sizes - shared)
    chance = np.array([[_chance_jaccard(table.shape[1], *sorted((a, b))) for a in sizes] for b in sizes])
    others = ~np.eye(len(masks), dtype=bool)
    return [(float(found[at, rest].mean()), float(chance[at, rest].mean())) for at, rest in enumerate(others)]


@lru_cache(2**16)
def _chance_jaccard(offered: int, smaller: int, larger: int) -> float:
    shared = np.arange(smaller + 1)
    return float(np.exp(hypergeom.logpmf(shared, offered, smaller, larger)) @ (shared / (smaller + larger - shared)))


def lead_over(baseline: str, row: Row, metric: str) -> Difference | None:
    """On the same test faces, with the uncertainty of both the people and the runs. None if a job lacks it."""
    if not all(job.mask and baseline in job.mask.baselines for job in row.jobs):
        return None
    others = [replace(job, predicted=job.mask.baselines[baseline]) for job in row.jobs if job.mask]
    by_run = [
        pooled(own, row.plan).point_scores()[metric] - pooled(other, row.plan).point_scores()[metric]
        for own, other in zip(_by_seed(row.jobs), _by_seed(others), strict=True)
    ]
    noises = [Noise.of_mean(by_run)] if len(by_run) > 1 else []
    return difference(row.jackknives[metric], pooled(others, row.plan).jackknives()[metric], noises)


def _by_seed(jobs: list[JobSummary]) -> list[list[JobSummary]]:
    runs = defaultdict(list)
    for job in jobs:
        runs[job.seed].append(job)
    return list(runs.values())


def _metrics(lines: Iterator[Line]) -> list[Metric]:
    found = list(lines)
    return [Metric(name, value) for name, value in means(found).items()] if found else []


def _answer(found: RowLines) -> str:
    _, row, lines = found
    mean = means(lines)
    kept = f"{row.name} keeps {mean['kept']:,.0f} of {mean['offered']:,.0f} {lines[0]['unit']}."
    leads = [with_interval(mean, f"over_{baseline}") for baseline in (ALL_KEPT, RANDOM_MASK, FILTERED)]
    if any(None in lead for lead in leads):
        return kept
    _, low, high = leads[0]
    gain = "a clear gain" if low > 0 else "a clear loss" if high < 0 else "no clear gain or loss"
    over_all, over_random, over_filter = map(in_points, leads)
    return (
        f"{kept} Against keeping all, that is {gain} on the test faces: {over_all}. "
        f"It is at {over_random} against a random mask, and {over_filter} against a filter."
    )


STUDY = Study(
    _values,
    [
        "seed",
        "fold",
        "kept",
        "offered",
        "mask",
        "unit",
        "fitness",
        "tuning_score",
        "accuracy",
        *_AGREEMENTS,
        *_LEADS,
    ],
    _metrics,
    "Masks need a pipeline with the step mask, as in the sweep feature_selection.",
    question=Question("What did selecting features gain?", _answer),
)
