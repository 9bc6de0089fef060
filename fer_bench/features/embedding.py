"""A pretrained network's layers as a feature. The network is not trained further."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.parameters import Count
from fer_bench.features.embedding_files import NetworkFiles, network_files
from fer_bench.features.embedding_networks import LAST, LayerOutput, network_from
from fer_bench.features.extractor import Extractor, FaceBatch, Side, View

# A list would be a range to tune, so several layers are joined, as in "6+8+last".
Layers: TypeAlias = Count | Annotated[str, Field(pattern=r"[^\s,+]")]
Pooling: TypeAlias = Literal["class", "mean"] | Annotated[int, Field(ge=1, le=32)]
Levels: TypeAlias = Literal["imagenet", "signed", "unit", "bytes"]

# The mean and the deviation by which levels from 0 to 1 are standardised.
_LEVELS = {
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "signed": (0.5, 0.5),
    "unit": (0, 1),
    "bytes": (0, 1 / 255),
}
_USUAL_SIDE = 224
# The pixels in one pass through the network, which bounds its memory.
_BATCH_PIXELS = 4 * _USUAL_SIDE**2
# By a pattern in the model's name.
_TRAINING_DATA = {
    "dinov2": "LVD-142M, 142 million unlabelled images mostly from the web",
    r"\.[^_]*_in1k$|microsoft/resnet": "ImageNet-1k, 1.3 million labelled images from the web",
}


class Embedding(Extractor):
    """The layers of a pretrained network: a Hugging Face or timm model, a folder, or an ONNX file.

    Parameters
    ----------
    model : a name on the Hugging Face hub, a folder with config.json and model.safetensors, or an .onnx file.
    layers : a layer's number from 1, `last` for the network's output, or several as in "6+8+last". An ONNX
        file's layers are its outputs' names.
    pooling : `class` is the class token, or the mean if there is none; `mean` averages over the face; a number
        averages in a grid of that many cells a side.
    size : the side of the network's input. By default it is the model's own, or 224.
    levels : the range of the input. By default it is the model's own, or `imagenet`. `signed` is -1 to 1,
        `unit` 0 to 1 and `bytes` 0 to 255.

    Examples
    --------
    >>> Embedding("facebook/dinov2-small", layers=8, pooling=4, size=112)(batch).shape  # doctest: +SKIP
    (64, 6144)
    """

    gpus = 0.25

    def __init__(
        self,
        model: Annotated[str, Field(min_length=1)] = "facebook/dinov2-small",
        layers: Layers = LAST,
        pooling: Pooling = "class",
        size: Side | None = None,
        levels: Levels | None = None,
    ) -> None:
        self.model, self.pooling, self.size, self.levels = model, pooling, size, levels
        self.layers = re.findall(r"[^\s,+]+", str(layers))

    @cached_property
    def files(self) -> NetworkFiles:
        return network_files(self.model)

    def __getstate__(self) -> dict[str, Any]:
        """The files travel with it."""
        return vars(self) | {"files": self.files}

    @property
    def digest(self) -> str:
        return self.files.digest

    @property
    def view(self) -> View:  # type: ignore[override]
        own = self.files.preprocessing
        return View(size=self.size or _own_side(own), colour=not own.get("is_grey"))

    @property
    def note(self) -> str:
        known = (data for pattern, data in _TRAINING_DATA.items() if re.search(pattern, self.model))
        data = next(known, "the data that its maker states")
        return f"{self.model} was pretrained on {data}, which may hold these faces."

    def __call__(self, batch: FaceBatch) -> Array:
        network, stride = network_from(self.files), max(1, _BATCH_PIXELS // batch.images.shape[1] ** 2)
        rows = []
        for images in np.split(batch.images, range(stride, len(batch), stride)):
            outputs = network(self._pictures(images), self.layers)
            rows.append(np.hstack([_pooled(output, self.pooling) for output in outputs]))
        if not all(np.isfinite(each).all() for each in rows):
            raise InputError(f"{self.model} gave NaN or infinity. Check its size and levels.")
        return np.concatenate(rows, dtype=np.float32)

    def _pictures(self, images: Array) -> Array:
        """float32 (images, 3, height, width)."""
        own = self.files.preprocessing
        if self.levels is None and own.get("image_mean") and own.get("image_std"):
            mean, deviation = own["image_mean"], own["image_std"]
        else:
            mean, deviation = _LEVELS[self.levels or "imagenet"]
        if images.ndim == 3:
            images = np.stack([images] * 3, axis=-1)
        return np.ascontiguousarray(((images / 255 - mean) / deviation).transpose(0, 3, 1, 2), np.float32)


def _own_side(preprocessing: Mapping[str, Any]) -> int:
    """A size is stated as a number, as a height and a width, or as a shortest edge."""
    size = preprocessing.get("crop_size") or preprocessing.get("size") or _USUAL_SIDE
    return int(min(filter(None, size.values())) if isinstance(size, Mapping) else size)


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
