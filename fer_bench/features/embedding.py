"""A pretrained network's layers as a feature. The network is not trained further."""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.core.parameters import Count
from fer_bench.core.traits import FeatureTraits
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.view import Side, View
from fer_bench.features.extractor import Extractor
from fer_bench.networks.files import NetworkFiles, can_use_a_gpu, network_files, require_library
from fer_bench.networks.input import (
    NAMED_LEVELS,
    USUAL_SIDE,
    NetworkInput,
    configured_input,
    own_input,
    stated_input,
    written_levels,
)
from fer_bench.networks.layers import LAST, LayerOutput, network_from

# A list would be a range to tune, so several layers are joined, as in "6+8+last".
Layers: TypeAlias = Count | Annotated[str, Field(pattern=r"[^\s,+]")]
Pooling: TypeAlias = Literal["class", "mean"] | Annotated[int, Field(ge=1, le=32)]
Name: TypeAlias = Annotated[str, Field(min_length=1)]

_GPU_SHARE = 0.25
_GIVE_LEVELS = (
    "Give `levels`: imagenet, signed (-1 to 1), unit (0 to 1), bytes (0 to 255), or as in "
    "'mean 131.1 103.9 91.5 std 1'. Give `channels: bgr` too if it takes blue first."
)
# The pixels in one pass through the network, which bounds its memory.
_BATCH_PIXELS = 4 * USUAL_SIDE**2


@FeatureTraits(gives="vector", path_options=("model",), libraries=("torch", "transformers", "timm"))
class Embedding(Extractor):
    """The layers of a pretrained network: a Hugging Face or timm model, a folder, an ONNX file or an export.

    Parameters
    ----------
    model : a name on the Hugging Face hub, a folder with config.json and model.safetensors, an .onnx file, or a
        trained network from `fer-bench export`.
    layers : a layer's number from 1, `last` for the network's output, or several as in "6+8+last". An ONNX
        file's layers are its outputs' names.
    pooling : `class` is the class token, or the mean if there is none; `mean` averages over the face; a number
        averages in a grid of that many cells a side.
    size : the side of the network's input. By default it is the model's own, or 224.
    levels : the range of the input: `imagenet`, `signed` (-1 to 1), `unit` (0 to 1), `bytes` (0 to 255), or as in
        "mean 131.1 103.9 91.5 std 1". By default it is the model's own, and it must be given if the files do not say.
    channels : the order of the colours. By default it is the model's own, or `rgb`.
    revision : a hub model's branch, tag or commit.
    gpu : whether to use a GPU where there is one. By default it does if this machine's torch is built for one.
    processor : False takes only the size, mean and deviation that the files state, or else 224 and `imagenet`.
        Models stored in format 2 were fitted on that input.

    Examples
    --------
    >>> Embedding("facebook/dinov2-small", layers=8, pooling=4, size=112)(batch).shape  # doctest: +SKIP
    (64, 6144)
    """

    seconds_an_image = 0.1

    def __init__(
        self,
        model: Name = "facebook/dinov2-small",
        layers: Layers = LAST,
        pooling: Pooling = "class",
        size: Side | None = None,
        levels: Name | None = None,
        channels: Literal["rgb", "bgr"] | None = None,
        revision: Name | None = None,
        gpu: bool | None = None,
        processor: bool = True,
    ) -> None:
        self.model, self.revision, self.pooling, self.processor = model, revision, pooling, processor
        self.layers = re.findall(r"[^\s,+]+", str(layers))
        self.size, self.levels, self.channels = size, written_levels(levels) if levels else None, channels
        self.gpu = can_use_a_gpu() if gpu is None else gpu

    @cached_property
    def files(self) -> NetworkFiles:
        files = network_files(self.model, self.revision)
        if files.library == "own":
            raise InputError(f"{self.model} is built by your own code, whose layers `embedding` does not know.")
        require_library(files, self.model)
        return files

    @cached_property
    def input(self) -> NetworkInput:
        """The network's own, with the options in place of what they name."""
        own = self._own_input() if self.processor else self._plain_input()
        found = self._with_options(own)
        if found.levels is None:
            lacks = "does not say" if self.files.library == "onnx" else "has no preprocessor_config.json to say"
            raise InputError(f"{self.model} {lacks} what levels it was trained on. {_GIVE_LEVELS}")
        if self.files.config.get("takes_bytes") and not found.levels.is_like(NAMED_LEVELS["bytes"]):
            raise InputError(f"{self.model} takes bytes, so its levels cannot be others. Leave them out.")
        if not 16 <= found.side <= 1024:
            raise InputError(f"{self.model} takes {found.side} pixels a side. Give a size from 16 to 1024.")
        return found._replace(channels=self.channels) if self.channels and own.channels != "grey" else found

    def __getstate__(self) -> dict[str, Any]:
        """The files travel with it, and so does what they said of the input."""
        return vars(self) | {"files": self.files, "input": self.input}

    @property
    def digest(self) -> str:  # type: ignore[override]
        """The files' digest covers the input that they state. Any other input is added to it."""
        is_as_stated = self.input == self._with_options(self._plain_input())
        return self.files.digest if is_as_stated else fingerprint(self.files.digest, self.input.digest)

    @property
    def pinned_options(self) -> dict[str, Any]:
        return {"revision": self.files.commit} if self.files.commit else {}

    @property
    def gpus(self) -> float:  # type: ignore[override]
        """OpenCV runs ONNX files on the CPU alone."""
        return _GPU_SHARE if self.gpu and self.files.library != "onnx" else 0

    @property
    def view(self) -> View:  # type: ignore[override]
        is_grey = self.input.channels == "grey" or (self.files.export and self.files.export.is_grey)
        return View(size=self.input.side, colour=not is_grey)

    @property
    def note(self) -> str:  # type: ignore[override]
        return self.files.training_data(self.model)

    @property
    def exports(self) -> list[Path]:
        return [self.files.export.path] if self.files.export else []

    def __call__(self, batch: FaceBatch) -> Array:
        network, stride = network_from(self.files, self.gpu), max(1, _BATCH_PIXELS // batch.images.shape[1] ** 2)
        rows = []
        for images in np.split(batch.images, range(stride, len(batch), stride)):
            outputs = network(self.input.pictures(images), self.layers)
            rows.append(np.hstack([_pooled(output, self.pooling) for output in outputs]))
        if not all(np.isfinite(each).all() for each in rows):
            raise InputError(f"{self.model} gave NaN or infinity. Check its size and levels.")
        return np.concatenate(rows, dtype=np.float32)

    def _own_input(self) -> NetworkInput:
        files = self.files
        try:
            return own_input(files)
        except InputError as error:
            if self.levels and self.size:
                return configured_input(files)
            raise InputError(f"{self.model}: {error} To do without the processor, give `size` and `levels`.") from None

    def _plain_input(self) -> NetworkInput:
        stated = stated_input(self.files.preprocessing)
        return stated._replace(levels=stated.levels or NAMED_LEVELS["imagenet"])

    def _with_options(self, own: NetworkInput) -> NetworkInput:
        return own._replace(side=self.size or own.side, levels=self.levels or own.levels)


def _pooled(output: LayerOutput, pooling: Pooling) -> Array:
    if pooling == "class" and output.token is not None:
        return output.token
    grid = pooling if isinstance(pooling, int) else 1
    count, height, width, _ = output.cells.shape
    if grid > min(height, width):
        raise InputError(
            f"pooling is {grid}, but the layer has only {width} x {height} cells. Lower it, or raise size."
        )
    rows = _shares(height, grid) @ output.cells.reshape(count, height, -1)
    return (_shares(width, grid) @ rows.reshape(count, grid, width, -1)).reshape(count, -1)


def _shares(length: int, parts: int) -> Array:
    """(parts, length): averages over equal parts of a row of cells. A cell on a border is shared by area."""
    edges, starts = np.linspace(0, parts, length + 1), np.arange(parts)[:, None]
    return (np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)).clip(0).astype(np.float32)
