"""The pictures that a pretrained network was trained on: their size, their levels and the order of their channels."""

import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from fer_bench.core.arrays import Array
from fer_bench.core.cache import cache_folder, fingerprint, mark_used
from fer_bench.core.errors import InputError, describe
from fer_bench.core.files import replacing
from fer_bench.networks.blueprint import Channels
from fer_bench.networks.files import NetworkFiles
from fer_bench.networks.quiet import quiet_transformers

USUAL_SIDE = 224


class Levels(NamedTuple):
    """What standardises levels that run from 0 to 1: one number, or one each for red, green and blue."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    @classmethod
    def of(cls, mean: Any, deviation: Any) -> "Levels":
        return cls(tuple(np.ravel(mean).tolist()), tuple(np.ravel(deviation).tolist()))

    def applied(self, images: Array) -> Array:
        return (images / 255 - self.mean) / self.deviation

    @property
    def black_and_white(self) -> Array:
        """(2, 3): what the lowest and the highest level become."""
        return self.applied(np.array([[0] * 3, [255] * 3]))

    def is_like(self, other: "Levels") -> bool:
        """Whether they differ by no more than float32 rounds."""
        return np.allclose(self.black_and_white, other.black_and_white, rtol=1e-5, atol=1e-6)


NAMED_LEVELS = {
    "imagenet": Levels((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "signed": Levels.of(0.5, 0.5),
    "unit": Levels.of(0, 1),
    "bytes": Levels.of(0, 1 / 255),
}

# The metadata by which ONNX describes an image, in lower case.
_ONNX_RANGE, _ONNX_FORMAT = "image.nominalpixelrange", "image.bitmappixelformat"
_ONNX_LEVELS = {"nominalrange_0_255": "bytes", "normalized_0_1": "unit", "normalized_1_1": "signed"}
# Their processors need torchvision, and do only what their settings state.
_PLAIN_PROCESSORS = "DINOv3ViT"
# Flat pictures are the same after any resizing and cropping. No network has this size, so it shows if none is set.
_BLACK_WHITE_AND_ORANGE, _ODD_SIDE = np.array([[0, 0, 0], [255, 255, 255], [230, 120, 20]], np.uint8), 97


class NetworkInput(NamedTuple):
    side: int
    # None if the network's files do not say.
    levels: Levels | None
    channels: Channels = "rgb"

    @property
    def digest(self) -> str:
        """In thousandths, so that a library that rounds otherwise does not make it another input."""
        assert self.levels is not None
        return fingerprint(self.side, self.channels, np.rint(1000 * self.levels.black_and_white).astype(np.int64))

    def pictures(self, images: Array) -> Array:
        """float32 (images, channels, height, width), from grey or RGB bytes."""
        assert self.levels is not None
        values = self.levels.applied(np.stack([images] * 3, axis=-1) if images.ndim == 3 else images)
        pictures = np.ascontiguousarray(values.transpose(0, 3, 1, 2), np.float32)
        if self.channels == "grey":
            return pictures.mean(axis=1, keepdims=True)
        return pictures[:, ::-1].copy() if self.channels == "bgr" else pictures


def written_levels(text: str) -> Levels:
    """A name, or numbers on the scale of bytes, as in "mean 131.1 103.9 91.5 std 1"."""
    if text in NAMED_LEVELS:
        return NAMED_LEVELS[text]
    if found := re.fullmatch(r"mean (.+) std (.+)", " ".join(text.replace(",", " ").split())):
        with suppress(ValueError):
            mean, deviation = (np.array(each.split(), float) / 255 for each in found.groups())
            if {len(mean), len(deviation)} <= {1, 3} and np.isfinite([*mean, *deviation]).all() and deviation.min() > 0:
                return Levels.of(mean, deviation)
    raise InputError(f"levels is '{text}'. Write {', '.join(NAMED_LEVELS)}, or as in: mean 131.1 103.9 91.5 std 1")


def stated_input(stated: Mapping[str, Any]) -> NetworkInput:
    """The size, mean and deviation that stand in a network's settings. A processor may do more, or ignore them."""
    size = stated.get("crop_size") or stated.get("size") or USUAL_SIDE
    # A size is a number, a height and a width, or a shortest edge.
    side = int(min(filter(None, size.values())) if isinstance(size, Mapping) else size)
    mean, deviation = stated.get("image_mean"), stated.get("image_std")
    levels = Levels.of(mean, deviation) if mean and deviation else None
    return NetworkInput(side, levels, "grey" if stated.get("is_grey") else "rgb")


def own_input(files: NetworkFiles) -> NetworkInput:
    """The input as the network's own library would prepare it, for a picture that is not cropped."""
    if files.export:
        blueprint = files.export.blueprint
        return NetworkInput(blueprint.side, Levels(blueprint.mean, blueprint.deviation), blueprint.channels)
    stated = stated_input(files.preprocessing)
    if files.library == "onnx":
        name = "bytes" if files.config["takes_bytes"] else _ONNX_LEVELS.get(files.config.get(_ONNX_RANGE, ""), "")
        channels = "bgr" if files.config.get(_ONNX_FORMAT) == "bgr8" else stated.channels
        return NetworkInput(stated.side, NAMED_LEVELS.get(name), channels)
    if files.library == "timm":
        return stated
    if not files.processor:
        return configured_input(files)
    if str(files.processor.get("image_processor_type")).startswith(_PLAIN_PROCESSORS):
        return stated_input(files.processor)
    found = _remembered_input(files)
    assert found.levels is not None
    # The stated numbers are exact, where those that were found have been rounded.
    exact = (each for each in (stated.levels, *NAMED_LEVELS.values()) if each and each.is_like(found.levels))
    return found._replace(levels=next(exact, found.levels))


def configured_input(files: NetworkFiles) -> NetworkInput:
    """What a transformers network tells without its processor. Its type's usual processor often has other levels."""
    config = files.config.get("vision_config") or files.config
    side = config["image_size"] if isinstance(config.get("image_size"), int) else USUAL_SIDE
    return NetworkInput(side, None, "grey" if config.get("num_channels") == 1 else "rgb")


def _remembered_input(files: NetworkFiles) -> NetworkInput:
    """Importing transformers takes seconds, which a run that finds its rows in the cache is spared."""
    key = fingerprint(files.config, files.processor, version("transformers"))
    path, adapter = cache_folder() / "networks" / f"{key}.json", TypeAdapter(NetworkInput)
    mark_used(path)
    with suppress(OSError, ValidationError):
        return adapter.validate_json(path.read_bytes())
    found = _processors_input(files)
    with suppress(OSError), replacing(path) as file:
        file.write(adapter.dump_json(found))
    return found


def _processors_input(files: NetworkFiles) -> NetworkInput:
    """Processors differ in which settings they heed, so this one is shown flat pictures, and its output is read."""
    configured = configured_input(files)
    colours = _BLACK_WHITE_AND_ORANGE[:, :1] if configured.channels == "grey" else _BLACK_WHITE_AND_ORANGE
    pictures = _processed(files, [np.tile(colour, (_ODD_SIDE, _ODD_SIDE, 1)) for colour in colours])
    if pictures.ndim != 4 or pictures.shape[1] != colours.shape[1] or pictures.shape[2] != pictures.shape[3]:
        raise InputError(f"its processor makes {pictures.shape[1:]} values of a face, and not one square picture.")
    side = pictures.shape[-1]
    centres = pictures[..., side // 2, side // 2].astype(float)
    for channels, values in ((configured.channels, centres), ("bgr", centres[:, ::-1])):
        black, white, _ = values
        if (white > black).all():
            levels = Levels.of(-black / (white - black), 1 / (white - black))
            if np.allclose(levels.applied(colours), values, rtol=1e-4, atol=1e-4):
                return NetworkInput(configured.side if side == _ODD_SIDE else side, levels, channels)
    raise InputError("its processor does more to a picture than scale and order its channels.")


def _processed(files: NetworkFiles, images: list[Array]) -> Array:
    """(images, channels, height, width), unless the processor is of another kind."""
    from transformers import AutoImageProcessor

    try:
        with quiet_transformers():
            processor = AutoImageProcessor.from_pretrained(files.folder, backend="pil", trust_remote_code=False)
            made = processor(images, return_tensors="pt", input_data_format="channels_last")
        pictures = made["pixel_values"].numpy()
    except Exception as error:
        # Whatever the settings hold reaches the library's code.
        raise InputError(f"transformers cannot run its processor ({describe(error).splitlines()[0]}).") from None
    if "spatial_shapes" not in made:
        return pictures
    # SigLIP 2 takes a list of patches. Those of a flat picture are all alike.
    height, width = made["spatial_shapes"][0].numpy() * processor.patch_size
    return np.tile(pictures[:, 0, : images[0].shape[-1], None, None], (height, width))
