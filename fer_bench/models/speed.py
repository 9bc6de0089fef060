"""What a model costs to use."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fer_bench.core.threads import as_a_job
from fer_bench.faces.photos import Photo
from fer_bench.models.model import Model

_MOST_PHOTOS, _LEAST_PHOTOS, _ENOUGH_SECONDS = 25, 3, 1.0


class ModelCost(NamedTuple):
    """The names are those of JSON."""

    # The median CPU time from a photo's file to its label, one photo at a time.
    milliseconds_a_face: float
    # Of the model's file.
    model_bytes: int


def cost_of(model: Model, path: Path, photos: Sequence[Photo]) -> ModelCost:
    """On photos from all over the set."""

    def seconds_a_face(photo: Photo) -> float:
        started = time.process_time()
        photo = photo._replace(source=photo.pixels(model.finder.colour))
        with as_a_job():
            faces = model.finder.faces(photo) or [model.finder.whole(photo)]
        model.answers(faces)
        return (time.process_time() - started) / len(faces)

    # The first use loads weights and compiles.
    seconds_a_face(photos[0])
    times: list[float] = []
    for photo in photos[:: 1 + len(photos) // _MOST_PHOTOS]:
        times.append(seconds_a_face(photo))
        if len(times) >= _LEAST_PHOTOS and sum(times) > _ENOUGH_SECONDS:
            break
    return ModelCost(round(1000 * median(times), 2), path.expanduser().stat().st_size)
