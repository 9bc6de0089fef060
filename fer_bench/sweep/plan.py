"""From a sweep to its jobs. Whatever can be refused is refused here, before any job starts."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from fer_bench import catalog
from fer_bench.cache import fingerprint
from fer_bench.datasets.face_set import FaceSet
from fer_bench.datasets.rendered import synthetic
from fer_bench.errors import InputError, located
from fer_bench.faces.loading import Track, load_faces
from fer_bench.parameters import checked
from fer_bench.protocols import Fold, Protocol
from fer_bench.results.record import DatasetInfo, Manifest, RowPlan
from fer_bench.search.assembly import build_pipeline, build_sampler
from fer_bench.search.job import Component, Job, PipelineSpec
from fer_bench.search.loop import planned_proposals
from fer_bench.sweep import components
from fer_bench.sweep.spec import MAX_BUDGET, DatasetSpec, SweepSpec

MAX_JOBS = 200_000


@dataclass
class Plan:
    spec: SweepSpec
    faces: dict[str, FaceSet] = field(default_factory=dict)
    # By data set and protocol name.
    protocols: dict[tuple[str, str], Protocol] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    rows: list[RowPlan] = field(default_factory=list)

    def fold(self, job: Job) -> Fold:
        return self.protocols[job.dataset, job.protocol].folds[job.fold]

    def manifest(self, folder_id: str) -> Manifest:
        datasets = {name: describe_faces(faces) for name, faces in self.faces.items()}
        return Manifest(
            name=self.spec.name, folder_id=folder_id, split_seed=self.spec.split_seed, datasets=datasets, rows=self.rows
        )


def make_plan(spec: SweepSpec, track: Track) -> Plan:
    pipelines = components.pipelines(spec)
    with located("samplers"):
        samplers = components.named(components.components("sampler", spec.samplers))
    for pipeline in pipelines:
        with located(pipeline.name):
            _check_pipeline(pipeline, samplers, spec.budget)
    protocols = {}
    for name, dataset in spec.datasets.items():
        with located(f"datasets.{name}.protocol" if dataset.protocol else "protocol"):
            protocols[name] = components.components("protocol", dataset.protocol or spec.protocol)

    plan = Plan(spec)
    for name, dataset in spec.datasets.items():
        with located(f"datasets.{name}"):
            faces = load_dataset(dataset, spec.split_seed, track)
            label = f"{name} (synthetic)" if dataset.synthetic is not None and "synthetic" not in name else name
            plan.faces[label] = faces
            for protocol in split_faces(faces, protocols[name], spec.split_seed):
                if plan.protocols.setdefault((label, protocol.name), protocol) is protocol:
                    _add_rows(plan, label, protocol, pipelines, samplers)
    return plan


def load_dataset(dataset: DatasetSpec, seed: int, track: Track) -> FaceSet:
    if dataset.synthetic is not None:
        return synthetic(**checked(synthetic, dataset.synthetic))
    return load_faces(
        str(dataset.path),
        layout=dataset.layout,
        align=dataset.align,
        subset=dataset.subset,
        task=dataset.task,
        seed=seed,
        track=track,
        **(dataset.model_extra or {}),
    )


def split_faces(faces: FaceSet, wanted: list[Component], seed: int) -> list[Protocol]:
    if len(set(faces.labels)) < 2:
        raise InputError(f"every image has the label '{faces.labels[0]}'; at least two classes are needed.")
    protocols = []
    for each in wanted or [Component(name="default")]:
        with located(f"protocol {each.name}"):
            protocols.append(catalog.lookup("protocol", each.name).make(faces, seed, **each.options))
    return protocols


def describe_faces(faces: FaceSet) -> DatasetInfo:
    return DatasetInfo(
        layout=faces.layout,
        digest=faces.digest,
        images=len(faces),
        subjects=None if faces.subjects is None else len(set(faces.subjects)),
        classes=dict(sorted(Counter(faces.labels.tolist()).items())),
        identity=faces.is_identity,
    )


def count_proposals(pipeline: PipelineSpec, sampler: Component, budget: int | None) -> int:
    _, space = build_pipeline(pipeline, 0)
    return planned_proposals(space, build_sampler(sampler, space, budget, 0), budget)


def _check_pipeline(pipeline: PipelineSpec, samplers: dict[str, Component], budget: int) -> None:
    # Options that are valid one by one can still clash, such as a grid finer than the image.
    catalog.lookup("feature", pipeline.features.name).make(np.zeros((1, 48, 48), np.uint8), **pipeline.features.options)
    for sampler in samplers.values():
        if (proposals := count_proposals(pipeline, sampler, budget)) > MAX_BUDGET:
            raise InputError(
                f"its grid has {proposals:,} points, above the limit of {MAX_BUDGET:,}. "
                "Raise the steps, or thin it with {grid: {points: 20}}."
            )


def _add_rows(
    plan: Plan, dataset: str, protocol: Protocol, pipelines: list[PipelineSpec], samplers: dict[str, Component]
) -> None:
    spec = plan.spec
    if len(plan.jobs) + len(pipelines) * len(samplers) * len(spec.seeds) * len(protocol.folds) > MAX_JOBS:
        raise InputError(f"the sweep is above the limit of {MAX_JOBS:,} jobs. Split it into several.")
    digests = [fingerprint(fold.train, fold.test, *(side for split in fold.inner for side in split)) for fold in protocol.folds]
    for pipeline, (sampler_name, sampler) in product(pipelines, samplers.items()):
        jobs = [
            Job(
                dataset=dataset,
                data_digest=plan.faces[dataset].digest,
                protocol=protocol.name,
                fold=fold,
                fold_digest=digest,
                pipeline=pipeline,
                sampler_name=sampler_name,
                sampler=sampler,
                # Left out where it has no effect, so that changing it does not run those jobs again.
                budget=None if sampler.name in ("grid", "default") else spec.budget,
                seed=seed,
                sharing=spec.sharing,
            )
            for seed, (fold, digest) in product(spec.seeds, enumerate(digests))
        ]
        plan.jobs += jobs
        plan.rows.append(
            RowPlan(
                dataset=dataset,
                protocol=protocol.name,
                leaks=protocol.leaks,
                pipeline=pipeline.name,
                sampler=sampler_name,
                sampler_kind=sampler.name,
                job_ids=[job.id for job in jobs],
            )
        )
