"""An exported model: one zip file with a JSON description and the fitted steps. Loading it runs no code.

The steps are stored with skops, which rebuilds only scikit-learn's classes and those listed here.
"""

import json
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import skops.io
from sklearn.pipeline import Pipeline

from fer_bench import catalog, estimators
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.files import replacing
from fer_bench.core.threads import as_a_job
from fer_bench.datasets.images import fitted
from fer_bench.faces.alignment import Alignment, align
from fer_bench.faces.loading import as_cropped
from fer_bench.results.job import Component, Frozen
from fer_bench.search.execution import class_scores
from fer_bench.search.steps import BlockWeights

FORMAT = 1
MAX_BYTES = 8 * 2**30

_OUR_STEPS = [BlockWeights, *(getattr(estimators, name) for name in estimators.__all__)]
_TRUSTED = [f"{step.__module__}.{step.__name__}" for step in _OUR_STEPS]


class Description(Frozen):
    format: int = FORMAT
    dataset: str
    pipeline: str
    classes: list[str]
    # The height and width of the training faces.
    shape: tuple[int, int]
    alignment: Alignment | None
    features: list[Component]
    # The columns set aside for each feature.
    widths: list[int]
    best_params: dict[str, Any]
    versions: dict[str, str]


class Prediction(NamedTuple):
    """`face` says how the face was placed. With no face there is no label."""

    face: str
    label: str | None
    scores: dict[str, float]


@dataclass(frozen=True)
class Model:
    description: Description
    steps: Pipeline

    def predict(self, image: Array) -> Prediction:
        """For one uint8 grey image of any size."""
        about = self.description
        with as_a_job():
            if about.alignment is None:
                face, placement = as_cropped(image, about.shape)
            else:
                face, placement, _ = align(image, about.alignment)
            if face is None or placement == "whole image":
                return Prediction("no face found", None, {})
            faces = fitted(face, about.shape)[None]
            blocks = [catalog.compute_features(each.name, each.options, faces) for each in about.features]
            row = np.hstack(
                [
                    np.pad(each, ((0, 0), (0, width - each.shape[1])))
                    for each, width in zip(blocks, about.widths, strict=True)
                ]
            )
            scores = class_scores(self.steps, row)
            named = {} if scores is None else dict(zip(about.classes, scores[0].round(4).tolist(), strict=True))
            return Prediction(placement, about.classes[self.steps.predict(row)[0]], named)

    def save(self, path: Path) -> None:
        steps = skops.io.dumps(self.steps)
        if foreign := sorted(set(skops.io.get_untrusted_types(data=steps)) - set(_TRUSTED)):
            raise InputError(f"the pipeline cannot be exported, because loading {foreign[0]} would run its code.")
        with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("model.json", self.description.model_dump_json(indent=1))
            archive.writestr("steps.skops", steps)

    @classmethod
    def load(cls, path: Path) -> "Model":
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**30} GiB.")
                content = json.loads(archive.read("model.json"))
                if content["format"] > FORMAT:
                    raise InputError(
                        f"{path} is in format {content['format']}, from a newer fer_bench. Upgrade to read it."
                    )
                description = Description.model_validate(content)
                require_built_in(description.features)
                steps = skops.io.loads(archive.read("steps.skops"), trusted=_TRUSTED)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged, or is not a model from `fer-bench export`.") from None
        return cls(description, steps)


def require_built_in(features: list[Component]) -> None:
    for feature in features:
        if feature.name not in catalog.CATALOG["feature"] or feature.name == "precomputed":
            raise InputError(f"a model holds built-in features only, and {feature.name} is not one.")


def require_replaceable(path: Path) -> None:
    """A slip in the name must not overwrite a file that is no model."""
    if path.exists():
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            if "model.json" in archive.namelist():
                return
        raise InputError(f"{path} exists and is not a model. Give the name of a new file.")
