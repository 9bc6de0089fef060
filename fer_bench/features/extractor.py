"""What every feature is to the engine: the view that it takes, a digest, its resources, and a batch in, rows out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fer_bench.core import plugins
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.view import View


class Extractor(ABC):
    """A label-free feature. Its constructor's parameters are its options in a sweep file.

    The driver makes it and pickles it for the workers, which may have neither its files nor a network.
    """

    view: View = View()
    # The share of a GPU that a batch would use, if the cluster has any.
    gpus: float = 0
    # About how many CPU seconds an image takes, by which a sweep is judged too small for workers.
    seconds_an_image: float = 2e-3
    # The one run that its rows hold for, if `digest` cannot tell all that they depend on.
    only_run: str = ""

    @abstractmethod
    def __call__(self, batch: FaceBatch) -> Array:
        """(len(batch), width) floats. A face's row must not depend on the other faces."""

    @property
    def digest(self) -> str:
        """A hash of whatever its rows depend on besides its options and the face, such as a network's weights."""
        return ""

    @property
    def note(self) -> str:
        """What a reader of its scores must know, such as what a network was trained on."""
        return ""

    @property
    def pinned_options(self) -> dict[str, Any]:
        """Options that make an exported model find the same files later, such as a hub model's commit."""
        return {}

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


@dataclass(frozen=True)
class ImageFunction(Extractor):
    """The user's function of one face. It is imported where it runs, and gets a copy that it may change."""

    import_path: str
    options: Mapping[str, Any]
    only_run: str = ""

    def __call__(self, batch: FaceBatch) -> Array:
        function = plugins.resolve(self.import_path)
        rows = [np.asarray(function(np.array(image), **self.options), np.float32).ravel() for image in batch.images]
        if len({len(row) for row in rows}) > 1 or not len(rows[0]) or not np.isfinite(rows).all():
            raise InputError(f"{self.import_path} must give every image equally many finite numbers.")
        return np.stack(rows)
