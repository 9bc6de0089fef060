"""What a learner trains on and is tested on. A sample is a face and a variant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.faces.variants import ORIGINAL, Variant


@dataclass(frozen=True, eq=False)
class Samples:
    """A sequence of samples. Index it with positions or a slice, and join two with `+`."""

    # Each sample's face, by its place in the set, so that `labels[samples.faces]` are the samples' labels.
    faces: Array
    # Each sample's variant, by its place in `variants`.
    variant_numbers: Array
    variants: tuple[Variant, ...]

    @classmethod
    def of(cls, faces: Array, variants: Sequence[Variant] = (ORIGINAL,)) -> "Samples":
        """All of the faces in the first variant, then all of them in the next."""
        return cls(np.tile(faces, len(variants)), np.repeat(np.arange(len(variants)), len(faces)), tuple(variants))

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, which: Array | slice) -> "Samples":
        return Samples(self.faces[which], self.variant_numbers[which], self.variants)

    def __add__(self, other: "Samples") -> "Samples":
        variants = tuple(dict.fromkeys(self.variants + other.variants))
        renumbered = np.array([variants.index(each) for each in other.variants])[other.variant_numbers]
        return Samples(np.r_[self.faces, other.faces], np.r_[self.variant_numbers, renumbered], variants)

    def by_variant(self) -> Iterator[tuple[Variant, Array]]:
        """Each variant that occurs, with the places of its samples in this sequence."""
        for number, variant in enumerate(self.variants):
            if len(places := np.flatnonzero(self.variant_numbers == number)):
                yield variant, places
