"""Finding the small faces of a group photo, which the cascades' quick search passes over."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.files.images import shrunk
from fer_bench.faces.detection.cascades import scan
from fer_bench.faces.shapes import FaceBox, surroundings, warped

# A photo is searched at this many pixels at most, which bounds the time, down to the cascade's own window.
_MOST_PIXELS, _WINDOW = 1920 * 1080, 20
# A second look shows a face at this size. There two cascades give a plain face 40 votes or more between them, and a
# throat or a nostril under 15.
_SECOND_LOOK_SIDE, _CONFIRMING_VOTES = 48, 18


def all_faces(image: Array, prominent: Sequence[FaceBox]) -> Iterator[FaceBox]:
    """The faces in a grey image, given those that a quick search found, whose first stays first.

    So many windows are tried that some pass by chance, so each further face must bear a second look.
    """
    first = list(prominent[:1])
    is_first_confirmed = bool(first) and _is_confirmed(image, first[0])
    if is_first_confirmed:
        yield first[0]
    others: list[FaceBox] = []
    for box in (*prominent[1:], *_candidates(image)):
        if not any(each.overlap(box) > 0.3 for each in first + others) and _is_confirmed(image, box):
            others.append(box)
    # A few heads together can pass for one large face.
    if first and not is_first_confirmed and not any(map(first[0].holds_centre_of, others)):
        yield first[0]
    yield from sorted(others, key=lambda box: -box.side)


def _candidates(image: Array) -> list[FaceBox]:
    small = shrunk(image, round(max(image.shape) * math.sqrt(_MOST_PIXELS / image.size)))
    return [box.scaled(max(image.shape) / max(small.shape)) for box, _ in scan(small, "alt2", _WINDOW, least_votes=2)]


def _is_confirmed(image: Array, box: FaceBox) -> bool:
    side, scale = _SECOND_LOOK_SIDE, _SECOND_LOOK_SIDE / box.side
    part, corner = surroundings(image, box, room=0.5)
    shift = side - scale * (np.array(box.centre) - corner)
    look, expected = (
        warped(part, np.column_stack([scale * np.eye(2), shift]), (2 * side, 2 * side)),
        FaceBox(side / 2, side / 2, side),
    )
    found = (each for cascade in ("alt2", "alt") for each in scan(look, cascade, round(0.7 * side)))
    return sum(votes for seen, votes in found if seen.overlap(expected) > 0.35) >= _CONFIRMING_VOTES
