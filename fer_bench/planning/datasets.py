"""A sweep's data sets: loading them by their keys, splitting them, and describing them for the results."""

from collections import Counter
from pathlib import Path

from fer_bench import catalog
from fer_bench.config.spec import DatasetSpec, validated
from fer_bench.core.errors import InputError, located
from fer_bench.core.parameters import checked
from fer_bench.core.progress import Track, untracked
from fer_bench.datasets.face_set import FaceSet
from fer_bench.datasets.rendered import synthetic
from fer_bench.faces.loading import Faces, faces_of, load_faces
from fer_bench.jobs import Component
from fer_bench.protocols import Protocol
from fer_bench.results.migrations import format_1_digest
from fer_bench.results.schema import DatasetInfo, SweepRecord

DEFAULT_PROTOCOL = Component(name="default")


def load_dataset(dataset: DatasetSpec, seed: int, track: Track) -> Faces:
    if dataset.synthetic is not None:
        return faces_of(synthetic(**checked(synthetic, dataset.synthetic)))
    return load_faces(
        str(dataset.path),
        layout=dataset.layout,
        align=dataset.align,
        classes=dataset.classes,
        subset=dataset.subset,
        task=dataset.task,
        seed=seed,
        track=track,
        **(dataset.model_extra or {}),
    )


def split_faces(faces: FaceSet, seed: int, protocol: Component = DEFAULT_PROTOCOL) -> Protocol:
    if len(set(faces.labels)) < 2:
        raise InputError(f"every image has the label '{faces.labels[0]}'; at least two classes are needed.")
    with located(f"protocol {protocol.name}"):
        return catalog.protocol(protocol.name, protocol.options, faces, seed)


def described(faces: Faces, keys: DatasetSpec | None) -> DatasetInfo:
    """Without `placements`, which are known once the workers have looked for the faces."""
    return DatasetInfo(
        layout=faces.layout,
        digest=faces.digest,
        images=len(faces),
        subjects=faces.people,
        classes=dict(sorted(Counter(faces.labels.tolist()).items())),
        identity=faces.is_identity,
        placements={},
        skipped=len(faces.skipped),
        framing=str(faces.framing),
        notes=faces.notes,
        keys=keys.model_dump(mode="json", exclude_unset=True) if keys else None,
    )


def is_as_described(faces: Faces, data: DatasetInfo) -> bool:
    if data.digest_format == 1:
        return data.digest == format_1_digest(faces.images, faces.labels, faces.subjects, faces.splits)
    return data.digest == faces.digest


def reload_faces(sweep: SweepRecord, name: str, moved_to: Path | None = None, track: Track = untracked) -> Faces:
    """The images that the results were made from."""
    data = sweep.datasets[name]
    if data.keys is None:
        raise InputError(f"'{name}' joins two sets. Choose one of them with --dataset.")
    with located(name):
        keys = validated(DatasetSpec, data.keys | ({"path": str(moved_to)} if moved_to else {}))
        if keys.path and not Path(keys.path).exists():
            raise InputError(
                f"its images are no longer at {keys.path}. Put them back, or give `export` their place with --data."
            )
        faces = load_dataset(keys, sweep.split_seed, track)
        if data.digest_format == 1 and data.placements:
            # Its digest is of aligned pixels, which any change to a detector moves.
            is_same = described(faces, None).classes == data.classes
        else:
            is_same = is_as_described(faces, data)
        if not is_same:
            raise InputError("its images or labels have changed since the sweep. Run the sweep again.")
    return faces
