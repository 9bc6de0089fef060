"""Making a finished job's record, and taking over those of jobs that finished under format 1."""

import time
from contextlib import suppress

import numpy as np

from fer_bench.planning.datasets import is_as_described
from fer_bench.planning.plan import Plan
from fer_bench.results.job import Job, Outcome
from fer_bench.results.schema import Manifest, Record, Tested
from fer_bench.results.store import DamagedFileError, Store


def record_of(plan: Plan, job: Job, outcome: Outcome, feature_seconds: float) -> Record:
    faces, fold = plan.faces[job.dataset], plan.fold(job)
    tested = Tested(
        classes=faces.classes,
        positions=fold.test.tolist(),
        names=faces.names[fold.test].tolist(),
        truth=faces.class_numbers[fold.test].tolist(),
        groups=faces.groups[fold.test].tolist(),
        subjects=None if faces.subjects is None else faces.subjects[fold.test].tolist(),
        seen_in_training=np.flatnonzero(faces.seen_in(fold.train, fold.test)).tolist(),
    )
    return Record(
        id=job.id, job=job, outcome=outcome, tested=tested, feature_seconds=feature_seconds, finished_at=time.time()
    )


def adopt_results(plan: Plan, store: Store, earlier: Manifest) -> None:
    """Format 1 knew a set by another digest, so its jobs have other ids. Those that are the same job are kept."""
    same_sets = {
        name
        for name, data in earlier.datasets.items()
        if data.digest_format == 1 and name in plan.faces and is_as_described(plan.faces[name], data)
    }
    wanted = {job.id for job in plan.jobs} - store.finished_ids() if same_sets else set()
    for job_id in (job_id for row in earlier.rows if row.dataset in same_sets for job_id in row.job_ids):
        with suppress(FileNotFoundError, DamagedFileError):
            record = store.record(job_id)
            job = Job.model_validate(dict(record.job) | {"data_digest": plan.faces[record.job.dataset].digest})
            if job.id in wanted and _still_holds(record):
                store.write_record(record_of(plan, job, record.outcome, record.feature_seconds))


def _still_holds(record: Record) -> bool:
    """Format 1 padded tuned features, let the user's steps alter shared folds, and did not score untuned jobs."""
    pipeline = record.job.pipeline
    return (
        record.outcome.tuning_score is not None
        and not any(feature.ranges for feature in pipeline.features.values())
        and not any(part.source for part in pipeline.parts.values())
    )
