"""Framed faces, as variants and extractors get them."""

from dataclasses import dataclass

from fer_bench.core.arrays import Array


@dataclass(frozen=True)
class FaceBatch:
    """Faces in one view and one variant. The landmarks are those of the images as they are here."""

    # uint8 (n, height, width), or (n, height, width, 3) in RGB for a colour view.
    images: Array
    # float32 (n, points, 3) in the view's pixels, if the view's detector gives landmarks.
    landmarks: Array | None = None
    # The faces' places in their data set; None for photos that belong to none.
    positions: Array | None = None
    # A hash of each face's photo, the same in every view and every set; None where `positions` is.
    keys: Array | None = None

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, which: Array) -> "FaceBatch":
        others = (self.landmarks, self.positions, self.keys)
        return FaceBatch(self.images[which], *(None if each is None else each[which] for each in others))
