"""A model's file: a zip with a JSON description, what was fitted, and the training images' textures.

Loading it runs no code from it. A chain's steps are stored with skops, and a network's weights as safetensors.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.core.files import replacing
from fer_bench.jobs import Feature
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.interface import Fitted
from fer_bench.learners.network.trained import TrainedNetwork
from fer_bench.models.cast import Acquaintance, packed, unpacked
from fer_bench.models.chains import packed_steps, unpacked_chain
from fer_bench.models.description import FORMAT, Description
from fer_bench.models.ensembles import FittedEnsemble
from fer_bench.models.migrations import description_for_format_3, model_from_format_1
from fer_bench.models.model import Model
from fer_bench.networks.blueprint import BLUEPRINT_MEMBER, WEIGHTS_MEMBER, Blueprint
from fer_bench.networks.files import require_torch
from fer_bench.people.matching import Cast

MAX_BYTES = 8 * 2**30
_DESCRIPTION, _STEPS, _CASTS = "model.json", "steps.skops", "textures"


def load_model(path: str | os.PathLike[str], module: str | None = None) -> Model:
    """Open a model that `fer-bench export` wrote.

    Parameters
    ----------
    path : the model's file.
    module : for a network of your own, the import path of the function that builds it, which is then run.

    Examples
    --------
    >>> model = load_model("faces.model")  # doctest: +SKIP
    >>> model.description.estimate, model.predict(["a.jpg"])  # doctest: +SKIP
    """
    with _opened(path) as (archive, content):
        if content["format"] == 1:
            model = model_from_format_1(content, archive.read(_STEPS))
        else:
            about = Description.model_validate(content)
            model = Model(about, _fitted(archive, about, module), _casts(archive))
    for feature in model.description.features:
        if not catalog.is_exportable("feature", feature.name):
            raise InputError(f"a model holds built-in features only, and {feature.name} is not one.")
    return model


def acquaintance_of(path: Path) -> Acquaintance:
    """Of an exported network, which is not built for this."""
    with _opened(path) as (archive, content):
        return Acquaintance(Description.model_validate(content), _casts(archive))


def save_model(model: Model, path: Path) -> None:
    members = {_DESCRIPTION: model.description.model_dump_json(indent=1).encode(), **_members(model.fitted)}
    members |= {f"{_CASTS}{number or ''}.npy": packed(cast) for number, cast in enumerate(model.casts)}
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            # A network's weights hardly shrink, and would take a second to unpack.
            archive.writestr(name, content, zipfile.ZIP_STORED if name.endswith(WEIGHTS_MEMBER) else None)


def require_replaceable(path: Path) -> None:
    """A slip in the name must not overwrite a file that is no model."""
    if path.exists():
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            if _DESCRIPTION in archive.namelist():
                return
        raise InputError(f"{path} exists and is not a model. Give the name of a new file.")


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """With its description. What cannot be read inside the block is taken for damage."""
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**30} GiB.")
            content = json.loads(archive.read(_DESCRIPTION))
            if (written := content["format"]) > FORMAT:
                raise InputError(f"{path} is in format {written}, from a newer fer_bench. Upgrade to read it.")
            yield archive, description_for_format_3(content) if written < 3 else content
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} is damaged, or is not a model from `fer-bench export`.") from None


def _members(fitted: Fitted) -> dict[str, bytes]:
    if isinstance(fitted, FittedEnsemble):
        return {
            f"{_folder(number)}{name}": content
            for number, each in enumerate(fitted.fitted)
            for name, content in _members(each).items()
        }
    if isinstance(fitted, TrainedNetwork):
        return {BLUEPRINT_MEMBER: fitted.blueprint.model_dump_json(indent=1).encode(), WEIGHTS_MEMBER: fitted.weights}
    assert isinstance(fitted, Chain), "`require_exportable` refuses other learners"
    return {_STEPS: packed_steps(fitted)}


def _fitted(archive: zipfile.ZipFile, about: Description, module: str | None) -> Fitted:
    if not about.members:
        return _one_fitted(archive, "", about.features, module)
    members = enumerate(about.members)
    return FittedEnsemble(about, [_one_fitted(archive, _folder(at), each.features, module) for at, each in members])


def _folder(member: int) -> str:
    """Of what was fitted for an ensemble's member."""
    return f"members/{member}/"


def _one_fitted(archive: zipfile.ZipFile, folder: str, features: list[Feature], module: str | None) -> Fitted:
    if folder + BLUEPRINT_MEMBER not in archive.namelist():
        return unpacked_chain(features, archive.read(folder + _STEPS))
    require_torch("a model with a trained network")
    blueprint, (feature,) = Blueprint.model_validate_json(archive.read(folder + BLUEPRINT_MEMBER)), features
    if blueprint.module:
        if module is None:
            raise InputError(
                f"the model is built by the code at {blueprint.module}, which its file does not hold. "
                f"If you have that code and trust it, add --module {blueprint.module}, or `module` in Python."
            )
        blueprint = blueprint.model_copy(update={"config": {"module": module}})
    return TrainedNetwork(blueprint, archive.read(folder + WEIGHTS_MEMBER), feature)


def _casts(archive: zipfile.ZipFile) -> tuple[Cast, ...]:
    return tuple(unpacked(archive.read(name)) for name in archive.namelist() if name.startswith(_CASTS))
