"""Tuning and refitting a row's pipeline on all of its data."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fer_bench import catalog
from fer_bench.config.spec import DatasetSpec, validated
from fer_bench.core.errors import InputError, located
from fer_bench.core.progress import Track, untracked
from fer_bench.core.threads import as_a_job
from fer_bench.datasets.face_set import FaceSet
from fer_bench.execution.extraction import FeatureSource
from fer_bench.execution.workers import InProcess
from fer_bench.faces.alignment import Alignment
from fer_bench.models.model import Description, Model, require_built_in
from fer_bench.planning.plan import load_dataset
from fer_bench.protocols import everything
from fer_bench.results.job import Component, Job
from fer_bench.results.schema import Manifest
from fer_bench.search.execution import JobRun, library_versions


def reload_faces(manifest: Manifest, name: str, moved_to: Path | None = None, track: Track = untracked) -> FaceSet:
    """The images that the results were made from."""
    data = manifest.datasets[name]
    if data.keys is None:
        raise InputError(f"'{name}' joins two sets. Choose one of them with --dataset.")
    with located(name):
        keys = validated(DatasetSpec, data.keys | ({"path": str(moved_to)} if moved_to else {}))
        if keys.path and not Path(keys.path).exists():
            raise InputError(
                f"its images are no longer at {keys.path}. Put them back, or give `export` their place with --data."
            )
        faces = load_dataset(keys, manifest.split_seed, track)
        if faces.digest != data.digest:
            raise InputError("its images or labels have changed since the sweep. Run the sweep again.")
    return faces


def require_exportable(job: Job) -> None:
    pipeline = job.pipeline
    require_built_in(list(pipeline.features.values()))
    parts: list[tuple[catalog.Kind, Component]] = [("classifier", pipeline.classifier), ("sampler", job.sampler)]
    parts += [("reducer", each) for each in pipeline.reducers]
    for kind, part in parts:
        if part.name not in catalog.CATALOG[kind] and not part.name.startswith(("sklearn.", "optuna.", "fer_bench.")):
            raise InputError(f"{part.name} is your own code, which a model cannot hold. Choose another row.")


def train_model(job: Job, faces: FaceSet, split_seed: int, advance: Callable[[int], None]) -> Model:
    classes, y = np.unique(faces.labels, return_inverse=True)
    features = FeatureSource(InProcess(), [], {}).features(faces, job.pipeline)
    with as_a_job():
        run = JobRun(job, features.tables, y, everything(faces, split_seed))
        for batch in run.search():
            advance(batch.proposals)
        pipeline = run.refit()
    description = Description(
        dataset=job.dataset,
        pipeline=job.pipeline.name,
        classes=classes.tolist(),
        shape=faces.images.shape[1:],
        alignment=Alignment(**faces.alignment) if faces.alignment else None,
        features=[
            Component(name=feature.name, options=options)
            for feature, options in zip(job.pipeline.features.values(), pipeline[0].options(), strict=True)
        ],
        widths=pipeline[0].widths,
        best_params=run.best_params,
        versions=library_versions(),
    )
    return Model(description, pipeline[1:])
