"""The network that training starts from. The driver reads its files, and workers are sent them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fer_bench.core.arrays import Array
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.learners.network.recipe import CONVOLUTIONAL, FROM_SCRATCH, SMALL_CNN, TRANSFORMER, Habits, Recipe
from fer_bench.networks.blueprint import Blueprint
from fer_bench.networks.files import NetworkFiles, network_files, require_library, require_torch
from fer_bench.networks.input import NAMED_LEVELS, NetworkInput, configured_input, own_input, written_levels
from fer_bench.networks.timm_resnets import config_for_transformers

# A face holds little that its usual 224 pixels would add, and they take four times as long.
_PRETRAINED_SIDE = 112
_SMALL_CNN_SIDE, _OWN_SIDE = 48, 64


class Start(NamedTuple):
    # With the side that is used if none is given, and no classes yet.
    blueprint: Blueprint
    # None for random weights.
    files: NetworkFiles | None

    @property
    def digest(self) -> str:
        mean, deviation, channels = self.blueprint.mean, self.blueprint.deviation, self.blueprint.channels
        return fingerprint(self.files and self.files.digest, [round(each, 4) for each in (*mean, *deviation)], channels)

    @property
    def habits(self) -> Habits:
        if self.files is None:
            return FROM_SCRATCH
        config = self.blueprint.config
        is_transformer = "patch_size" in config.get("vision_config", config) and "convnext" not in str(config).lower()
        return TRANSFORMER if is_transformer or "patch" in config.get("architecture", "") else CONVOLUTIONAL

    def blueprint_for(self, recipe: Recipe, classes: Array) -> Blueprint:
        changes = {"side": recipe.size, "classes": classes.tolist(), "averages_mirror": recipe.augmentation > 0}
        return self.blueprint.model_copy(update=changes)


def start_of(options: Mapping[str, Any], module: str | None) -> Start:
    """From a network's options. `module` is the import path of the user's function, if they name one."""
    model = options["model"]
    if model in (SMALL_CNN, module):
        require_torch("a network")
        side = _OWN_SIDE if module else _SMALL_CNN_SIDE
        files, taken = None, NetworkInput(side, NAMED_LEVELS["imagenet"])
    else:
        files = network_files(model, options["revision"])
        if files.library == "onnx":
            raise InputError(f"{model} is an ONNX file, which cannot be trained. Use it as an `embedding`.")
        taken = configured_input(files) if options["levels"] and not files.export else own_input(files)
        taken = taken if files.export else taken._replace(side=_PRETRAINED_SIDE)
        if not files.export and (config := config_for_transformers(files.config)):
            files = replace(files, library="transformers", config=config, has_timms_names=True)
        require_library(files, model)
    _require_module(model, files, module)
    if (levels := written_levels(options["levels"]) if options["levels"] else taken.levels) is None:
        raise InputError(f"{model} does not say what levels it was trained on. Give `levels`, such as imagenet.")
    blueprint = Blueprint.model_validate(
        {
            "builder": "own" if module else files.library if files else SMALL_CNN,
            "config": {"module": module} if module else files.config if files else {},
            "side": taken.side,
            "mean": levels.mean,
            "deviation": levels.deviation,
            "channels": taken.channels if taken.channels == "grey" else options["channels"] or taken.channels,
        }
    )
    return Start(blueprint, files)


def _require_module(model: str, files: NetworkFiles | None, module: str | None) -> None:
    """A file never decides which code runs."""
    named = files.export.blueprint.module if files and files.export else None
    if named and not module:
        raise InputError(f"{model} is built by the code at {named}. If you trust that, add module: '{named}'.")
    if module and module != model and not named:
        raise InputError(f"`module` is for an export of your own network, and {model} is none. Leave it out.")
