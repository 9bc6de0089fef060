"""The jobs that train nothing, which the driver does itself: outside predictions, and ensembles of finished jobs."""

import platform
import time
from collections.abc import Collection

import numpy as np
from rich.progress import Progress

from fer_bench.core.arrays import Array
from fer_bench.core.progress import tracker
from fer_bench.core.scores import Failure
from fer_bench.execution.records import Records
from fer_bench.jobs import EnsembleSpec, Job
from fer_bench.metrics.scores import point_scores
from fer_bench.models.blend import Blend, Opinion, cross_fitted
from fer_bench.planning.plan import Plan
from fer_bench.results.outcome import Joined, Outcome
from fer_bench.results.predictions import TEST, TUNING, PredictionSet
from fer_bench.results.schema import FailedJob, Record
from fer_bench.results.store import Store
from fer_bench.search.job_run import library_versions


def run_untrained(plan: Plan, store: Store, missing: Collection[str], progress: Progress) -> list[Job]:
    """Those that are `missing`, and the ensembles of which a member's result has changed. Returns them."""
    jobs = [job for job in plan.jobs if not job.pipeline.is_trained]
    if not jobs:
        return []
    done, records, finished = [], Records(plan, store), store.finished_ids()
    for job in tracker(progress)(jobs, "Joining predictions"):
        stamps = [store.stamp(member) if member in finished else None for member in job.members]
        if job.id not in missing and stamps == _stamps_when_made(job, store):
            continue
        done.append(job)
        if isinstance(job.pipeline, EnsembleSpec):
            members = [store.record(member) if member in finished else None for member in job.members]
            found = _ensemble(job, dict(zip(job.pipeline.members, members, strict=True)), plan, store)
            feature_seconds = sum(each.feature_seconds for each in members if each)
        else:
            found = Outcome(predictions={TEST: plan.outside[job.names, job.seed, job.fold]}, host="", versions={})
            feature_seconds = 0.0
        if isinstance(found, Failure):
            store.write_failure(FailedJob(id=job.id, title=job.title, reason=found.reason))
        else:
            records.write(job, found, feature_seconds)
            finished.add(job.id)
    return done


def _stamps_when_made(job: Job, store: Store) -> list[str]:
    return joined.stamps if job.members and (joined := store.record(job.id).outcome.joined) else []


def _ensemble(job: Job, records: dict[str, Record | None], plan: Plan, store: Store) -> Outcome | Failure:
    members: dict[str, Outcome] = {}
    for name, record in records.items():
        if record is None:
            return Failure(f"its member {name} failed on this fold.")
        members[name] = record.outcome
        if TUNING not in record.outcome.predictions and record.outcome.test.score_kind != "probability":
            return Failure(
                f"its member {name} has neither probabilities nor tuning predictions to calibrate its scores by. "
                "If an earlier version made its results, run the sweep with another --out."
            )
    started, faces = time.process_time(), plan.faces[job.dataset]
    y, outcomes = faces.class_numbers, list(members.values())

    def opinions(name: str) -> list[Opinion | None]:
        """None for a member that lacks the set, or has it without its usual scores."""
        sets = [(each.predictions.get(name), each.test) for each in outcomes]
        return [
            Opinion.of(own, len(faces.classes)) if own and bool(own.scores) == bool(test.scores) else None
            for own, test in sets
        ]

    tuning = opinions(TUNING)
    blend, predictions, tuning_score = Blend.fitted(tuning, y), {}, None
    for name, first in outcomes[0].predictions.items():
        if name != TUNING and len(found := list(filter(None, opinions(name)))) == len(outcomes):
            # Opinions are sorted by face, and a stored set is in the order of its fold.
            order = first.faces.unpacked()
            predictions[name] = _stored(order, blend.probabilities(found)[np.searchsorted(found[0].faces, order)])
    groups = plan.protocols[job.dataset, job.protocol].groups_in(faces)
    if all(tuning) and (held_out := cross_fitted(list(filter(None, tuning)), y, groups)):
        predictions[TUNING] = _stored(*held_out)
        tuning_score = point_scores(y[held_out[0]], predictions[TUNING].classes.unpacked())[job.metric]
    searches = sum(each.search.cpu_seconds for each in outcomes if each.search)
    return Outcome(
        predictions=predictions,
        joined=Joined(
            weights=dict(zip(members, blend.weights, strict=True)), stamps=list(map(store.stamp, job.members))
        ),
        tuning_score=tuning_score,
        fit_seconds=searches + sum(each.fit_seconds for each in outcomes) + time.process_time() - started,
        predict_seconds=sum(each.predict_seconds for each in outcomes),
        host=platform.node(),
        versions=library_versions(),
    )


def _stored(faces: Array, probabilities: Array) -> PredictionSet:
    return PredictionSet.of(faces, probabilities.argmax(axis=1), probabilities.astype(np.float32), "probability")
