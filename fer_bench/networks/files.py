"""A pretrained network's files: from the Hugging Face hub, a folder, an ONNX file or an export. None holds code."""

import hashlib
import json
import os
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, describe
from fer_bench.networks.blueprint import BLUEPRINT_MEMBER, WEIGHTS_MEMBER, Blueprint, Builder

Library: TypeAlias = Builder | Literal["onnx"]

MAX_BYTES = 8 * 2**30

CONFIG, WEIGHTS = "config.json", "model*.safetensors"
# An image processor's settings are in the first, or under `image_processor` in the second, which then counts.
IMAGE_PROCESSOR, PROCESSOR = "preprocessor_config.json", "processor_config.json"
_HUB_NAME = r"\w[\w.-]*/\w[\w.-]*"
_SHA256 = "[0-9a-f]{64}"
_GET_DEEP = "Install the extra `deep`, or run pip install torch transformers."
# By the type of network: settings that turn off what it does for its pretraining alone. They are part of the digest.
_FOR_FEATURES = {"vit_mae": {"mask_ratio": 0.0, "shuffles_patches": False}}
# By a pattern in the model's name.
_TRAINING_DATA = {
    "dinov2": "LVD-142M, 142 million unlabelled images mostly from the web",
    r"\.[^_]*_in1k$|microsoft/resnet": "ImageNet-1k, 1.3 million labelled images from the web",
}


class Export(NamedTuple):
    """A network that `fer-bench export` wrote, with what its file says of its training."""

    path: Path
    blueprint: Blueprint
    dataset: str
    is_grey: bool
    notes: list[str]


@dataclass(frozen=True)
class NetworkFiles:
    """All that a worker needs to build the network. Two are equal if their digests are."""

    digest: str
    library: Library = field(compare=False)
    folder: Path = field(compare=False)
    # For ONNX: `takes_bytes`, and the file's metadata.
    config: Mapping[str, Any] = field(compare=False)
    # What the files state of the input, in transformers' words: `image_mean`, `image_std`, and `crop_size` or
    # `size`. For ONNX: `size`, `is_fixed`, `is_grey` and `channels_last`.
    preprocessing: Mapping[str, Any] = field(compare=False)
    # Each file's bytes, as an array so that Ray's workers on one machine share them.
    weights: list[Array] = field(compare=False)
    # The settings that transformers makes its image processor from, if there are any.
    processor: Mapping[str, Any] = field(default_factory=dict, compare=False)
    # Of a model from the hub.
    commit: str | None = field(default=None, compare=False)
    export: Export | None = field(default=None, compare=False)
    # Whether its weights have timm's names, though `library` is to build it.
    has_timms_names: bool = field(default=False, compare=False)

    def training_data(self, model: str) -> str:
        """What a reader of its scores must know. `model` is its name."""
        if self.export:
            return " ".join([f"{self.export.path.name} was trained on {self.export.dataset}.", *self.export.notes])
        known = (data for pattern, data in _TRAINING_DATA.items() if re.search(pattern, model))
        data = next(known, "the data that its maker states")
        revision = f" (revision {self.commit})" if self.commit else ""
        return f"{model}{revision} was pretrained on {data}, which may hold these faces."


def network_files(model: str, revision: str | None = None) -> NetworkFiles:
    """`model` is a path, or else a name on the hub, whose `revision` is a branch, a tag or a commit."""
    path = Path(model).expanduser()
    if revision and path.exists():
        raise InputError(f"{path} is on this machine, and only a model on the hub has a revision. Leave it out.")
    if path.is_file():
        if path.suffix.lower() == ".onnx":
            return _read([path])
        require_torch(f"the network {model}")
        return _read_export(path, path.stat().st_mtime_ns)
    is_on_hub = not path.is_dir()
    if is_on_hub and (path.suffix.lower() == ".onnx" or not re.fullmatch(_HUB_NAME, model)):
        raise InputError(
            f"{path} does not exist. Give a folder, an exported model, an .onnx file or a name such as "
            "facebook/dinov2-small."
        )
    require_torch(f"the network {model}")
    folder = _hub_folder(model, revision) if is_on_hub else path
    if not _has_weights(folder):
        raise InputError(
            f"{model} must have {CONFIG} and model.safetensors. Other kinds of weights can hold code, "
            "so they are not read: save the model again with save_pretrained."
        )
    files = _read([folder / CONFIG, *folder.glob(IMAGE_PROCESSOR), *sorted(folder.glob(WEIGHTS))])
    return replace(files, processor=_processor_settings(folder), commit=folder.name if is_on_hub else None)


def require_torch(user: str) -> None:
    if missing := [package for package in ("torch", "transformers") if not find_spec(package)]:
        raise InputError(f"{user} needs {' and '.join(missing)}. {_GET_DEEP}")


def require_library(files: NetworkFiles, model: str) -> None:
    if files.library == "timm" and not find_spec("timm"):
        raise InputError(f"{model} needs timm, with the torchvision that matches torch. Run pip install timm.")


def can_use_a_gpu() -> bool:
    """Whether torch is built for CUDA or ROCm, as it is not on a Mac. Importing it to ask would take seconds."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (torch := find_spec("torch")) or not torch.origin:
        return False
    return any(re.search("torch_(cuda|hip)", path.name) for path in Path(torch.origin).parent.glob("lib/*"))


@lru_cache(maxsize=2)
def _read_export(path: Path, modified: int) -> NetworkFiles:
    try:
        with zipfile.ZipFile(path) as archive:
            about = json.loads(archive.read("model.json"))
            if BLUEPRINT_MEMBER not in archive.namelist():
                raise InputError(f"{path} holds no trained network. Export a row whose pipeline is a `network`.")
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} is above the limit of {MAX_BYTES // 2**30} GiB.")
            blueprint = Blueprint.model_validate_json(archive.read(BLUEPRINT_MEMBER))
            weights = np.frombuffer(archive.read(WEIGHTS_MEMBER), np.uint8)
            export = Export(path, blueprint, about["dataset"], about["is_grey"], about["notes"])
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is no .onnx file, and no whole model from `fer-bench export`. "
            f"Give one of those, or the folder that holds {CONFIG} and the weights."
        ) from None
    digest = fingerprint(blueprint.model_dump_json(), hashlib.sha256(weights.data).hexdigest())
    return NetworkFiles(digest, blueprint.builder, path.parent, blueprint.config, {}, [weights], export=export)


def _hub_folder(name: str, revision: str | None) -> Path:
    """The hub client's copy, named after its commit. A whole one is used as it is, so that it needs no connection."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, CONFIG, revision=revision)
        if isinstance(config, str) and _has_weights(folder := Path(config).parent):
            if _processor_settings(folder) or _is_for_timm(_settings(folder / CONFIG)):
                return folder
            # Another program fetched the network alone. The rest must come from the same commit.
            revision = folder.name
        wanted = [CONFIG, IMAGE_PROCESSOR, PROCESSOR, WEIGHTS]
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except InputError:
        raise
    except Exception as error:
        # The client passes on the errors of its HTTP library, which changes between its releases.
        raise InputError(
            f"{name}{f' at revision {revision}' if revision else ''} is no folder here, and its files could not all be "
            f"fetched from Hugging Face ({describe(error)}). "
            "Check the name and the connection, or copy the model's folder here and give its path."
        ) from None


def _has_weights(folder: Path) -> bool:
    """And their configuration. Large models come in parts, named as in model-00001-of-00003.safetensors."""
    parts = list(folder.glob(WEIGHTS))
    counted = re.search(r"-of-(\d+)$", parts[0].stem) if parts else None
    return (folder / CONFIG).is_file() and len(parts) >= (int(counted[1]) if counted else 1)


def _is_for_timm(config: Mapping[str, Any]) -> bool:
    return "architecture" in config


def _processor_settings(folder: Path) -> dict[str, Any]:
    of_all, of_images = (
        _settings(path) if (path := folder / name).is_file() else {} for name in (PROCESSOR, IMAGE_PROCESSOR)
    )
    return of_all.get("image_processor", of_images)


def _read(paths: list[Path]) -> NetworkFiles:
    return _read_once(tuple(paths), tuple((path.stat().st_size, path.stat().st_mtime_ns) for path in paths))


@lru_cache(maxsize=4)
def _read_once(paths: tuple[Path, ...], stamps: tuple[tuple[int, int], ...]) -> NetworkFiles:
    """Every setting of a feature asks for the same files. `stamps` tells when they have changed."""
    folder = paths[0].parent
    if sum(size for size, _ in stamps) > MAX_BYTES:
        raise InputError(f"the network in {folder} is above the limit of {MAX_BYTES // 2**30} GiB.")
    settings = {path.name: _settings(path) for path in paths if path.suffix == ".json"}
    weights, checksums = zip(*(_content_and_checksum(path) for path in paths if path.suffix != ".json"), strict=True)
    if not settings:
        config, preprocessing = _onnx_input(paths[0], weights[0])
        # The file's checksum covers its metadata.
        digest = fingerprint({}, preprocessing, checksums)
        return NetworkFiles(digest, "onnx", folder, config, preprocessing, list(weights))
    config, preprocessing = settings[CONFIG], settings.get(IMAGE_PROCESSOR, {})
    config |= _FOR_FEATURES.get(str(config.get("model_type")), {})
    library: Library = "transformers"
    if _is_for_timm(config):
        library, usual = "timm", config.get("pretrained_cfg", config)
        side = usual.get("input_size", [None])[-1]
        preprocessing = {"image_mean": usual.get("mean"), "image_std": usual.get("std"), "size": side}
    digest = fingerprint(config, preprocessing, checksums)
    return NetworkFiles(digest, library, folder, config, preprocessing, list(weights))


def _onnx_input(path: Path, content: Array) -> tuple[dict[str, Any], dict[str, Any]]:
    """`config` and `preprocessing`. OpenCV does not check the picture that a file asks for, and may run on another."""
    import onnx

    try:
        model = onnx.load_from_string(bytes(content))
    except Exception:
        raise InputError(f"{path} is damaged, or is not an ONNX file.") from None
    if any(each.data_location == onnx.TensorProto.EXTERNAL for each in model.graph.initializer):
        raise InputError(f"{path} keeps its weights in other files. Save it as one file.")
    constants = {each.name for each in model.graph.initializer}
    tensors = [each.type.tensor_type for each in model.graph.input if each.name not in constants]
    # A length that the file leaves open has a name or is -1. Here it is 0.
    shapes = [[max(0, length.dim_value) for length in each.shape.dim] for each in tensors]
    kinds = [onnx.TensorProto.DataType.Name(each.elem_type).lower() for each in tensors]
    if kinds in (["float"], ["uint8"]) and len(shapes[0]) == 4:
        _, *lengths = shapes[0]
        channels_last = lengths[2] in (1, 3)
        channels, height, width = np.roll(lengths, int(channels_last)).tolist()
        side = max(height, width)
        if channels in (0, 1, 3) and {height, width} <= {side, 0}:
            metadata = {each.key.lower(): each.value.lower() for each in model.metadata_props}
            picture = {"size": side, "is_fixed": side > 0, "is_grey": channels == 1, "channels_last": channels_last}
            return metadata | {"takes_bytes": kinds == ["uint8"]}, picture
    taken = " and ".join(f"{kind} {shape}" for kind, shape in zip(kinds, shapes, strict=True)) or "nothing"
    raise InputError(f"{path} must take one batch of square pictures, in float32 or uint8. It takes {taken}.")


def _settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged: it is not a JSON object. Get it again.") from None


def _content_and_checksum(path: Path) -> tuple[Array, str]:
    """The content and its checksum. The hub's cache links to a file that is named after the maker's checksum."""
    content, target = np.fromfile(path, np.uint8), path.resolve()
    checksum = hashlib.sha256(content.data).hexdigest()
    if re.fullmatch(_SHA256, target.name) and target.name != checksum:
        raise InputError(f"{target} has the wrong checksum. Delete it, and it will be fetched again.")
    return content, checksum
