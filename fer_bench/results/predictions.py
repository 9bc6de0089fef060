"""What a model made of some faces, in the form in which a result stores it."""

from base64 import b64decode, b64encode
from typing import Literal, Self, TypeAlias

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.faces.variants import Variant
from fer_bench.jobs import Frozen

# The names of a job's prediction sets. Any other name can be stored beside them.
# Of the outer test faces, by the chosen candidate, fitted on the whole training fold.
TEST = "test"
# Of training faces, each by the chosen candidate as fitted on the inner split that held the face out.
TUNING = "tuning"
# Of the outer test faces, with others in the place of a searched mask; see `search/mask_baselines.py`.
ALL_KEPT, RANDOM_MASK, FILTERED = "all_kept", "random_mask", "filter"
# Of the outer test faces under a corruption, whose key follows.
CORRUPTED = "test under "
# Of the outer test faces as they are, by the later fit that gave those, if it did not give `TEST` again.
REFITTED = "refitted"

ScoreKind: TypeAlias = Literal["probability", "decision"]


def corrupted_set(corruption: Variant) -> str:
    return CORRUPTED + corruption.key


class PackedArray(Frozen):
    """An array as one string, which is many times quicker to write and read than a list, and is decoded on demand."""

    dtype: Literal["u1", "u2", "u4", "f4", "f8"]
    shape: tuple[int, ...]
    # The little-endian bytes, in Base64.
    data: str

    @classmethod
    def of(cls, values: Array) -> Self:
        """Floats keep their precision. Integers, which must not be negative, take the fewest bytes that hold them."""
        dtype = values.dtype
        if dtype.kind != "f":
            dtype = np.result_type(*map(np.min_scalar_type, (values.min(initial=0), values.max(initial=0))))
        data = b64encode(values.astype(dtype.newbyteorder("<")).tobytes()).decode()
        return cls.model_validate({"dtype": dtype.str[1:], "shape": values.shape, "data": data})

    def unpacked(self) -> Array:
        values = np.frombuffer(b64decode(self.data), f"<{self.dtype}").reshape(self.shape)
        return values.astype(float if values.dtype.kind == "f" else int)


class PredictionSet(Frozen):
    # Their positions in the data set.
    faces: PackedArray
    # A class number for each face.
    classes: PackedArray
    # (faces, classes of the data set), with NaN for a class that was not trained on. None if the model gives none.
    scores: PackedArray | None = None
    score_kind: ScoreKind | None = None
    # Shaped as the scores, where those are votes. They tell an ensemble how sure each win was.
    # `TUNING` has them as its scores.
    margins: PackedArray | None = None

    @classmethod
    def of(cls, faces: Array, classes: Array, scores: Array | None = None, score_kind: ScoreKind | None = None) -> Self:
        """Scores in float32 make a set half as large."""
        packed = None if scores is None else PackedArray.of(scores)
        return cls(faces=PackedArray.of(faces), classes=PackedArray.of(classes), scores=packed, score_kind=score_kind)
