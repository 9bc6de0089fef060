"""A pretrained network's files: from the Hugging Face hub, a folder or an ONNX file. None of them holds code."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError, describe

Library: TypeAlias = Literal["transformers", "timm", "onnx"]

MAX_BYTES = 8 * 2**30

_CONFIG, _PREPROCESSING, _WEIGHTS = "config.json", "preprocessor_config.json", "model*.safetensors"
_HUB_NAME = r"\w[\w.-]*/\w[\w.-]*"
_SHA256 = "[0-9a-f]{64}"
_GET_DEEP = "Install the extra `deep`, or run pip install torch transformers."


@dataclass(frozen=True, eq=False)
class NetworkFiles:
    """All that a worker needs to build the network."""

    library: Library
    config: Mapping[str, Any]
    # In transformers' words: `image_mean`, `image_std`, and `crop_size` or `size`. For ONNX also
    # `is_fixed`, `is_grey` and `channels_last`.
    preprocessing: Mapping[str, Any]
    # Each file's bytes, as an array so that Ray's workers on one machine share them.
    weights: list[Array]
    digest: str

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NetworkFiles) and other.digest == self.digest


def network_files(model: str) -> NetworkFiles:
    """`model` is a path, or else a name on the hub."""
    path = Path(model).expanduser()
    if path.is_file():
        if path.suffix.lower() != ".onnx":
            raise InputError(f"{path} is no .onnx file. Give one, or the folder that holds {_CONFIG} and the weights.")
        return _read_once((path,), _stamps([path]))
    is_on_hub = not path.is_dir()
    if is_on_hub and (path.suffix.lower() == ".onnx" or not re.fullmatch(_HUB_NAME, model)):
        raise InputError(
            f"{path} does not exist. Give a folder, an .onnx file or a name such as facebook/dinov2-small."
        )
    require_packages(model, "torch", "transformers")
    place = _hub_folder(model) if is_on_hub else path
    if not _is_complete(place):
        raise InputError(
            f"{model} must have {_CONFIG} and model.safetensors. Other kinds of weights can hold code, "
            "so they are not read: save the model again with save_pretrained."
        )
    paths = (place / _CONFIG, *place.glob(_PREPROCESSING), *sorted(place.glob(_WEIGHTS)))
    files = _read_once(paths, _stamps(list(paths)))
    if files.library == "timm" and not find_spec("timm"):
        raise InputError(f"{model} needs timm, with the torchvision that matches torch. Run pip install timm.")
    return files


def require_packages(model: str, *packages: str) -> None:
    if missing := [package for package in packages if not find_spec(package)]:
        raise InputError(f"the network {model} needs {' and '.join(missing)}. {_GET_DEEP}")


def _hub_folder(name: str) -> Path:
    """The hub client's copy. One that is there is used as it is, so that no later run needs a network."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, _CONFIG)
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        return Path(snapshot_download(name, allow_patterns=[_CONFIG, _PREPROCESSING, _WEIGHTS]))
    except Exception as error:
        # The client passes on the errors of its HTTP library, which changes between its releases.
        raise InputError(
            f"{name} is no folder here, and could not be fetched from Hugging Face ({describe(error)}). "
            "Check the name and the connection, or copy the model's folder here and give its path."
        ) from None


def _is_complete(folder: Path) -> bool:
    """Large models come in parts, named as in model-00001-of-00003.safetensors."""
    parts = list(folder.glob(_WEIGHTS))
    counted = re.search(r"-of-(\d+)$", parts[0].stem) if parts else None
    return (folder / _CONFIG).is_file() and len(parts) >= (int(counted[1]) if counted else 1)


def _stamps(paths: list[Path]) -> tuple[tuple[int, int], ...]:
    return tuple((path.stat().st_size, path.stat().st_mtime_ns) for path in paths)


@lru_cache(maxsize=4)
def _read_once(paths: tuple[Path, ...], stamps: tuple[tuple[int, int], ...]) -> NetworkFiles:
    """Every setting of a feature asks for the same files. `stamps` tells when they have changed."""
    if sum(size for size, _ in stamps) > MAX_BYTES:
        raise InputError(f"the network in {paths[0].parent} is above the limit of {MAX_BYTES // 2**30} GiB.")
    settings = {path.name: _settings(path) for path in paths if path.suffix == ".json"}
    weights, checksums = zip(*(_checked(path) for path in paths if path.suffix != ".json"), strict=True)
    config, preprocessing = settings.get(_CONFIG, {}), settings.get(_PREPROCESSING, {})
    library: Library = "transformers"
    if not settings:
        library, preprocessing = "onnx", _onnx_input(paths[0], weights[0])
    elif "architecture" in config:
        library, usual = "timm", config.get("pretrained_cfg", config)
        side = usual.get("input_size", [None])[-1]
        preprocessing = {"image_mean": usual.get("mean"), "image_std": usual.get("std"), "size": side}
    return NetworkFiles(library, config, preprocessing, list(weights), fingerprint(config, preprocessing, checksums))


def _onnx_input(path: Path, content: Array) -> dict[str, Any]:
    """The picture that the file asks for. OpenCV does not check it, and may run on another all the same."""
    import onnx

    try:
        graph = onnx.load_from_string(bytes(content)).graph
    except Exception:
        raise InputError(f"{path} is damaged, or is not an ONNX file.") from None
    if any(each.data_location == onnx.TensorProto.EXTERNAL for each in graph.initializer):
        raise InputError(f"{path} keeps its weights in other files. Save it as one file.")
    constants = {each.name for each in graph.initializer}
    tensors = [each.type.tensor_type for each in graph.input if each.name not in constants]
    # A length that the file leaves open is 0.
    shapes = [[length.dim_value for length in each.shape.dim] for each in tensors]
    if len(shapes) == 1 and len(shapes[0]) == 4 and tensors[0].elem_type == onnx.TensorProto.FLOAT:
        _, *lengths = shapes[0]
        channels_last = lengths[2] in (1, 3)
        channels, height, width = np.roll(lengths, int(channels_last)).tolist()
        if channels in (0, 1, 3) and height == width:
            return {"size": height, "is_fixed": height > 0, "is_grey": channels == 1, "channels_last": channels_last}
    raise InputError(f"{path} must take one batch of square float32 pictures, grey or RGB. It takes {shapes}.")


def _settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged: it is not a JSON object. Get it again.") from None


def _checked(path: Path) -> tuple[Array, str]:
    """The content and its checksum. The hub's cache links to a file that is named after the maker's checksum."""
    content, target = np.fromfile(path, np.uint8), path.resolve()
    checksum = hashlib.sha256(content.data).hexdigest()
    if re.fullmatch(_SHA256, target.name) and target.name != checksum:
        raise InputError(f"{target} has the wrong checksum. Delete it, and it will be fetched again.")
    return content, checksum
