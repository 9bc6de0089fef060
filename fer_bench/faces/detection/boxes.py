"""Finding the one face that a table's box means, in a photo that may show several."""

from collections.abc import Callable, Iterable

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.files.images import stretched
from fer_bench.datasets.listing import Box
from fer_bench.faces.shapes import FaceBox, FoundFace, surroundings

# The box and its surroundings are searched at a size between these, whatever the photo's.
_SEARCHED_SIDES = (160, 448)
# A face in the box that is smaller or larger than these shares of it is something else, or someone else.
_LEAST_SHARE, _MOST_SHARE = 0.25, 2.5
# With this much overlap, no other face can suit the box better.
_CLEAR_OVERLAP = 0.4


def square_of(box: Box) -> FaceBox:
    """The face's box, for want of a detector's."""
    side = (box.width + box.height) / 2
    return FaceBox(box.left + (box.width - side) / 2, box.top + (box.height - side) / 2, side)


def faces_in_box(image: Array, box: Box, detect: Callable[[Array], Iterable[FoundFace]]) -> list[FoundFace]:
    """The faces whose middle lies in the box, the one that suits it best first."""
    square = square_of(box)
    part, corner = surroundings(image, square, room=0.5)
    scale = float(np.clip(max(part.shape[:2]), *_SEARCHED_SIDES)) / max(part.shape[:2])
    searched = stretched(part, tuple(max(1, round(side * scale)) for side in part.shape[:2]))
    found = []
    for face in (each.moved(1 / scale, corner) for each in detect(searched)):
        is_of_its_size = _LEAST_SHARE * min(box.width, box.height) < face.box.side < _MOST_SHARE * square.side
        if is_of_its_size and box.holds(*face.box.centre):
            found.append(face)
            if not face.is_doubtful and face.box.overlap(square) > _CLEAR_OVERLAP:
                break
    return sorted(found, key=lambda face: -face.box.overlap(square))
