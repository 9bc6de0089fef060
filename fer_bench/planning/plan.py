"""From a sweep to its jobs. Whatever can be refused is refused here, before any job starts."""

from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from pathlib import Path

from fer_bench import catalog
from fer_bench.config.claims import read_claims, read_orderings
from fer_bench.config.components import ComponentReader, Named
from fer_bench.config.pipelines import read_pipelines
from fer_bench.config.samplers import read_samplers
from fer_bench.config.spec import SweepSpec
from fer_bench.config.studies import read_corruptions, read_train_sizes
from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.progress import Track
from fer_bench.core.traits import ProtocolTraits, SamplerTraits
from fer_bench.faces.corruptions.corrupted import Corruption
from fer_bench.faces.loading import Faces, joined
from fer_bench.features.extractor import Extractor
from fer_bench.jobs import ENGINE_REVISION, NO_PRUNER, Component, EnsembleSpec, Job, OutsideSpec, PipelineSpec
from fer_bench.learners.kinds import learner_of
from fer_bench.planning.costs import SearchSize, search_size
from fer_bench.planning.datasets import DEFAULT_PROTOCOL, described, load_dataset, split_faces
from fer_bench.planning.masks import mean_face, with_mask_units
from fer_bench.planning.overlap import Overlaps
from fer_bench.planning.pipelines import BoundPipeline, bound, check_pipeline, class_sizes
from fer_bench.planning.received import Received
from fer_bench.planning.runs import budget_of, check_replayable, check_surface_size, samplers_of, seeds_of
from fer_bench.planning.studies import corrupted_tests, sees_faces, training_of
from fer_bench.planning.untrained import PlannedRow, Task, ensemble_rows, outside_rows, require_probabilities
from fer_bench.planning.views import framed
from fer_bench.protocols import Fold, Protocol, validated_once
from fer_bench.protocols.train_sizes import with_train_size
from fer_bench.results.predictions import PredictionSet
from fer_bench.results.schema import Claim, DatasetInfo, Ordering, PartReads, RowPlan, SweepRecord

MAX_JOBS = 200_000


@dataclass
class Plan:
    spec: SweepSpec
    # The code behind the user's parts, by import path.
    own_code: dict[str, UserCode]
    claims: list[Claim]
    orderings: list[Ordering]
    # By the names of the pipeline and the sampler.
    sizes: dict[tuple[str, str], SearchSize]
    named: Named = field(default_factory=Named)
    # The results folder that it is run again from, if any.
    received: Received | None = None
    # What the folder's copy of the sweep has taken. Each is read once, so that an edit during the run stays out.
    copied_files: dict[Path, bytes] = field(default_factory=dict)
    corruptions: list[Corruption] = field(default_factory=list)
    train_sizes: list[float] = field(default_factory=list)
    # By the data set's name in rows. Its extractors are by `feature_key`.
    faces: dict[str, Faces] = field(default_factory=dict)
    datasets: dict[str, DatasetInfo] = field(default_factory=dict)
    extractors: dict[str, dict[str, Extractor]] = field(default_factory=dict)
    # By the names of the data set and the protocol.
    protocols: dict[tuple[str, str], Protocol] = field(default_factory=dict)
    rows: list[RowPlan] = field(default_factory=list)
    # The predictions that were made elsewhere, by their job's names, seed and fold.
    outside: dict[tuple[tuple[str, ...], int, int], PredictionSet] = field(default_factory=dict)
    # What the folder remembers of its earlier runs; see `SweepRecord`.
    reads: dict[str, PartReads] = field(default_factory=dict)
    unadopted: list[str] = field(default_factory=list)
    # By the names of the data set, the protocol and the pipeline; see `met_before`.
    met: dict[tuple[str, str, str], Array] = field(default_factory=dict)
    _held_out: dict[tuple[str, str, int], Fold] = field(default_factory=dict)
    # By id, in the order of the rows.
    _jobs: dict[str, Job] = field(default_factory=dict)

    @property
    def jobs(self) -> list[Job]:
        return list(self._jobs.values())

    @property
    def code(self) -> list[UserCode]:
        return list(self.own_code.values())

    def first_job(self, row: RowPlan) -> Job:
        return self._jobs[row.job_ids[0]]

    def jobs_of(self, row: RowPlan) -> list[Job]:
        return [self._jobs[job_id] for job_id in row.job_ids]

    def add_row(self, row: RowPlan, jobs: list[Job]) -> None:
        while any(job.id in self._jobs for job in jobs):
            jobs = [job.but(twin=job.twin + 1) for job in jobs]
        self._jobs |= {job.id: job for job in jobs}
        self.rows.append(row.model_copy(update={"job_ids": [job.id for job in jobs]}))

    def take_rows(self) -> list[tuple[RowPlan, list[Job]]]:
        """Remove the rows, so that they can be added again with other ids."""
        taken = [(row, self.jobs_of(row)) for row in self.rows]
        self.rows, self._jobs = [], {}
        return taken

    def fold(self, job: Job) -> Fold:
        """With the splits that the job tunes on."""
        protocol, key = self.protocols[job.dataset, job.protocol], (job.dataset, job.protocol, job.fold)
        if not _is_validated_once(job.pipeline, protocol):
            return protocol.folds[job.fold]
        if key not in self._held_out:
            self._held_out[key] = validated_once(
                self.faces[job.dataset], protocol.folds[job.fold], self.spec.split_seed
            )
        return self._held_out[key]

    def met_before(self, job: Job) -> list[Array]:
        """Masks of the images that the exports which it builds on were trained on. Most pipelines have none."""
        names = job.pipeline.members if isinstance(job.pipeline, EnsembleSpec) else [job.pipeline.name]
        return [self.met[key] for name in names if (key := (job.dataset, job.protocol, name)) in self.met]

    def corruptions_for(self, job: Job) -> list[Corruption]:
        """Those that a worker tests the job's fit on."""
        is_whole = self.protocols[job.dataset, job.protocol].train_size == 1
        return self.corruptions if self.corruptions and is_whole and sees_faces(job.pipeline) else []

    def size(self, job: Job) -> SearchSize:
        return self.sizes[job.pipeline.name, job.sampler_name]

    def sweep_record(self, folder_id: str) -> SweepRecord:
        spec = self.spec
        return SweepRecord(
            name=spec.name,
            folder_id=folder_id,
            split_seed=spec.split_seed,
            citation=spec.citation,
            claims=self.claims,
            orderings=self.orderings,
            datasets=self.datasets,
            rows=[row for row in self.rows if row.train_size == 1],
            smaller_rows=[row for row in self.rows if row.train_size < 1],
            reads=self.reads,
            unadopted=self.unadopted,
        )


def make_plan(spec: SweepSpec, track: Track, with_rows: bool = True) -> Plan:
    """Without rows it has only the data and the folds, so the pipelines need not be ready."""
    reader = ComponentReader(spec.folder)
    listed = read_pipelines(spec, reader) if with_rows else []
    pipelines = [each for each in listed if each.is_trained]
    with located("samplers"):
        samplers = read_samplers(spec.samplers, reader, is_timed=spec.budget.seconds is not None)
    with located("pruner"):
        pruner = _pruner(spec, list(samplers.values()), reader)
    sizes: dict[tuple[str, str], SearchSize] = {}
    for pipeline in pipelines:
        with located(pipeline.name):
            check_pipeline(pipeline)
            sizes |= _search_sizes(spec, pipeline, samplers)
    wanted = {}
    for name, dataset in spec.datasets.items():
        with located(f"datasets.{name}.protocol" if dataset.protocol else "protocol"):
            wanted[name] = reader.read("protocol", dataset.protocol or spec.protocol) or [DEFAULT_PROTOCOL]
            for protocol in wanted[name]:
                _test_sets(spec, name, protocol)

    plan = Plan(spec, reader.code, read_claims(spec.claims), read_orderings(spec.orderings), sizes, reader.named)
    if with_rows:
        with located("corruptions"):
            plan.corruptions = read_corruptions(spec.corruptions)
        with located("train_sizes"):
            plan.train_sizes = read_train_sizes(spec.train_sizes)
    planner = _Planner(plan, pipelines, samplers, pruner)
    for name, dataset in spec.datasets.items():
        with located(f"datasets.{name}"):
            planner.loaded[name] = load_dataset(dataset, spec.split_seed, track)
    for name in spec.datasets:
        with located(f"datasets.{name}"):
            for protocol in wanted[name]:
                for test in _test_sets(spec, name, protocol):
                    planner.add(name, test, protocol)
    _add_untrained(plan, listed, planner.tasks)
    return plan


def _is_validated_once(pipeline: PipelineSpec, protocol: Protocol) -> bool:
    """Inner folds that the user asked for are kept."""
    return pipeline.is_trained and learner_of(pipeline).is_costly and not protocol.options.get("inner_folds")


def _add_untrained(plan: Plan, pipelines: list[PipelineSpec], tasks: list[Task]) -> None:
    """Ensembles come last, after all of their members."""
    ensembles = [each for each in pipelines if isinstance(each, EnsembleSpec)]
    for outside in (each for each in pipelines if isinstance(each, OutsideSpec)):
        with located(outside.name):
            for (row, jobs), sets in outside_rows(outside, tasks, plan.spec.folder, plan.spec.metric):
                if any(outside.name in each.members for each in ensembles):
                    require_probabilities(sets)
                plan.add_row(row, jobs)
                plan.outside |= {(job.names, job.seed, job.fold): each for job, each in zip(jobs, sets, strict=True)}
    for ensemble in ensembles:
        with located(ensemble.name):
            for row, jobs in ensemble_rows(ensemble, [PlannedRow(row, plan.jobs_of(row)) for row in plan.rows]):
                plan.add_row(row, jobs)


def _search_sizes(
    spec: SweepSpec, pipeline: PipelineSpec, samplers: dict[str, Component]
) -> dict[tuple[str, str], SearchSize]:
    """A search that cannot run is refused."""
    proposals, own = budget_of(spec, pipeline).proposals, samplers_of(pipeline, samplers)
    sizes = {(pipeline.name, name): search_size(pipeline, each, proposals) for name, each in own.items()}
    if spec.replay:
        check_replayable(pipeline)
    searching = [key for key, size in sizes.items() if size.proposals]
    return sizes | {key: sizes[key]._replace(is_compared=len(searching) > 1) for key in searching}


def _pruner(spec: SweepSpec, samplers: list[Component], reader: ComponentReader) -> Component:
    """One for all samplers, so that none gains by it in a comparison."""
    traits = [catalog.traits(SamplerTraits, each.name) for each in samplers]
    usual = {each.pruner for each in traits if each.searches}
    found = reader.read("pruner", spec.pruner or (list(usual) if len(usual) == 1 else []))
    if len(found) > 1:
        raise InputError("give one, so that all samplers are compared under it.")
    for each in found:
        # One that cannot be made is refused here, and not by every job.
        catalog.pruner(each.name, each.options)
    return found[0] if found else NO_PRUNER


def _test_sets(spec: SweepSpec, name: str, protocol: Component) -> list[str | None]:
    """The other sets that a protocol tests on; None for the set itself."""
    if not catalog.traits(ProtocolTraits, protocol.name).tests_another_set:
        return [None]
    if (test := protocol.options.get("test")) is not None and test not in spec.datasets:
        raise unknown("data set", test, spec.datasets)
    if len(spec.datasets) < 2 or (test == name and spec.datasets[name].protocol):
        raise InputError(f"{protocol.name} needs a second data set to test on.")
    return [other for other in spec.datasets if other != name and test in (None, other)]


@dataclass
class _Planner:
    plan: Plan
    pipelines: list[PipelineSpec]
    samplers: dict[str, Component]
    pruner: Component
    loaded: dict[str, Faces] = field(default_factory=dict)
    # By the data set's name in rows.
    bound: dict[str, list[BoundPipeline]] = field(default_factory=dict)
    # What a file of outside predictions may be of.
    tasks: list[Task] = field(default_factory=list)
    overlaps: dict[str, Overlaps] = field(default_factory=dict)

    def add(self, name: str, test: str | None, wanted: Component) -> None:
        plan, faces = self.plan, self.loaded[name]
        label, origins = self._label(name), {name: faces.names}
        if test is not None:
            faces, kept = joined(faces, self.loaded[test])
            label = f"{label} to {self._label(test)}"
            origins = {each: self.loaded[each].names[rows] for each, rows in zip((name, test), kept, strict=True)}
        if plan.faces.setdefault(label, faces).digest != faces.digest:
            raise InputError(f"two data sets are called '{label}'. Rename one.")
        protocol = split_faces(plan.faces[label], plan.spec.split_seed, wanted)
        if label not in self.bound:
            pipelines = framed(self.pipelines, plan.faces[label])
            plan.datasets[label] = described(faces, None if test else plan.spec.datasets[name])
            self.bound[label] = [self._bound(each, origins, plan.faces[label]) for each in pipelines]
            plan.extractors[label] = {key: made for each in self.bound[label] for key, made in each.extractors.items()}
        if (label, protocol.name) not in plan.protocols:
            with located("train_sizes"):
                smaller = [with_train_size(faces, protocol, size, plan.spec.split_seed) for size in plan.train_sizes]
            for each in (protocol, *smaller):
                plan.protocols[label, each.name] = each
                self._add_rows(label, each, wanted, protocol, self._label(test) if test else "")

    def _bound(self, pipeline: PipelineSpec, origins: dict[str, Array], faces: Faces) -> BoundPipeline:
        plan = self.plan
        found = bound(pipeline, origins, faces.framing, plan.spec.folder, plan.own_code)
        with located(pipeline.name):
            found = with_mask_units(found, faces, plan.code)
            if found.spec.mask:
                # Only now is it known how large its space is.
                plan.sizes |= _search_sizes(plan.spec, found.spec, self.samplers)
        return found

    def _label(self, name: str) -> str:
        is_synthetic = self.plan.spec.datasets[name].synthetic is not None
        return f"{name} (synthetic)" if is_synthetic and "synthetic" not in name else name

    def _add_rows(self, dataset: str, protocol: Protocol, wanted: Component, whole: Protocol, tested_on: str) -> None:
        """`protocol` is `whole`, or that with a smaller train size."""
        plan, spec, faces = self.plan, self.plan.spec, self.plan.faces[dataset]
        if len(plan.jobs) + len(self.pipelines) * len(self.samplers) * len(spec.seeds) * len(protocol.folds) > MAX_JOBS:
            raise InputError(f"the sweep is above the limit of {MAX_JOBS:,} jobs. Split it into several.")
        digests = [
            fingerprint(fold.train, fold.test, *(side for split in fold.inner for side in split))
            for fold in protocol.folds
        ]
        sizes = cache(partial(class_sizes, faces, protocol))
        shared = RowPlan(
            dataset=dataset,
            protocol=protocol.name,
            protocol_kind=protocol.kind,
            protocol_options=wanted.options | dict(protocol.options),
            leaks=protocol.leaks,
            by_lookalikes=protocol.by_lookalikes,
            protocol_notes=list(protocol.notes),
            pipeline="",
            pipeline_digest="",
            sampler="",
            sampler_kind="",
            folds_digest=fingerprint(faces.digest, digests),
            job_ids=[],
            tested_on=tested_on,
            train_size=protocol.train_size,
            training=training_of(faces, protocol, whole, plan.train_sizes) if plan.train_sizes else None,
        )
        if protocol is whole:
            self.tasks.append(Task(shared, faces, protocol, digests))
        corruptions = corrupted_tests(plan.corruptions, faces, protocol) if protocol is whole else []
        for pipeline in self.bound[dataset]:
            overlap = self.overlaps.setdefault(dataset, Overlaps(faces)).of(pipeline.exports, protocol)
            if overlap.is_met.any():
                plan.met[dataset, protocol.name, pipeline.spec.name] = overlap.is_met
            of_pipeline = {
                "pipeline": pipeline.spec.name,
                "pipeline_digest": pipeline.spec.digest,
                "pipeline_notes": [*overlap.notes, *pipeline.notes],
                "mean_face": mean_face(pipeline, faces),
                "leaks": protocol.leaks or overlap.leaks,
                "corruptions": corruptions if sees_faces(pipeline.spec) else [],
            }
            within_rank = learner_of(pipeline.spec).cut_to_size(sizes, pipeline.extractors)
            for name, sampler in samplers_of(pipeline.spec, self.samplers).items():
                role = catalog.traits(SamplerTraits, sampler.name).role
                own = of_pipeline | {"sampler": name, "sampler_kind": sampler.name, "sampler_role": role}
                plan.add_row(shared.model_copy(update=own), self._jobs(dataset, protocol, digests, within_rank, name))

    def _jobs(
        self, dataset: str, protocol: Protocol, digests: list[str], pipeline: PipelineSpec, sampler_name: str
    ) -> list[Job]:
        spec, sampler = self.plan.spec, samplers_of(pipeline, self.samplers)[sampler_name]
        if _is_validated_once(pipeline, protocol):
            digests = [fingerprint(digest, "validated once", spec.split_seed) for digest in digests]
        # What has no effect is left out, so that changing it does not run these jobs again.
        traits = catalog.traits(SamplerTraits, sampler.name)
        budget, seconds = budget_of(spec, pipeline) if traits.uses_budget else (None, None)
        size = self.plan.sizes[pipeline.name, sampler_name]
        if replay := spec.replay and size.proposals > 0:
            check_surface_size(size, protocol)
        return [
            Job(
                dataset=dataset,
                data_digest=self.plan.faces[dataset].digest,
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
                metric=spec.metric,
                pruner=self.pruner if traits.searches else NO_PRUNER,
                replay=replay,
                engine_revision=ENGINE_REVISION,
            )
            for seed, (fold, digest) in product(seeds_of(spec, pipeline, traits, size), enumerate(digests))
        ]
