"""Reading models of earlier formats.

Format 1 stored one scikit-learn pipeline for all features, each padded with zeros to a set width. Two of its steps
did for all features what branches now do for each.
"""

import json
import zipfile
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import skops.io

from fer_bench.core.arrays import Array
from fer_bench.estimators import Weight
from fer_bench.faces.framing import Framing
from fer_bench.models.chains import TRUSTED, chain_of
from fer_bench.models.description import Description
from fer_bench.models.model import Model

_RETIRED = {("fer_bench.estimators.blocks", "FeatureFusion"), ("fer_bench.search.steps", "BlockWeights")}

# Options that features have gained since, at the values that give format 1's rows.
_LATER_OPTIONS = {"adaptive_gabor": {"frequency_gain": 0.0, "power": 1.0}}


class RetiredStep:
    """Holds the attributes of a step whose class is gone."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.state = state


class _Padding(NamedTuple):
    width: int

    def transform(self, rows: Array) -> Array:
        return np.pad(rows, ((0, 0), (0, self.width - rows.shape[1])))


def description_for_format_3(content: dict[str, Any]) -> dict[str, Any]:
    """Earlier models were fitted on rows for which no network's own processor was asked."""
    features = [
        each | {"options": each["options"] | {"processor": False}} if each["name"] == "embedding" else each
        for each in content["features"]
    ]
    return content | {"features": features}


def model_from_format_1(content: dict[str, Any], stored: bytes) -> Model:
    pipeline = skops.io.loads(_with_stand_ins(stored), trusted=[*TRUSTED, f"{__name__}.{RetiredStep.__name__}"])
    trunk = [step for _, step in pipeline.steps]
    branches: list[list[Any]] = [[_Padding(width)] for width in content.pop("widths")]
    if isinstance(trunk[0], RetiredStep):
        fusion, weights, trunk = trunk[0].state, trunk[1].state["values"], trunk[2:]
        for number, (branch, weight) in enumerate(zip(branches, weights.values(), strict=True)):
            if fusion["reducers_"]:
                branch += [fusion["reducers_"][number], _Padding(fusion["n_components"])]
            scaler = fusion["scalers_"][number]
            branch += [scaler, Weight(weight).fit(scaler.mean_[None])]
    for feature in content["features"]:
        feature["options"] = _LATER_OPTIONS.get(feature["name"], {}) | feature["options"]
    framing = Framing(alignment=content.pop("alignment"), shape=content.pop("shape"))
    about = Description.model_validate(content | {"framing": framing})
    return Model(about, chain_of(about.features, branches, trunk))


def _with_stand_ins(stored: bytes) -> bytes:
    """A skops file is a zip, whose schema.json names each object's class."""

    def renamed(node: dict[str, Any]) -> dict[str, Any]:
        is_retired = (str(node.get("__module__")), str(node.get("__class__"))) in _RETIRED
        return node | {"__module__": __name__, "__class__": RetiredStep.__name__} if is_retired else node

    changed = BytesIO()
    with zipfile.ZipFile(BytesIO(stored)) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(
                name, json.dumps(json.loads(content, object_hook=renamed)) if name == "schema.json" else content
            )
    return changed.getvalue()
