"""Making a finished job's record, keeping its names up to date, and taking over those of earlier formats."""

import time
from collections import defaultdict
from contextlib import suppress

import numpy as np

from fer_bench import catalog
from fer_bench.jobs import Component, Job
from fer_bench.planning.datasets import is_as_described
from fer_bench.planning.own_reads import named_files
from fer_bench.planning.plan import Plan
from fer_bench.results.outcome import Outcome
from fer_bench.results.schema import FORMAT, Record, SweepRecord, TestedFaces
from fer_bench.results.store import DamagedFileError, Store


class Records:
    """A plan's records in a folder."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        # By data set, protocol and fold, and by pipeline for one that has met faces before.
        self._tested: dict[tuple[str, str, int, str], TestedFaces] = {}

    def write(self, job: Job, outcome: Outcome, feature_seconds: float) -> None:
        tested, now = self._tested_in(job), time.time()
        self._store.write_record(
            Record(id=job.id, job=job, outcome=outcome, tested=tested, feature_seconds=feature_seconds, finished_at=now)
        )

    def bring_up_to_date(self, job: Job) -> Record:
        """Give a finished job's record today's names, of its row, of its images and of its files' places."""
        record = self._store.record(job.id)
        is_renamed = (record.job.names, record.job.pipeline.places) != (job.names, job.pipeline.places)
        if is_renamed or record.tested != self._tested_in(job):
            return self._take_over(record, job)
        return record

    def adopt(self, earlier: SweepRecord) -> None:
        """Earlier formats gave jobs other ids. Copy each old result that a job of the plan would give again."""
        finished = self._store.finished_ids()
        is_old_folder = any(data.digest_format < FORMAT for data in earlier.datasets.values())
        unadopted = set(finished) if is_old_folder else finished.intersection(earlier.unadopted)
        if unadopted and (wanted := self._unfinished_as_known_before(finished)):
            digests = self._digests_since_format_1(earlier)
            for old_id in sorted(unadopted):
                with suppress(DamagedFileError):
                    record = self._store.record(old_id)
                    for job in wanted.pop(_id_today(record, digests), ()):
                        self._take_over(record, job)
                        unadopted.discard(old_id)
        self._plan.unadopted = sorted(unadopted)

    def _unfinished_as_known_before(self, finished: set[str]) -> dict[str | None, list[Job]]:
        """By the id that each would have, if it were described as earlier formats did. Twins share one."""
        jobs = defaultdict[str | None, list[Job]](list)
        for job in self._plan.jobs:
            if job.id not in finished:
                jobs[job.with_parts(self._as_known_before).but(twin=0).id].append(job)
        return jobs

    def _digests_since_format_1(self, earlier: SweepRecord) -> dict[str, str]:
        """Format 1 knew a set by another digest. By that one, today's, for each set that has not changed."""
        return {
            data.digest: faces.digest
            for data in earlier.datasets.values()
            for faces in self._plan.faces.values()
            if data.digest_format == 1 and is_as_described(faces, data)
        }

    def _as_known_before(self, kind: catalog.Kind, part: Component) -> Component:
        """Local code was known by its files alone, which is enough only if it can read nothing. Paths were in ids."""
        part = part.model_copy(update={"placed": []})
        code = self._plan.own_code.get(catalog.import_path(kind, part.name) or "")
        if code is None or not (code.files or named_files(part)):
            return part
        source = part.source.replace(code.source, code.files_digest) if code.is_sealed else "what it read is not known"
        return part.model_copy(update={"source": source})

    def _take_over(self, record: Record, job: Job) -> Record:
        record = record.model_copy(update={"id": job.id, "job": job, "tested": self._tested_in(job)})
        self._store.write_record(record)
        return record

    def _tested_in(self, job: Job) -> TestedFaces:
        met = self._plan.met_before(job)
        if (key := (job.dataset, job.protocol, job.fold, job.pipeline.name * bool(met))) not in self._tested:
            faces, fold = self._plan.faces[job.dataset], self._plan.protocols[job.dataset, job.protocol].folds[job.fold]
            is_seen = np.any([faces.familiar(fold.train, fold.test), *(each[fold.test] for each in met)], axis=0)
            self._tested[key] = TestedFaces(
                classes=faces.classes,
                positions=fold.test.tolist(),
                names=faces.names[fold.test].tolist(),
                truth=faces.class_numbers[fold.test].tolist(),
                groups=self._plan.protocols[job.dataset, job.protocol].groups_in(faces)[fold.test].tolist(),
                subjects=None if faces.subjects is None else faces.subjects[fold.test].tolist(),
                attributes={name: values[fold.test].tolist() for name, values in faces.attributes.items()},
                seen_in_training=np.flatnonzero(is_seen).tolist(),
            )
        return self._tested[key]


def _id_today(record: Record, digests_since_format_1: dict[str, str]) -> str | None:
    """What an old result's job hashes to today. None if the result may be stale, or is not old."""
    job = record.job
    if record.id == job.id:
        return None
    if digest := digests_since_format_1.get(job.data_digest):
        return job.but(data_digest=digest).id if _format_1_holds(record) else None
    return job.id


def _format_1_holds(record: Record) -> bool:
    """Format 1 padded tuned features, let the user's steps alter shared folds, and did not score untuned jobs."""
    pipeline = record.job.pipeline
    return (
        record.outcome.tuning_score is not None
        and not any(feature.ranges for feature in pipeline.features.values())
        and not any(part.source for part in pipeline.parts.values())
    )
