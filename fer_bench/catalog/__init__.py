"""The names and import paths that a sweep file can use, and the components behind them."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from fer_bench import protocols, pruners
from fer_bench.catalog.built_in import CATALOG, SAMPLER_CONTEXT
from fer_bench.catalog.entry import CatalogEntry
from fer_bench.core import plugins
from fer_bench.core.errors import unknown
from fer_bench.core.traits import FeatureTraits, Kind, Traits
from fer_bench.datasets.face_set import FaceSet
from fer_bench.features.extractor import BatchFunction, Extractor
from fer_bench.features.own import OwnExtractor, OwnFunction

__all__ = ["CATALOG", "SAMPLER_CONTEXT", "CatalogEntry", "Kind"]

_Traits = TypeVar("_Traits", bound=Traits)


@cache
def registered(kind: Kind) -> dict[str, str]:
    """Names that installed packages offer through entry points, with their import paths."""
    found = entry_points(group=f"fer_bench.{kind}s")
    return {each.name: each.value for each in found if each.name not in CATALOG[kind]}


def import_path(kind: Kind, name: str) -> str | None:
    """Where the user's own part is, or None for any other name."""
    if name in CATALOG[kind]:
        return None
    return name if plugins.is_import_path(name) else registered(kind).get(name)


def lookup(kind: Kind, name: str) -> CatalogEntry:
    if path := import_path(kind, name):
        return CatalogEntry(plugins.resolve(path), import_path=path)
    if name not in CATALOG[kind]:
        raise unknown(kind, name, [*CATALOG[kind], *registered(kind)])
    return CATALOG[kind][name]


def traits(of_kind: type[_Traits], name: str) -> _Traits:
    entry = lookup(of_kind.kind, name)
    found = of_kind.of(entry.make)
    return replace(found, **entry.traits) if entry.traits else found


def settable(kind: Kind, options: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that a search sets itself."""
    return {key: value for key, value in options.items() if kind != "sampler" or key not in SAMPLER_CONTEXT}


def short_name(name: str) -> str:
    """The last part of an import path, fit to be a pipeline step's name."""
    return re.sub("_+", "_", re.split("[.:]", name)[-1]).strip("_")


def build(kind: Kind, name: str, options: Mapping[str, Any], **context: Any) -> Any:
    """Make a component. Of `context`, it gets what its signature asks for and `options` leaves unset."""
    entry = lookup(kind, name)
    wanted = {key: value for key, value in context.items() if key in entry.defaults and options.get(key) is None}
    return entry.make(**{**entry.settings, **options, **wanted})


def extractor(name: str, options: Mapping[str, Any]) -> Extractor:
    """Any feature, behind the one interface that the engine knows."""
    entry = lookup("feature", name)
    is_extractor = inspect.isclass(entry.make) and issubclass(entry.make, Extractor)
    if not is_extractor:
        return OwnFunction(entry.import_path, options) if entry.import_path else BatchFunction(entry.make, options)
    if not entry.import_path:
        return build("feature", name, options)
    with plugins.users_code():
        return OwnExtractor(entry.import_path, entry.make(**options))


def pruner(name: str, options: Mapping[str, Any]) -> pruners.Pruner:
    with plugins.users_code():
        made = build("pruner", name, options)
    return pruners.OwnPruner(name, made) if import_path("pruner", name) else made


def protocol(name: str, options: Mapping[str, Any], faces: FaceSet, seed: int) -> protocols.Protocol:
    entry = lookup("protocol", name)
    if entry.import_path:
        return protocols.own_protocol(name, entry.make, options, faces, seed)
    return entry.make(faces, seed, **options)


def is_exportable(kind: Kind, name: str) -> bool:
    """Whether a model may name it. Nothing is imported to tell, since the name may come from a stranger's file."""
    if name in CATALOG[kind]:
        return kind != "feature" or traits(FeatureTraits, name).is_computed
    return kind != "feature" and name.startswith(("sklearn.", "optuna.", "fer_bench."))
