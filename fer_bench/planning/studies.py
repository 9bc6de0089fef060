"""What a row's plan says of the studies that a sweep asks for."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from fer_bench import catalog
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.corruptions.corrupted import Corruption
from fer_bench.faces.corruptions.places import Placer
from fer_bench.faces.geometry import UNPLACED, locate_all, placements_of
from fer_bench.faces.loading import Faces
from fer_bench.jobs import PipelineSpec
from fer_bench.protocols import Protocol
from fer_bench.results.predictions import corrupted_set
from fer_bench.results.schema import CorruptedTest, TrainingSide

_SAMPLED_FACES = 40


def corrupted_tests(corruptions: Sequence[Corruption], faces: Faces, protocol: Protocol) -> list[CorruptedTest]:
    covers = _note_on_covers(faces, protocol) if any(each.kind.needs_eyes for each in corruptions) else ""
    return [
        CorruptedTest(
            corruption=each.name,
            level=each.level,
            unit=each.kind.unit,
            prediction_set=corrupted_set(each),
            note=covers if each.kind.needs_eyes else "",
        )
        for each in corruptions
    ]


def _note_on_covers(faces: Faces, protocol: Protocol) -> str:
    tested = np.unique(np.concatenate([fold.test for fold in protocol.folds]))
    photos = [faces.photos[at] for at in np.random.default_rng(0).permutation(tested)[:_SAMPLED_FACES]]
    placements = placements_of(locate_all(photos, Placer.eye_detector(faces.framing)))
    if not (missed := np.isin(placements, UNPLACED).sum()):
        return ""
    return (
        f"No face was found in {missed} of {len(photos)} sampled test images. There a cover lies where the set's "
        "faces usually are, and may miss."
    )


def sees_faces(pipeline: PipelineSpec) -> bool:
    """Features that were computed elsewhere would stay as they are under any corruption, and pass for robust."""
    traits = (catalog.traits(FeatureTraits, each.name) for each in pipeline.features.values())
    return pipeline.is_trained and all(each.is_computed for each in traits)


def training_of(faces: Faces, protocol: Protocol, whole: Protocol, sizes: list[float]) -> TrainingSide:
    """`protocol` is `whole`, or a smaller one that was made from it."""
    sides = [fold.train for fold in protocol.folds]
    subjects = faces.subjects if faces.has_ids_for(sides[0]) else None
    people = None if subjects is None else round(fmean(len(np.unique(subjects[side])) for side in sides))
    return TrainingSide(protocol=whole.name, sizes=sizes, images=round(fmean(map(len, sides))), people=people)
