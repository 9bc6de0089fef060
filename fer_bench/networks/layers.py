"""Running a pretrained network up to its layers, with the library that it was saved for."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, some
from fer_bench.networks.files import NetworkFiles

# The name for a network's own output, in place of a layer's.
LAST = "last"


class LayerOutput(NamedTuple):
    # (images, height, width, channels); one cell if the layer has no places.
    cells: Array
    # (images, channels): a transformer's class token.
    token: Array | None = None

    @classmethod
    def of(cls, values: Array, most_side: int | None = None) -> "LayerOutput":
        """From vectors, maps with their channels first, or tokens of which the last form a square of patches."""
        if values.ndim == 4:
            return cls(values.transpose(0, 2, 3, 1))
        if values.ndim != 3:
            return cls(values.reshape(len(values), 1, 1, -1))
        side = min(math.isqrt(values.shape[1]), most_side or values.shape[1])
        cells = values[:, -(side**2) :].reshape(len(values), side, side, -1)
        return cls(cells, values[:, 0] if values.shape[1] > side**2 else None)


# From float32 pictures (images, channels, height, width) and the names of layers, to those layers' outputs.
Network: TypeAlias = Callable[[Array, Sequence[str]], list[LayerOutput]]


@lru_cache(maxsize=2)
def network_from(files: NetworkFiles, may_use_gpu: bool) -> Network:
    """It is built once in a process, however many batches follow."""
    if files.library == "onnx":
        return _OnnxNetwork(files)
    return (_TimmNetwork if files.library == "timm" else _TorchNetwork)(files, may_use_gpu)


class _OnnxNetwork:
    """Its layers are its outputs, by name. It gets one picture at a time, since many files allow no more."""

    def __init__(self, files: NetworkFiles) -> None:
        try:
            self._network = cv2.dnn.readNetFromONNX(files.weights[0])
        except cv2.error as error:
            raise InputError(f"OpenCV cannot read the ONNX file: {error.err}") from None
        self._declared, self._takes_bytes = files.preprocessing, files.config["takes_bytes"]
        self._outputs = list(self._network.getUnconnectedOutLayersNames())

    def __call__(self, pictures: Array, layers: Sequence[str]) -> list[LayerOutput]:
        names = [self._outputs[0] if layer == LAST else layer for layer in layers]
        if unknown := [name for name in names if name not in self._outputs]:
            raise InputError(f"the ONNX file has no output '{unknown[0]}'. Its outputs are {some(self._outputs, 10)}.")
        side, channels_last = self._declared["size"], self._declared["channels_last"]
        if self._declared["is_fixed"] and pictures.shape[-1] != side:
            raise InputError(f"the ONNX file takes {side} pixels a side, not {pictures.shape[-1]}. Leave its size out.")
        if self._takes_bytes:
            pictures = np.rint(pictures).astype(np.uint8)
        if channels_last:
            pictures = np.ascontiguousarray(pictures.transpose(0, 2, 3, 1))
        by_picture = [self._forward(picture, names) for picture in pictures]
        outputs = map(np.concatenate, zip(*by_picture, strict=True))
        return [LayerOutput(each) if channels_last and each.ndim == 4 else LayerOutput.of(each) for each in outputs]

    def _forward(self, picture: Array, names: list[str]) -> list[Array]:
        try:
            self._network.setInput(picture[None])
            return [np.array(values, np.float32, ndmin=2) for values in self._network.forward(names)]
        except cv2.error as error:
            raise InputError(f"OpenCV cannot run the ONNX file on {picture.shape} values: {error.err}") from None


class _TorchNetwork:
    """Its layers are numbered from 1. It runs in float32, on a GPU if it may and this process has one."""

    def __init__(self, files: NetworkFiles, may_use_gpu: bool) -> None:
        import torch

        from fer_bench.networks.encoders import encoder_of, exactly

        self._device = "cuda" if may_use_gpu and torch.cuda.is_available() else "cpu"
        with exactly():
            self._encoder = encoder_of(files).eval().to(self._device)
        self._stages = self._encoder.stages

    def __call__(self, pictures: Array, layers: Sequence[str]) -> list[LayerOutput]:
        import torch

        from fer_bench.networks.encoders import exactly

        depth = len(self._stages)
        if wrong := [each for each in layers if each not in (LAST, *map(str, range(1, depth + 1)))]:
            raise InputError(f"the network has no layer {wrong[0]}. Its layers are 1 to {depth}, and {LAST}.")
        with exactly(), torch.inference_mode():
            batch = torch.from_numpy(pictures).to(self._device)
            numbers, chance = sorted({int(each) for each in layers if each != LAST}), torch.get_rng_state()
            found = self._run(batch, numbers, LAST in layers)
            # Some networks draw numbers that they use only in training, so a second pass decides.
            if not torch.equal(chance, torch.get_rng_state()):
                again = self._run(batch, numbers, LAST in layers)
                if not all(np.array_equal(found[each].cells, again[each].cells, equal_nan=True) for each in found):
                    raise InputError("the network draws random numbers, so a face would get other features each time.")
        return [found[layer] for layer in layers]

    def _run(self, batch: Any, numbers: list[int], with_last: bool) -> dict[str, LayerOutput]:
        found: dict[Any, Any] = {}

        def keep(block: Any, inputs: Any, output: Any) -> None:
            found[str(numbers[len(found)])] = (output[0] if isinstance(output, tuple) else output).clone()
            if len(found) == len(numbers) and not with_last:
                raise _DeepEnough

        hooks = [self._stages[number - 1].register_forward_hook(keep) for number in numbers]
        try:
            with suppress(_DeepEnough):
                found[LAST] = self._encoder(batch)
        finally:
            for hook in hooks:
                hook.remove()
        most_side = math.ceil(batch.shape[-1] / patch) if (patch := self._encoder.patch) else None
        return {layer: LayerOutput.of(values.cpu().numpy(), most_side) for layer, values in found.items()}


class _DeepEnough(Exception):
    """Ends a pass through a network once the wanted layers have run."""


class _TimmNetwork(_TorchNetwork):
    """timm knows best how each of its networks lays out its maps."""

    def _run(self, batch: Any, numbers: list[int], with_last: bool) -> dict[str, LayerOutput]:
        model = self._encoder.model
        found, has_token = {}, getattr(model, "num_prefix_tokens", 0) > 0
        if numbers:
            options = {"return_prefix_tokens": True} if has_token else {}
            maps = model.forward_intermediates(
                batch, [number - 1 for number in numbers], stop_early=True, intermediates_only=True, **options
            )
            for number, values in zip(numbers, maps, strict=True):
                cells = LayerOutput.of((values[0] if has_token else values).cpu().numpy()).cells
                found[str(number)] = LayerOutput(cells, values[1][:, 0].cpu().numpy() if has_token else None)
        if with_last:
            values = model.forward_features(batch).cpu().numpy()
            channels_last = values.ndim == 4 and getattr(model, "output_fmt", None) == "NHWC"
            found[LAST] = LayerOutput(values) if channels_last else LayerOutput.of(values)
        return found
