"""What builds a trained network again, as plain data. A model's file holds it beside the weights."""

from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

from fer_bench.faces.view import Side

# Whose code makes the layers. `own` is the user's.
Builder: TypeAlias = Literal["transformers", "timm", "small_cnn", "own"]
Channels: TypeAlias = Literal["rgb", "bgr", "grey"]

# The members of a model's file.
BLUEPRINT_MEMBER, WEIGHTS_MEMBER = "network.json", "network.safetensors"


class Blueprint(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    builder: Builder
    # The library's own configuration, or the import path of the user's function under `module`.
    config: dict[str, Any] = {}
    side: Side
    # What standardises levels that run from 0 to 1.
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    channels: Channels = "rgb"
    # The class number of each output.
    classes: list[int] = []
    # Whether it was trained on mirror images too, so that a face's and its mirror's answers can be averaged.
    averages_mirror: bool = False

    @property
    def module(self) -> str | None:
        return str(self.config["module"]) if self.builder == "own" else None
