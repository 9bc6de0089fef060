"""Running a pretrained network up to its layers, with the library that it was saved for."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, some
from fer_bench.features.embedding.files import NetworkFiles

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
    return (_TimmNetwork if files.library == "timm" else _TransformersNetwork)(files, may_use_gpu)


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

    _depth: int

    def __init__(self, files: NetworkFiles, may_use_gpu: bool) -> None:
        import safetensors.torch
        import torch

        try:
            weights = {
                name: each for file in files.weights for name, each in safetensors.torch.load(bytes(file)).items()
            }
        except safetensors.SafetensorError as error:
            raise InputError(f"the network's weights are damaged ({error}). Get them again.") from None
        self._device = "cuda" if may_use_gpu and torch.cuda.is_available() else "cpu"
        with _exact_and_single_threaded():
            self._model = self._build(dict(files.config), weights).float().eval().to(self._device)

    def __call__(self, pictures: Array, layers: Sequence[str]) -> list[LayerOutput]:
        import torch

        if wrong := [each for each in layers if each not in (LAST, *map(str, range(1, self._depth + 1)))]:
            raise InputError(f"the network has no layer {wrong[0]}. Its layers are 1 to {self._depth}, and {LAST}.")
        with _exact_and_single_threaded(), torch.inference_mode():
            batch = torch.from_numpy(pictures).to(self._device)
            numbers, chance = sorted({int(each) for each in layers if each != LAST}), torch.get_rng_state()
            found = self._run(batch, numbers, LAST in layers)
            # Some networks draw numbers that they use only in training, so a second pass decides.
            if not torch.equal(chance, torch.get_rng_state()):
                again = self._run(batch, numbers, LAST in layers)
                if not all(np.array_equal(found[each].cells, again[each].cells, equal_nan=True) for each in found):
                    raise InputError("the network draws random numbers, so a face would get other features each time.")
        return [found[layer] for layer in layers]

    def _build(self, config: dict[str, Any], weights: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _run(self, batch: Any, numbers: list[int], with_last: bool) -> dict[str, LayerOutput]:
        raise NotImplementedError


class _DeepEnough(Exception):
    """Ends a pass through a network once the wanted layers have run."""


class _TransformersNetwork(_TorchNetwork):
    def _build(self, config: dict[str, Any], weights: dict[str, Any]) -> Any:
        import torch
        import transformers

        kind = config.get("model_type")
        if kind not in transformers.CONFIG_MAPPING:
            raise InputError(f"transformers has no network of the type '{kind}', and a model's own code is never run.")
        if transformers.CONFIG_MAPPING[kind] not in transformers.MODEL_MAPPING:
            raise InputError(f"a network of the type '{kind}' is not one image encoder. Save its encoder alone.")
        with quiet_transformers():
            settings = transformers.CONFIG_MAPPING[kind].from_dict(config)
            model, report = transformers.MODEL_MAPPING[type(settings)].from_pretrained(
                None, config=settings, state_dict=weights, output_loading_info=True
            )
        # What is missing would be drawn at random. Classifiers are saved without a text model or a pooler, which
        # are not used.
        used = r"vision_model\.(?!head\.)" if hasattr(model, "vision_model") else r"(?!head\.)"
        missing = sorted(name for name in report["missing_keys"] if re.match(used, name) and "pooler" not in name)
        model = getattr(model, "vision_model", model)
        if model.main_input_name != "pixel_values":
            raise InputError(f"a network of the type '{kind}' does not take images.")
        if missing:
            raise InputError(f"the network's weights lack {some(missing, 3)}. Get them again.")
        # The blocks of a transformer, or the stages of a convolutional network.
        self._blocks = next(each for each in model.modules() if isinstance(each, torch.nn.ModuleList))
        self._depth = len(self._blocks)
        return model

    def _run(self, batch: Any, numbers: list[int], with_last: bool) -> dict[str, LayerOutput]:
        found: dict[Any, Any] = {}

        def keep(block: Any, inputs: Any, output: Any) -> None:
            found[str(numbers[len(found)])] = (output[0] if isinstance(output, tuple) else output).clone()
            if len(found) == len(numbers) and not with_last:
                raise _DeepEnough

        hooks = [self._blocks[number - 1].register_forward_hook(keep) for number in numbers]
        try:
            with suppress(_DeepEnough):
                found[LAST] = self._model(**self._arguments(batch)).last_hidden_state
        finally:
            for hook in hooks:
                hook.remove()
        patch = getattr(self._model.config, "patch_size", None)
        most_side = math.ceil(batch.shape[-1] / patch) if isinstance(patch, int) else None
        return {layer: LayerOutput.of(values.cpu().numpy(), most_side) for layer, values in found.items()}

    def _arguments(self, batch: Any) -> dict[str, Any]:
        import torch

        config, (count, channels, side, _) = self._model.config, batch.shape
        if config.model_type == "siglip2_vision_model":
            # It takes a list of patches, each with its channels last.
            patch, across = config.patch_size, side // config.patch_size
            patches = batch.unfold(2, patch, patch).unfold(3, patch, patch).permute(0, 2, 3, 4, 5, 1)
            return {
                "pixel_values": patches.reshape(count, across**2, patch**2 * channels),
                "pixel_attention_mask": batch.new_ones(count, across**2, dtype=torch.int32),
                "spatial_shapes": torch.full((count, 2), across),
            }
        arguments = {"pixel_values": batch, "interpolate_pos_encoding": True}
        if not getattr(config, "shuffles_patches", True):
            # ViT-MAE sorts its patches by `noise`, even when it masks none.
            arguments["noise"] = torch.arange((side // config.patch_size) ** 2).to(batch).expand(count, -1)
        return arguments


class _TimmNetwork(_TorchNetwork):
    def _build(self, config: dict[str, Any], weights: dict[str, Any]) -> Any:
        try:
            import timm
        except (ImportError, RuntimeError) as error:
            raise InputError(f"timm does not import ({error}). Install the torchvision that matches torch.") from None
        # With a prefix such as hf-hub:, timm would fetch another model.
        if (name := config["architecture"]) not in timm.list_models():
            raise InputError(f"timm has no network called '{name}'. Upgrade timm.")
        options: dict[str, Any] = {key: config[key] for key in ("num_classes", "global_pool") if key in config}
        if name.startswith(("vit_", "deit", "eva")):
            options["dynamic_img_size"] = True
        model = timm.create_model(name, **options | config.get("model_args", {}))
        model.load_state_dict(weights)
        self._depth = len(model.feature_info)
        return model

    def _run(self, batch: Any, numbers: list[int], with_last: bool) -> dict[str, LayerOutput]:
        found, has_token = {}, getattr(self._model, "num_prefix_tokens", 0) > 0
        if numbers:
            options = {"return_prefix_tokens": True} if has_token else {}
            maps = self._model.forward_intermediates(
                batch, [number - 1 for number in numbers], stop_early=True, intermediates_only=True, **options
            )
            for number, values in zip(numbers, maps, strict=True):
                cells = LayerOutput.of((values[0] if has_token else values).cpu().numpy()).cells
                found[str(number)] = LayerOutput(cells, values[1][:, 0].cpu().numpy() if has_token else None)
        if with_last:
            values = self._model.forward_features(batch).cpu().numpy()
            channels_last = values.ndim == 4 and getattr(self._model, "output_fmt", None) == "NHWC"
            found[LAST] = LayerOutput(values) if channels_last else LayerOutput.of(values)
        return found


@contextmanager
def _exact_and_single_threaded() -> Iterator[None]:
    """torch counts its threads apart from the other libraries, and on a GPU it rounds convolutions to 10 bits."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Each worker would draw a bar, and list the weights of the classifier that is not used."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
