"""A leaderboard row: the finished jobs of one data set, protocol, pipeline and sampler, summed up."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from fer_bench.analysis.jobs import JobSummary, Spent, pooled, search_hashes
from fer_bench.analysis.predictions import PooledPredictions, PooledScores
from fer_bench.analysis.settings import TypicalSetting, typical_setting
from fer_bench.core.arrays import Array
from fer_bench.metrics.scores import Jackknife
from fer_bench.metrics.verification import Verification, verification
from fer_bench.results.schema import DatasetInfo, Record, RowPlan, SweepRecord, TestedFaces
from fer_bench.results.store import Store

LEAK_NOTE = "This protocol leaks: a person, or a copy of an image, can be in both training and test."
REPLAY_NOTE = "Its searches were replayed from stored scores, so its times are estimates."


@dataclass(frozen=True, eq=False)
class Row:
    store: Store
    sweep: SweepRecord
    plan: RowPlan
    # The finished ones.
    jobs: list[JobSummary]
    # By job id, what tells one search from another.
    searches: dict[str, int]
    # Over the pooled outer predictions.
    scores: PooledScores
    # By metric, for paired tests.
    jackknives: dict[str, Jackknife]
    # Only for an identity set, and a classifier that gives scores.
    equal_error_rate: float | None
    frr_at_1_percent_far: float | None
    # What tuning maximised.
    metric: str
    # Means per job.
    spent: Spent
    # Whether `alone_seconds` was estimated from a sample of the proposals, and not measured.
    alone_is_estimated: bool
    # Whether the jobs read their scores from stored surfaces, so that all their times are estimates.
    is_replayed: bool
    # Whether its predictions, or those of a member of its ensemble, were made elsewhere.
    is_from_elsewhere: bool
    # Why a candidate could not be fitted, if any could not.
    failure: str | None

    @classmethod
    def of(
        cls,
        store: Store,
        sweep: SweepRecord,
        plan: RowPlan,
        records: list[Record],
        folds: dict[tuple[str, str], TestedFaces] | None = None,
    ) -> "Row":
        """`folds` gathers each fold's test images, so that all the rows of a sweep share one copy."""
        folds = {} if folds is None else folds

        def shared(record: Record) -> TestedFaces:
            """A pipeline that builds on an export may have met more of them."""
            tested = folds.setdefault((record.job.data_digest, record.job.fold_digest), record.tested)
            return tested if tested.seen_in_training == record.tested.seen_in_training else record.tested

        jobs = [JobSummary.of(each, shared(each)) for each in records]
        predictions = pooled(jobs, plan)
        rates = error_rates(records) if sweep.datasets[plan.dataset].identity else None
        return cls(
            store=store,
            sweep=sweep,
            plan=plan,
            jobs=jobs,
            searches=search_hashes(records),
            scores=predictions.scores(),
            jackknives=predictions.jackknives(),
            equal_error_rate=rates.equal_error_rate if rates else None,
            frr_at_1_percent_far=rates.frr_at(0.01) if rates else None,
            metric=records[0].job.metric,
            spent=Spent.mean([job.spent for job in jobs]),
            alone_is_estimated=records[0].job.sharing or records[0].job.replay,
            is_replayed=records[0].job.replay,
            is_from_elsewhere=records[0].job.pipeline.is_from_elsewhere,
            failure=next((reason for each in records for reason in each.outcome.history.failures.values()), None),
        )

    @property
    def data(self) -> DatasetInfo:
        return self.sweep.datasets[self.plan.dataset]

    @property
    def name(self) -> str:
        return row_name(self.plan)

    @property
    def classes(self) -> list[str]:
        return self.jobs[0].tested.classes

    @property
    def notes(self) -> list[str]:
        """What a reader of its scores must know, wherever the row stands alone."""
        return [*([LEAK_NOTE] if self.plan.leaks else []), *self.plan.protocol_notes, *self.own_notes]

    @property
    def own_notes(self) -> list[str]:
        """Those that other rows on the same folds need not share."""
        return [*self.plan.pipeline_notes, *([REPLAY_NOTE] if self.is_replayed else [])]

    @property
    def complete(self) -> bool:
        return len(self.jobs) == len(self.plan.job_ids)

    @property
    def accuracy(self) -> float:
        return self.scores.accuracy.value

    @property
    def tuning_score(self) -> float | None:
        """The mean over the jobs, in the row's `metric`. None unless every job has one."""
        scores = [job.tuning_score for job in self.jobs if job.tuning_score is not None]
        return fmean(scores) if len(scores) == len(self.jobs) else None

    @property
    def fitness(self) -> float | None:
        """The mean over the jobs, of a pipeline with a mask. None unless every job has one."""
        values = [job.mask.fitness for job in self.jobs if job.mask and job.mask.fitness is not None]
        return fmean(values) if len(values) == len(self.jobs) else None

    @property
    def is_near_chance(self) -> bool:
        """Whether it is not clearly better than guessing."""
        return self.scores.of("balanced_accuracy").low <= 1 / len(self.classes)

    @property
    def is_spread(self) -> bool:
        return any(job.workers > 1 for job in self.jobs)

    @cached_property
    def setting(self) -> TypicalSetting:
        return typical_setting(self.jobs)

    def predictions(self) -> PooledPredictions:
        return pooled(self.jobs, self.plan)

    def records(self) -> list[Record]:
        """The jobs in full, with their histories and class scores. Each call reads their files."""
        return [self.store.record(job.id) for job in self.jobs]

    def names(self) -> dict[str, Any]:
        """What tells the row from others, as the first columns of JSON and of frames."""
        plan = self.plan
        return {
            "dataset": plan.dataset,
            "protocol": plan.protocol,
            "leaks": plan.leaks,
            "pipeline": plan.pipeline,
            "sampler": plan.sampler,
        }

    def numbers(self) -> dict[str, float | None]:
        """Its scores and costs, under their names in JSON and in MLflow."""
        return {
            **self.scores.values(),
            "tuning_score": self.tuning_score,
            **({"fitness": self.fitness} if self.jobs[0].mask else {}),
            **{name: None if self.is_from_elsewhere else value for name, value in asdict(self.spent).items()},
            "equal_error_rate": self.equal_error_rate,
            "frr_at_1_percent_far": self.frr_at_1_percent_far,
        }


def row_name(plan: RowPlan) -> str:
    return f"{plan.pipeline} / {plan.sampler}"


def read_rows(store: Store) -> Iterator[Row]:
    """The rows that have a finished job, in the sweep's order."""
    sweep, finished = store.sweep(), store.finished_ids()
    folds: dict[tuple[str, str], TestedFaces] = {}
    for plan in sweep.rows:
        if records := [store.record(job_id) for job_id in plan.job_ids if job_id in finished]:
            yield Row.of(store, sweep, plan, records, folds)


def truth_and_scores(records: list[Record]) -> tuple[Array, Array] | None:
    """The test faces' classes, and their (faces, classes) scores, job after job. None if a job has no scores."""
    scores = [packed.unpacked() for record in records if (packed := record.outcome.test.scores)]
    if len(scores) < len(records):
        return None
    return np.concatenate([record.tested.truth for record in records]), np.concatenate(scores)


def error_rates(records: list[Record]) -> Verification | None:
    """With each image claiming each class. None if the classifier gives no scores."""
    return verification(*scored) if (scored := truth_and_scores(records)) else None
