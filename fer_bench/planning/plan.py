"""From a sweep to its jobs. Whatever can be refused is refused here, before any job starts."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from fer_bench import catalog
from fer_bench.config.components import ComponentReader, named
from fer_bench.config.pipelines import read_pipelines
from fer_bench.config.spec import DatasetSpec, SweepSpec
from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, describe, located, unknown
from fer_bench.core.parameters import checked
from fer_bench.core.plugins import LocalCode
from fer_bench.core.progress import Track
from fer_bench.datasets.face_set import FaceSet, joined
from fer_bench.datasets.rendered import synthetic
from fer_bench.faces.loading import load_faces
from fer_bench.planning.precomputed import read_precomputed
from fer_bench.protocols import Fold, Protocol
from fer_bench.results.job import Component, Job, PipelineSpec
from fer_bench.results.schema import DatasetInfo, Manifest, RowPlan
from fer_bench.search.assembly import build_pipeline, build_sampler
from fer_bench.search.loop import MAX_PROPOSALS, planned_proposals

MAX_JOBS = 200_000

_DEFAULT = Component(name="default")


@dataclass
class Plan:
    spec: SweepSpec
    code: list[LocalCode]
    # By the name that rows show.
    faces: dict[str, FaceSet] = field(default_factory=dict)
    datasets: dict[str, DatasetInfo] = field(default_factory=dict)
    # By data set and protocol name.
    protocols: dict[tuple[str, str], Protocol] = field(default_factory=dict)
    # By the component's `source`.
    precomputed: dict[str, Array] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    rows: list[RowPlan] = field(default_factory=list)

    def fold(self, job: Job) -> Fold:
        return self.protocols[job.dataset, job.protocol].folds[job.fold]

    def manifest(self, folder_id: str) -> Manifest:
        spec = self.spec
        return Manifest(
            name=spec.name,
            folder_id=folder_id,
            split_seed=spec.split_seed,
            citation=spec.citation,
            claims=spec.claims,
            datasets=self.datasets,
            rows=self.rows,
        )


def make_plan(spec: SweepSpec, track: Track) -> Plan:
    reader = ComponentReader(spec.folder)
    pipelines = read_pipelines(spec, reader)
    with located("samplers"):
        samplers = named(reader.read("sampler", spec.samplers))
    for pipeline in pipelines:
        with located(pipeline.name):
            _check_pipeline(pipeline, samplers, spec.budget.proposals)
    wanted = {}
    for name, dataset in spec.datasets.items():
        with located(f"datasets.{name}.protocol" if dataset.protocol else "protocol"):
            wanted[name] = reader.read("protocol", dataset.protocol or spec.protocol) or [_DEFAULT]
            for protocol in wanted[name]:
                _test_sets(spec, name, protocol)

    planner = _Planner(Plan(spec, list(reader.code.values())), pipelines, samplers)
    for name, dataset in spec.datasets.items():
        with located(f"datasets.{name}"):
            planner.loaded[name] = load_dataset(dataset, spec.split_seed, track)
    for name in spec.datasets:
        with located(f"datasets.{name}"):
            for protocol in wanted[name]:
                for test in _test_sets(spec, name, protocol):
                    planner.add(name, test, protocol)
    return planner.plan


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


def split_faces(faces: FaceSet, seed: int, protocol: Component = _DEFAULT) -> Protocol:
    if len(set(faces.labels)) < 2:
        raise InputError(f"every image has the label '{faces.labels[0]}'; at least two classes are needed.")
    with located(f"protocol {protocol.name}"):
        return catalog.lookup("protocol", protocol.name).make(faces, seed, **protocol.options)


def count_proposals(pipeline: PipelineSpec, sampler: Component, budget: int | None) -> int:
    _, space = build_pipeline(pipeline, [], 0)
    return planned_proposals(space, build_sampler(sampler, space, None, budget, 0), budget)


def _test_sets(spec: SweepSpec, name: str, protocol: Component) -> list[str | None]:
    """The other sets that a protocol tests on; None for the set itself."""
    if protocol.name != "cross_dataset":
        return [None]
    if (test := protocol.options["test"]) is not None and test not in spec.datasets:
        raise unknown("data set", test, spec.datasets)
    if len(spec.datasets) < 2 or (test == name and spec.datasets[name].protocol):
        raise InputError("cross_dataset needs a second data set to test on.")
    return [other for other in spec.datasets if other != name and test in (None, other)]


def _check_pipeline(pipeline: PipelineSpec, samplers: dict[str, Component], budget: int | None) -> None:
    for feature in pipeline.features.values():
        if feature.name == "precomputed":
            if pipeline.mirror or feature.ranges:
                raise InputError("precomputed features cannot be mirrored or tuned.")
        elif catalog.import_path("feature", feature.name) is None:
            # Options that are valid one by one can still clash, such as a grid finer than the image.
            for options in feature.settings():
                catalog.compute_features(feature.name, options, np.zeros((1, 48, 48), np.uint8))
    for sampler in samplers.values():
        try:
            proposals = count_proposals(pipeline, sampler, budget)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"one of its parts cannot be made. {describe(error)}") from None
        if proposals > MAX_PROPOSALS:
            raise InputError(
                f"its grid has {proposals:,} points, above the limit of {MAX_PROPOSALS:,}. "
                "Raise the steps, or thin it with {grid: {points: 20}}."
            )


@dataclass
class _Planner:
    plan: Plan
    pipelines: list[PipelineSpec]
    samplers: dict[str, Component]
    loaded: dict[str, FaceSet] = field(default_factory=dict)

    def add(self, name: str, test: str | None, wanted: Component) -> None:
        plan, faces = self.plan, self.loaded[name]
        label, origins = self._label(name), {name: faces.names}
        if test is not None:
            faces, kept = joined(faces, self.loaded[test])
            label = f"{label} to {self._label(test)}"
            origins = {each: self.loaded[each].names[rows] for each, rows in zip((name, test), kept, strict=True)}
        if plan.faces.setdefault(label, faces).digest != faces.digest:
            raise InputError(f"two data sets are called '{label}'. Rename one.")
        plan.datasets[label] = _described(faces, None if test else plan.spec.datasets[name])
        protocol = split_faces(faces, plan.spec.split_seed, wanted)
        if plan.protocols.setdefault((label, protocol.name), protocol) is protocol:
            self._add_rows(label, protocol, [self._with_precomputed(each, origins) for each in self.pipelines])

    def _label(self, name: str) -> str:
        is_synthetic = self.plan.spec.datasets[name].synthetic is not None
        return f"{name} (synthetic)" if is_synthetic and "synthetic" not in name else name

    def _with_precomputed(self, pipeline: PipelineSpec, origins: dict[str, Array]) -> PipelineSpec:
        """Such features are known by their content, which differs from set to set, and not by their path."""
        features = dict(pipeline.features)
        for label, feature in features.items():
            if feature.name == "precomputed":
                with located("precomputed"):
                    parts = [
                        read_precomputed(feature.options, self.plan.spec.folder, *each) for each in origins.items()
                    ]
                    if len({part.shape[1] for part in parts}) > 1:
                        raise InputError("the two sets' rows differ in length.")
                rows = np.concatenate(parts)
                features[label] = Component(name=feature.name, source=fingerprint(rows))
                self.plan.precomputed[features[label].source] = rows
        return pipeline.model_copy(update={"features": features})

    def _add_rows(self, dataset: str, protocol: Protocol, pipelines: list[PipelineSpec]) -> None:
        plan, spec = self.plan, self.plan.spec
        if len(plan.jobs) + len(pipelines) * len(self.samplers) * len(spec.seeds) * len(protocol.folds) > MAX_JOBS:
            raise InputError(f"the sweep is above the limit of {MAX_JOBS:,} jobs. Split it into several.")
        digests = [
            fingerprint(fold.train, fold.test, *(side for split in fold.inner for side in split))
            for fold in protocol.folds
        ]
        for pipeline, (sampler_name, sampler) in product(pipelines, self.samplers.items()):
            # The budget is left out where it has no effect, so that changing it does not run those jobs again.
            budget, seconds = (None, None) if sampler.name in ("grid", "default") else spec.budget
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
                    budget=budget,
                    budget_seconds=seconds,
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
                    protocol_kind=protocol.kind,
                    protocol_options=dict(protocol.options),
                    leaks=protocol.leaks,
                    protocol_notes=list(protocol.notes),
                    pipeline=pipeline.name,
                    pipeline_digest=fingerprint(pipeline.model_dump(mode="json")),
                    sampler=sampler_name,
                    sampler_kind=sampler.name,
                    folds_digest=fingerprint(plan.faces[dataset].digest, digests),
                    job_ids=[job.id for job in jobs],
                )
            )


def _described(faces: FaceSet, keys: DatasetSpec | None) -> DatasetInfo:
    return DatasetInfo(
        layout=faces.layout,
        digest=faces.digest,
        images=len(faces),
        subjects=None if faces.subjects is None else len(set(faces.subjects)),
        classes=dict(sorted(Counter(faces.labels.tolist()).items())),
        identity=faces.is_identity,
        placements={} if faces.placements is None else Counter(faces.placements.tolist()),
        skipped=len(faces.skipped),
        keys=keys.model_dump(mode="json", exclude_unset=True) if keys else None,
    )
