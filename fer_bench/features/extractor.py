"""What every feature is to the engine: the view that it takes, a digest, its resources, and a batch in, rows out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.view import View


class Extractor(ABC):
    """A label-free feature. Its constructor's parameters are its options in a sweep file.

    The driver makes it and pickles it for the workers, which may have neither its files nor a network.

    Examples
    --------
    >>> class Brightness(Extractor):
    ...     view = View(size=32, intensity="none")
    ...
    ...     def __call__(self, batch):
    ...         return batch.images.mean(axis=2)
    """

    view: View = View()
    # Whether it uses a batch's landmarks, which must then be found again in every corrupted face.
    reads_landmarks: ClassVar[bool] = False
    # The share of a GPU that a batch would use, if the cluster has any.
    gpus: float = 0
    # About how many CPU seconds an image takes, by which a sweep is judged too small for workers.
    seconds_an_image: float = 2e-3
    # A hash of whatever its rows depend on besides its options and the face, such as a network's weights.
    digest: str = ""
    # What a reader of its scores must know, such as what a network was trained on.
    note: str = ""
    # The one run that its rows hold for, if `digest` cannot tell all that they depend on.
    only_run: str = ""

    @abstractmethod
    def __call__(self, batch: FaceBatch) -> Array:
        """(len(batch), width) floats. A face's row must not depend on the other faces."""

    @property
    def pinned_options(self) -> dict[str, Any]:
        """Options that make an exported model find the same files later, such as a hub model's commit."""
        return {}

    @property
    def exports(self) -> list[Path]:
        """The exported networks that it runs, whose training faces must not be tested unmarked."""
        return []

    def known_width(self) -> int | None:
        """The length of its rows, if that can be told without running a network or the user's code."""
        return None

    def for_set(self, names: Mapping[str, Array], folder: Path) -> "Extractor":
        """The extractor for a set made of these sets' images, in a sweep whose relative paths start at `folder`."""
        return self

    def cache_keys(self, image_keys: Array) -> Array:
        """What tells apart the rows of a set's images. By default, equal images have equal rows."""
        return image_keys


@dataclass(frozen=True)
class BatchFunction(Extractor):
    """A function from a stack of grey faces to their rows."""

    function: Callable[..., Array]
    options: Mapping[str, Any]

    def __call__(self, batch: FaceBatch) -> Array:
        return self.function(batch.images, **self.options)

    def known_width(self) -> int:
        return self(FaceBatch(np.zeros((1, 48, 48), np.uint8))).shape[1]
