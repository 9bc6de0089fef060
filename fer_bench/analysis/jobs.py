"""What tables need of a finished job. Its history, class scores and other prediction sets stay in the file."""

from dataclasses import asdict, dataclass, fields
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from fer_bench.analysis.predictions import PooledPredictions
from fer_bench.core.arrays import Array
from fer_bench.core.masks import MaskSpace, is_mask, mask_bits
from fer_bench.metrics.scores import point_scores
from fer_bench.results.outcome import History
from fer_bench.results.predictions import ALL_KEPT, FILTERED, RANDOM_MASK
from fer_bench.results.schema import Record, RowPlan, TestedFaces
from fer_bench.results.training import Training

MASK_BASELINES = (ALL_KEPT, RANDOM_MASK, FILTERED)


class Improvement(NamedTuple):
    """A moment at which a search found a better candidate."""

    # As in `History.maximised`.
    score: float
    # Of CPU time.
    seconds: float
    evaluations: int
    proposals: int


@dataclass(frozen=True)
class Spent:
    """The time and the candidates that a job took, or their means over a row's jobs. Without a search, its own are 0.

    The names are those of JSON, frames and MLflow. `SearchRecord` and `Outcome` explain the times.
    """

    search_seconds: float
    search_wall_seconds: float
    sampler_seconds: float
    alone_seconds: float | None
    fit_seconds: float
    predict_seconds: float
    warm_up_seconds: float
    proposals: float
    evaluations: float
    feature_seconds: float
    failed_candidates: float

    @classmethod
    def of(cls, record: Record) -> "Spent":
        outcome, search, history = record.outcome, record.outcome.search, record.outcome.history
        return cls(
            search_seconds=search.cpu_seconds if search else 0.0,
            search_wall_seconds=search.wall_seconds if search else 0.0,
            sampler_seconds=search.sampler_seconds if search else 0.0,
            alone_seconds=search.alone_seconds if search else 0.0,
            fit_seconds=outcome.fit_seconds,
            predict_seconds=outcome.predict_seconds,
            warm_up_seconds=outcome.warm_up_seconds,
            proposals=history.proposals,
            evaluations=history.distinct_candidates,
            feature_seconds=record.feature_seconds,
            failed_candidates=len(history.failures),
        )

    @classmethod
    def mean(cls, jobs: list["Spent"]) -> "Spent":
        """What was not measured for every job has no mean."""
        columns = {field.name: [getattr(job, field.name) for job in jobs] for field in fields(cls)}
        means: dict[str, Any] = {name: None if None in values else fmean(values) for name, values in columns.items()}
        return cls(**means)


class ChosenMask(NamedTuple):
    space: MaskSpace
    bits: Array
    # None if the job has no tuning score.
    fitness: float | None
    # By name, the classes that each baseline gave the outer test faces.
    baselines: dict[str, Array]

    @classmethod
    def of(cls, record: Record) -> "ChosenMask | None":
        """A job that did not search kept everything."""
        if (space := record.job.pipeline.mask) is None:
            return None
        outcome, score = record.outcome, record.outcome.tuning_score
        bits = next(map(mask_bits, filter(is_mask, outcome.best_params.values())), np.ones(space.offered, bool))
        baselines = {
            name: each.classes.unpacked() for name, each in outcome.predictions.items() if name in MASK_BASELINES
        }
        return cls(space, bits, None if score is None else space.fitness(score, int(bits.sum())), baselines)


@dataclass(frozen=True, eq=False)
class JobSummary:
    id: str
    seed: int
    fold: int
    # None if no candidate was scored on the inner folds.
    tuning_score: float | None
    best_params: dict[str, Any]
    on_edge: list[str]
    improvements: list[Improvement]
    spent: Spent
    # How many workers the search was spread over.
    workers: int
    tested: TestedFaces
    predicted: Array
    # None but for a network.
    training: Training | None = None
    # Only for a pipeline with a mask.
    mask: ChosenMask | None = None

    @classmethod
    def of(cls, record: Record, tested: TestedFaces | None = None) -> "JobSummary":
        """`tested` stands in for the record's own, so that the jobs of one fold can share one copy."""
        outcome, search = record.outcome, record.outcome.search
        return cls(
            id=record.id,
            seed=record.job.seed,
            fold=record.job.fold,
            tuning_score=outcome.tuning_score,
            best_params=outcome.best_params,
            on_edge=search.on_edge if search else [],
            improvements=_improvements(outcome.history),
            spent=Spent.of(record),
            workers=search.workers if search else 1,
            tested=tested or record.tested,
            predicted=outcome.test.classes.unpacked().astype(np.int32),
            training=outcome.training,
            mask=ChosenMask.of(record),
        )

    @property
    def maximised(self) -> float | None:
        """The tuning score or, for a pipeline with a mask, 1 - fitness."""
        return self.tuning_score if self.mask is None or self.mask.fitness is None else 1 - self.mask.fitness

    def values(self) -> dict[str, float | None]:
        return {
            **point_scores(np.array(self.tested.truth), self.predicted),
            "tuning_score": self.tuning_score,
            **({"fitness": self.mask.fitness, "kept": int(self.mask.bits.sum())} if self.mask else {}),
            **asdict(self.spent),
        }


def pooled(jobs: list[JobSummary], plan: RowPlan) -> PooledPredictions:
    """`plan` is that of any row on the jobs' folds."""
    is_across_sets = plan.protocol_kind == "cross_dataset"
    return PooledPredictions([job.tested for job in jobs], [job.predicted for job in jobs], is_across_sets)


def search_hashes(records: list[Record]) -> dict[str, int]:
    """By job id; equal for jobs that proposed the same candidates in the same order.

    A budget in seconds cuts one search short at different places, so those count as far as they all got.
    """
    length = min(each.outcome.history.proposals for each in records) if records[0].job.budget_seconds else None
    return {
        each.id: hash(to_json([values[:length] for values in each.outcome.history.params.values()])) for each in records
    }


def best_so_far(history: History) -> Array:
    """The best of `History.maximised` after each proposal; NaN until a candidate has been fitted."""
    return np.fmax.accumulate(np.array(history.maximised, float))


def _improvements(history: History) -> list[Improvement]:
    curve = np.nan_to_num(best_so_far(history), nan=-1e300)
    return [
        Improvement(float(curve[at]), history.seconds[at], history.evaluations[at], int(at) + 1)
        for at in np.flatnonzero(np.diff(curve, prepend=-1e300) > 0)
    ]
