"""Training timm's plain ResNets without timm, which needs a torchvision that matches torch.

transformers has the same layers under other names.
"""

import re
from collections.abc import Mapping
from typing import Any

_DEPTHS = {"resnet18": [2, 2, 2, 2], "resnet34": [3, 4, 6, 3]}
_PARTS = {"conv": "convolution", "bn": "normalization"}


def config_for_transformers(config: Mapping[str, Any]) -> dict[str, Any] | None:
    """From timm's. None for any other network."""
    if config.get("architecture") not in _DEPTHS or config.get("model_args"):
        return None
    depths = _DEPTHS[config["architecture"]]
    return {"model_type": "resnet", "layer_type": "basic", "depths": depths, "hidden_sizes": [64, 128, 256, 512]}


def name_in_transformers(name: str) -> str:
    """Of one of timm's weights."""
    name = re.sub(r"^(conv|bn)1\.", lambda found: f"embedder.embedder.{_PARTS[found[1]]}.", name)
    name = re.sub(r"^layer(\d)\.", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers.", name)
    name = re.sub(r"\.(conv|bn)(\d)\.", lambda found: f".layer.{int(found[2]) - 1}.{_PARTS[found[1]]}.", name)
    return name.replace("downsample.0", "shortcut.convolution").replace("downsample.1", "shortcut.normalization")
