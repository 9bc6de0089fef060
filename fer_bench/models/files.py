"""A model's file: a zip with a JSON description, the fitted steps and the training images' textures.

Loading it runs no code from it. The steps are stored with skops, which rebuilds only scikit-learn's classes and
our own estimators.
"""

import json
import os
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import skops.io

from fer_bench import catalog, estimators
from fer_bench.core.errors import InputError
from fer_bench.core.files import replacing
from fer_bench.models.cast import packed, unpacked
from fer_bench.models.description import FORMAT, Description
from fer_bench.models.migrations import description_for_format_3, model_from_format_1
from fer_bench.models.model import Model

MAX_BYTES = 8 * 2**30
_CAST = "textures.npy"

_OUR_STEPS = [getattr(estimators, name) for name in estimators.__all__]
_TRUSTED = [f"{step.__module__}.{step.__name__}" for step in _OUR_STEPS]


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model that `fer-bench export` wrote.

    Parameters
    ----------
    path : the model's file.

    Examples
    --------
    >>> model = load_model("faces.model")  # doctest: +SKIP
    >>> model.description.estimate, model.predict(["a.jpg"])  # doctest: +SKIP
    """
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**30} GiB.")
            content, stored = json.loads(archive.read("model.json")), archive.read("steps.skops")
            cast = unpacked(archive.read(_CAST)) if _CAST in archive.namelist() else None
        if content["format"] > FORMAT:
            raise InputError(f"{path} is in format {content['format']}, from a newer fer_bench. Upgrade to read it.")
        if content["format"] < 3:
            content = description_for_format_3(content)
        if content["format"] == 1:
            model = model_from_format_1(content, stored, _TRUSTED)
        else:
            steps = skops.io.loads(stored, trusted=_TRUSTED)
            model = Model(Description.model_validate(content), steps["branches"], steps["trunk"], cast)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} is damaged, or is not a model from `fer-bench export`.") from None
    for feature in model.description.features:
        if not catalog.is_exportable("feature", feature.name):
            raise InputError(f"a model holds built-in features only, and {feature.name} is not one.")
    return model


def save_model(model: Model, path: Path) -> None:
    steps = skops.io.dumps({"branches": model.branches, "trunk": model.trunk})
    if foreign := sorted(set(skops.io.get_untrusted_types(data=steps)) - set(_TRUSTED)):
        raise InputError(f"the pipeline cannot be exported, because loading {foreign[0]} would run its code.")
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("model.json", model.description.model_dump_json(indent=1))
        archive.writestr("steps.skops", steps)
        if model.cast is not None:
            archive.writestr(_CAST, packed(model.cast))


def require_replaceable(path: Path) -> None:
    """A slip in the name must not overwrite a file that is no model."""
    if path.exists():
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            if "model.json" in archive.namelist():
                return
        raise InputError(f"{path} exists and is not a model. Give the name of a new file.")
