"""The rows that train nothing: predictions that were made elsewhere, and ensembles of other rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, unknown
from fer_bench.datasets import vocabulary
from fer_bench.datasets.outside_predictions import FoldPredictions, Line, PredictionTable
from fer_bench.faces.loading import Faces
from fer_bench.jobs import ENGINE_REVISION, Component, EnsembleSpec, Job, OutsideSpec
from fer_bench.protocols import Protocol
from fer_bench.results.predictions import PredictionSet
from fer_bench.results.schema import RowPlan

NO_SAMPLER = "none"
ELSEWHERE_NOTE = "Its predictions were made elsewhere, so how it was trained and tuned could not be checked."
_ENSEMBLE_NOTE = "It is a weighted mean of its members' probabilities. Its fit time includes their searches and fits."
# Rounded or in percent, probabilities add up to about this share of their whole.
_SUM_TOLERANCE = 0.05


class Task(NamedTuple):
    """A data set under one protocol."""

    # With all that its rows share, and no pipeline or sampler.
    row: RowPlan
    faces: Faces
    protocol: Protocol
    fold_digests: list[str]


class PlannedRow(NamedTuple):
    row: RowPlan
    jobs: list[Job]


def outside_rows(
    spec: OutsideSpec, tasks: Sequence[Task], folder: Path, metric: str
) -> Iterator[tuple[PlannedRow, list[PredictionSet]]]:
    """A row for each task that the file has lines for, with the predictions of each of its jobs."""
    table = PredictionTable(folder / Path(spec.file.replace("\\", "/")).expanduser(), spec.codes)
    for task, lines in _by_task(table, tasks):
        tests = [fold.test for fold in task.protocol.folds]
        sets = {
            (seed, fold): _stored(tests[fold], found)
            for seed, folds in table.on_folds(lines, task.faces, tests).items()
            for fold, found in enumerate(folds)
        }
        digest = fingerprint([each.model_dump(mode="json") for each in sets.values()])
        pipeline = spec.model_copy(update={"outside": Component(name="predictions", source=digest)})
        jobs = [
            Job(
                dataset=task.row.dataset,
                data_digest=task.faces.digest,
                protocol=task.row.protocol,
                fold=fold,
                fold_digest=task.fold_digests[fold],
                pipeline=pipeline,
                sampler_name=NO_SAMPLER,
                sampler=Component(name="default"),
                budget=None,
                seed=seed,
                metric=metric,
                engine_revision=ENGINE_REVISION,
            )
            for seed, fold in sets
        ]
        names = {"pipeline": spec.name, "pipeline_digest": digest, "sampler": NO_SAMPLER, "sampler_kind": "default"}
        row = task.row.model_copy(update=names | {"pipeline_notes": [ELSEWHERE_NOTE]})
        yield PlannedRow(row, jobs), list(sets.values())


def ensemble_rows(spec: EnsembleSpec, rows: Sequence[PlannedRow]) -> Iterator[PlannedRow]:
    """A row for each task and sampler that its members have. A member with one row goes with every sampler."""
    by_task = defaultdict[tuple[str, str], list[PlannedRow]](list)
    for each in rows:
        if each.row.pipeline in spec.members:
            by_task[each.row.dataset, each.row.protocol].append(each)
    for own in by_task.values():
        counts = Counter(each.row.pipeline for each in own)
        # The member whose samplers name the ensemble's rows.
        naming = max(
            own,
            key=lambda each: (counts[each.row.pipeline], each.row.sampler != NO_SAMPLER, each.row.sampler != "default"),
        )
        for named in (each for each in own if each.row.pipeline == naming.row.pipeline):
            fitting = (each for each in own if counts[each.row.pipeline] == 1 or each.row.sampler == named.row.sampler)
            if len(found := {each.row.pipeline: each for each in fitting}) == len(spec.members):
                yield _ensemble_row(spec, [found[name] for name in spec.members], named)


def require_probabilities(sets: Sequence[PredictionSet]) -> None:
    if any(each.score_kind != "probability" for each in sets):
        raise InputError(
            "it is in an ensemble, and has no tuning predictions to be calibrated by. Give its file a column "
            "for each class, with probabilities that add up to 1."
        )


def _ensemble_row(spec: EnsembleSpec, members: list[PlannedRow], named: PlannedRow) -> PlannedRow:
    """A member with fewer seeds than another uses its own again in turn."""
    if replayed := [each.row.pipeline for each in members if each.jobs[0].replay]:
        raise InputError(f"{replayed[0]} is replayed, which keeps no scores to join. Set replay: false.")
    is_elsewhere = any(each.jobs[0].pipeline.is_from_elsewhere for each in members)
    spec = spec.model_copy(update={"has_outside_member": is_elsewhere})
    leader = max(members, key=lambda each: len(each.jobs))
    # Jobs are listed seed by seed, and every seed has the same folds.
    jobs = [
        named.jobs[at % len(named.jobs)].but(
            pipeline=spec, seed=job.seed, twin=0, members=[each.jobs[at % len(each.jobs)].id for each in members]
        )
        for at, job in enumerate(leader.jobs)
    ]
    notes = [_ENSEMBLE_NOTE, *(note for each in members for note in each.row.pipeline_notes)]
    changes = {
        "pipeline": spec.name,
        "pipeline_digest": fingerprint(spec.ensemble.source, [each.row.pipeline_digest for each in members]),
        "leaks": any(each.row.leaks for each in members),
        "pipeline_notes": list(dict.fromkeys(notes)),
        "corruptions": named.row.corruptions if all(each.row.corruptions for each in members) else [],
    }
    return PlannedRow(named.row.model_copy(update=changes), jobs)


def _by_task(table: PredictionTable, tasks: Sequence[Task]) -> list[tuple[Task, list[Line]]]:
    places: dict[tuple[str, str], int] = {}
    lines = defaultdict[int, list[Line]](list)
    for line in table.lines:
        if (key := (line.dataset, line.protocol)) not in places:
            with table.at(line):
                places[key] = _task_of(line, tasks)
        lines[places[key]].append(line)
    return [(tasks[at], lines[at]) for at in sorted(lines)]


def _task_of(line: Line, tasks: Sequence[Task]) -> int:
    def plain(name: str) -> str:
        return vocabulary.caseless(name).replace(" (synthetic)", "")

    places = list(range(len(tasks)))
    for column, typed in (("dataset", line.dataset), ("protocol", line.protocol)):
        names = {at: getattr(tasks[at].row, column) for at in places}
        if not typed and len(known := dict.fromkeys(names.values())) > 1:
            raise InputError(f"the sweep has several, so it needs a column '{column}' with one of: {'; '.join(known)}.")
        exact = [at for at in places if names[at] == typed]
        if not (places := exact or [at for at in places if not typed or plain(names[at]) == plain(typed)]):
            raise unknown(column, typed, names.values())
    return places[0]


def _stored(faces: Array, found: FoldPredictions) -> PredictionSet:
    if found.scores is None:
        return PredictionSet.of(faces, found.classes)
    for whole in (1, 100):
        if found.scores.min() >= 0 and np.allclose(found.scores.sum(axis=1), whole, _SUM_TOLERANCE):
            return PredictionSet.of(faces, found.classes, found.scores / whole, "probability")
    return PredictionSet.of(faces, found.classes, found.scores, "decision")
