"""Results folders with chosen scores, written without running a search."""

import numpy as np

from fer_bench import catalog
from fer_bench.analysis.rows import Row
from fer_bench.core.cache import fingerprint
from fer_bench.core.traits import SamplerTraits
from fer_bench.jobs import ChainSpec, Component, Feature, Job
from fer_bench.results import schema
from fer_bench.results.outcome import History, Outcome, SearchRecord
from fer_bench.results.predictions import TEST, PredictionSet
from fer_bench.results.store import Store

CLASSES = ["anger", "happiness"]


def search_of(history, seconds, alone_seconds):
    times = {"cpu_seconds": seconds, "wall_seconds": 0, "sampler_seconds": 0, "alone_seconds": alone_seconds}
    return SearchRecord(history=history, best_params={}, on_edge=[], workers=1, **times)


def as_predictions(tested, classes):
    return {TEST: PredictionSet.of(np.array(tested.positions), classes)}


def fold_images(fold, people, images, classes=CLASSES):
    positions = np.arange(people * images) + fold * people * images
    return schema.TestedFaces(
        classes=classes,
        positions=positions.tolist(),
        names=[f"{each}.png" for each in positions],
        truth=(positions % 2).tolist(),
        groups=(positions // images).tolist(),
        subjects=[f"S{each // images}" for each in positions],
        seen_in_training=[],
    )


def invented_row(
    name, hits, tuning, *, seeds=(0,), metric="accuracy", leaks=False, seen=(), classes=CLASSES, replay=False, **plan
):
    """A row's plan and records. `hits` is (folds, people, images), and `tuning` has a score for each fold."""
    records = []
    for seed in seeds:
        for fold, (right, score) in enumerate(zip(hits, tuning, strict=True)):
            tested = fold_images(fold, *right.shape, classes).model_copy(update={"seen_in_training": list(seen)})
            job = Job.model_validate(_job(name, fold, seed, metric, leaks) | {"replay": replay})
            predicted = np.where(right.ravel(), tested.truth, 1 - np.array(tested.truth))
            outcome = Outcome(predictions=as_predictions(tested, predicted), tuning_score=score, host="", versions={})
            records.append(
                schema.Record(id=job.id, job=job, outcome=outcome, tested=tested, feature_seconds=0, finished_at=1)
            )
    keys = {
        "dataset": "faces",
        "protocol": records[0].job.protocol,
        "protocol_kind": records[0].job.protocol,
        "leaks": leaks,
        "pipeline": name,
        "pipeline_digest": name,
        "sampler": "grid",
        "sampler_kind": "grid",
        "folds_digest": fingerprint(leaks),
        "job_ids": [record.id for record in records],
    }
    kind = (keys | plan)["sampler_kind"]
    role = catalog.traits(SamplerTraits, kind).role if kind in catalog.CATALOG["sampler"] else ""
    return schema.RowPlan(**keys | plan, sampler_role=role), records


def _job(name, fold, seed, metric, leaks):
    part = Component(name="invented", options={"kind": name})
    return {
        "dataset": "faces",
        "data_digest": "faces",
        "protocol": "holdout" if leaks else "subject_kfold",
        "fold": fold,
        "fold_digest": f"{fold} {leaks}",
        "pipeline": ChainSpec(name=name, features={"pixels": Feature(name="invented")}, reducers=[], classifier=part),
        "sampler_name": "grid",
        "sampler": Component(name="grid"),
        "budget": None,
        "seed": seed,
        "metric": metric,
        "engine_revision": 1,
    }


def sweep_of(plans, folder_id="0", **data):
    keys = {"layout": "folders", "digest": "faces", "images": 1000, "subjects": 50, "identity": False, "skipped": 0}
    info = schema.DatasetInfo(**keys | data, classes=dict.fromkeys(CLASSES, 500), placements={}, keys=None)
    return schema.SweepRecord(
        name="invented", folder_id=folder_id, split_seed=0, citation="", claims=[], datasets={"faces": info}, rows=plans
    )


def in_memory(plan, records):
    return Row.of(None, sweep_of([plan]), plan, records)


def written(folder, rows, **data):
    store = Store(folder)
    store.write_sweep(sweep_of([plan for plan, _ in rows], **data))
    for _, records in rows:
        for record in records:
            store.write_record(record)
    return folder


def rare_class_row(name, tuning, metric, finds_rare=True, sampler="grid", runs=1):
    """One image in ten is of the rare class. Finding them all costs more false alarms than there are of them."""
    plan, records = invented_row(
        name, np.ones((2, 10, 10), bool), [tuning] * 2, seeds=range(runs), metric=metric, sampler_kind=sampler
    )
    changed = []
    for record in records:
        at = np.arange(100)
        truth, job = (at % 10 == 0).astype(int), record.job.but(sampler=Component(name=sampler))
        predicted = (truth | (at % 10 == 1) | (at % 40 == 2)) * finds_rare
        outcome = {
            "predictions": as_predictions(record.tested, predicted),
            "search": search_of(History(params={"x": [job.seed]}, scores=[tuning], seconds=[1], evaluations=[1]), 1, 1),
        }
        parts = {
            "outcome": record.outcome.model_copy(update=outcome),
            "tested": record.tested.model_copy(update={"truth": truth.tolist()}),
        }
        changed.append(record.model_copy(update={"id": job.id, "job": job, **parts}))
    return plan.model_copy(update={"sampler": sampler, "job_ids": [each.id for each in changed]}), changed
