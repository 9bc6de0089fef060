"""What a model keeps of its training images, so that it knows them and their people again.

That is each image's texture and two group numbers: no pixels, and no name, class or subject id.
"""

from io import BytesIO
from typing import NamedTuple

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.datasets.face_set import FaceSet
from fer_bench.models.description import Description
from fer_bench.people.altered_copies import are_copies
from fer_bench.people.axes import numbered
from fer_bench.people.matching import Cast, match_people
from fer_bench.people.textures import LENGTH

# A texture's values are stored as whole multiples of this.
_STEP = np.float32(1 / 256)


class Familiar(NamedTuple):
    """An item for each image."""

    # Whether it is a training image, altered or not.
    is_copy: Array
    # Whether it is another photo of somebody in training.
    is_known_person: Array


class Acquaintance(NamedTuple):
    """A model, as far as it knows faces again. One with no casts knows identical images only."""

    about: Description
    casts: tuple[Cast, ...]

    def familiar(self, faces: FaceSet, tested: Array) -> Familiar:
        """Which of the images at `tested` it has met."""
        is_copy, is_known = np.isin(image_marks(faces), self.about.training_images)[tested], np.zeros(len(tested), bool)
        for cast in self.casts:
            if not is_copy.all():
                is_copy[~is_copy] = are_copies(cast, faces.thumbnails[tested[~is_copy]])
        shows_something = ~faces.blank[tested]
        is_copy &= shows_something
        if not (self.about.is_identity or faces.is_identity):
            others = ~is_copy & shows_something
            if self.casts and others.any():
                shown = Cast.of(faces, tested)
                for cast in self.casts:
                    is_known[others] |= match_people(cast, shown.only(others)).is_shared
                if shown.is_small:
                    is_known |= others & shown.with_their_lookalikes(is_copy | is_known)
            groups = faces.groups[tested]
            is_known |= others & np.isin(groups, groups[is_copy])
        return Familiar(is_copy, is_known)


def image_marks(faces: FaceSet) -> Array:
    """Enough of each image's digest to know it again."""
    return np.array([digest[:12].decode() for digest in faces.pixel_digests.tolist()])


def cast_of(faces: FaceSet, members: Array) -> Cast:
    """In an order that tells nothing of the files or their classes."""
    return Cast.of(faces, members[np.argsort(faces.pixel_digests[members], kind="stable")])


def packed(cast: Cast) -> bytes:
    table = np.empty(len(cast.textures), [("texture", "u1", LENGTH), ("sitter", "<i4"), ("circle", "<i4")])
    table["texture"] = np.rint(cast.textures / _STEP).clip(0, 255)
    table["sitter"], table["circle"] = cast.groups, cast.lookalikes
    np.save(file := BytesIO(), table)
    return file.getvalue()


def unpacked(content: bytes) -> Cast:
    table = np.load(BytesIO(content))
    if table.dtype.names != ("texture", "sitter", "circle") or table["texture"].shape[1:] != (LENGTH,):
        raise ValueError("not a table of textures")
    return Cast(table["texture"] * _STEP, numbered(table["sitter"]), numbered(table["circle"]))
