"""A face under each corruption, to be looked at."""

from collections.abc import Sequence
from functools import cache, partial

from fer_bench.core.arrays import Array
from fer_bench.faces.corruptions.corrupted import Corruption, PlacedCorruption
from fer_bench.faces.corruptions.places import Placer
from fer_bench.faces.geometry import Geometry, locate_all
from fer_bench.faces.loading import Faces
from fer_bench.faces.view import View


def corrupted_examples(faces: Faces, position: int, corruptions: Sequence[Corruption]) -> list[Array]:
    """In the set's framing, but with its intensity as it is, since equalising would hide dim light."""
    photo, view = faces.photos[position], faces.framing.resolve(View(intensity="none"))
    placer_for = cache(partial(Placer.of, faces))

    def found_by(detector: str | None) -> Geometry | None:
        return Geometry.from_row(locate_all([photo], detector)[:][0]) if detector else None

    def example(corruption: Corruption) -> Array:
        placer = placer_for(corruption.kind.needs_eyes)
        face = photo, found_by(placer.detector), found_by(view.detector)
        return PlacedCorruption(corruption, placer).in_view([face], view, with_landmarks=False).images[0]

    return list(map(example, corruptions))
