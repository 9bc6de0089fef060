"""Turning what a sweep file writes about a component into a checked, fully spelled-out one."""

import inspect
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from fer_bench import catalog
from fer_bench.config.files import written_path
from fer_bench.core import plugins
from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.parameters import checked_value, meant_value
from fer_bench.core.plugins.objects import PackedObject, import_path_of, packed, unpacked
from fer_bench.core.plugins.user_code import CodeFinder, UserCode
from fer_bench.core.ranges import Range
from fer_bench.core.traits import FeatureTraits, ReducerTraits
from fer_bench.jobs import Component, Feature

MAX_FEATURE_SETTINGS = 256

_TUNABLE_KINDS = ("feature", "reducer", "classifier")
_Part = TypeVar("_Part", bound=Component)


@dataclass
class Named:
    """What a sweep refers to outside itself, besides data sets and modules. Paths are as it writes them."""

    # Those that fer_bench reads, and knows by their content.
    files: list[str] = field(default_factory=list)
    features_of_faces: list[str] = field(default_factory=list)
    # The import path of each Python object in it, by the object's `id`.
    objects: dict[int, str] = field(default_factory=dict)


class ComponentReader:
    """Of one run. Import paths are looked for in `folder` first, and `code` collects what is behind each."""

    def __init__(self, folder: Path) -> None:
        plugins.end_run()
        self.folder, self._finder = folder, CodeFinder(folder)
        self.code: dict[str, UserCode] = {}
        self.named = Named()

    def read(self, kind: catalog.Kind, written: list[Any]) -> list[Component]:
        return [self.component(kind, name, parameters) for name, parameters in listed(kind, written)]

    def component(self, kind: catalog.Kind, name: str, parameters: Any) -> Component:
        entry, source = self.entry(kind, name)
        traits = FeatureTraits.of(entry.make)
        paths = traits.path_options
        with located(name):
            if isinstance(parameters, Mapping):
                parameters = {key: self.placed(each) if key in paths else each for key, each in parameters.items()}
                if not traits.is_computed:
                    self.named.features_of_faces += [
                        str(parameters[key]) for key in traits.file_options[:1] if key in parameters
                    ]
            component = spelled_out(entry, name, parameters, tunable=kind in _TUNABLE_KINDS)
            if kind == "feature":
                _require_few_settings(component)
            if kind == "sampler" and (reserved := set(parameters or ()) & {*catalog.SAMPLER_CONTEXT}):
                raise InputError(f"{min(reserved)} is set by the sweep, not by its samplers.")
        options = catalog.settable(kind, component.options)
        return component.model_copy(
            update={"options": options, "source": source, "placed": placed_among(options, paths)}
        )

    def placed(self, written: Any) -> Any:
        """A path that exists is made absolute. Any other text may be a name."""
        if isinstance(written, list):
            return [self.placed(each) for each in written]
        if not isinstance(written, str) or not written:
            return written
        if not (path := self.folder / written_path(written)).exists():
            return written
        self.named.files.append(written)
        return str(path.resolve())

    def entry(self, kind: catalog.Kind, name: str) -> tuple[catalog.CatalogEntry, str]:
        """With what tells this version of the component from others."""
        if (path := catalog.import_path(kind, name)) is None:
            entry = catalog.lookup(kind, name)
            return entry, entry.version
        if path not in self.code and (package := unpacked(path, self.folder)):
            self._add_object(package)
        if path not in self.code:
            plugins.activate(first := self._finder.code(plugins.module_of(path)))
            # Importing it may have added the folder of its helpers to sys.path.
            self.code[path] = first if first.is_sealed else self._finder.code(first.module)
        return catalog.lookup(kind, name), self.code[path].source

    def path_to(self, value: Any) -> str:
        """An import path for a function or class. One that has none, as in a notebook, is given a module."""
        self.named.objects[id(value)] = path = import_path_of(value) or self._add_object(packed(value))
        return path

    def _add_object(self, package: PackedObject) -> str:
        self.code[package.path] = package.code(self._finder)
        plugins.activate(self.code[package.path])
        return package.path


def placed_among(options: Mapping[str, Any], paths: Iterable[str]) -> list[str]:
    """Those of the options that `ComponentReader.placed` found on this machine."""
    return [key for key in paths if isinstance(options.get(key), str) and Path(options[key]).is_absolute()]


def listed(kind: str, written: list[Any]) -> list[tuple[str, Any]]:
    """Names with their parameters. Each item is a name, or a mapping from names to parameters."""
    for item in written:
        if not isinstance(item, str | Mapping):
            raise InputError(f"write a {kind}'s name, or its name with parameters, not {item!r}.")
    return [pair for item in written for pair in ({item: None} if isinstance(item, str) else item).items()]


def spelled_out(entry: catalog.CatalogEntry, name: str, parameters: Any, tunable: bool = True) -> Component:
    if not isinstance(parameters, Mapping | None):
        raise InputError(f"its parameters are written {{name: value}}, not {parameters!r}.")
    options, ranges = {} if entry.import_path else entry.defaults, {}
    for key, value in (entry.ranges if parameters is None else parameters).items():
        if not (tunable and isinstance(value, Mapping | list)):
            options[key] = _checked(entry, key, value)
            continue
        with located(key):
            ranges[key] = Range.parse(value, is_bound_by_rank=key in ReducerTraits.of(entry.make).rank_limits)
        ends = [_checked(entry, key, end) for end in ranges[key].extremes]
        if ranges[key].kind == "choice":
            ranges[key] = ranges[key].model_copy(update={"choices": _as_stored(ends)})
        elif ranges[key].kind != "int" and type(ends[-1]) is int and not entry.import_path:
            raise InputError(f"{key} is a whole number; give it an int range or a list.")
    for key in entry.added_options:
        if options[key] == entry.defaults[key]:
            del options[key]
    return Component(name=name, options=_as_stored(options), ranges=ranges)


def _checked(entry: catalog.CatalogEntry, key: str, value: Any) -> Any:
    if entry.import_path is None:
        return checked_value(entry.make, key, value)
    # Others' annotations may be anything, so only the name is checked. `a__b` reaches into a nested estimator.
    parameters = inspect.signature(entry.make).parameters
    if key.partition("__")[0] not in parameters and not any(
        each.kind is each.VAR_KEYWORD for each in parameters.values()
    ):
        raise unknown("parameter", key, parameters)
    return meant_value(entry.make, key, value)


def _as_stored(value: Any) -> Any:
    """Through JSON, so that a component is equal to itself when read back from a result file."""
    try:
        return json.loads(json.dumps(value))
    except TypeError as error:
        raise InputError(f"parameters must be numbers, text or lists of them. {error}.") from None


def _require_few_settings(feature: Component) -> None:
    for key, values in feature.ranges.items():
        if values.count is None:
            raise InputError(f"{key}: features are computed ahead for every value, so give a step or a list.")
    if (count := math.prod(values.count or 1 for values in feature.ranges.values())) > MAX_FEATURE_SETTINGS:
        raise InputError(f"its ranges make {count:,} settings, above the limit of {MAX_FEATURE_SETTINGS}.")


def by_label(found: list[_Part]) -> dict[str, _Part]:
    """Labels for the leaderboard: the name and, where two share it, the parameters that differ."""
    labels = {}
    for component in found:
        own, short = _spelled(component), catalog.short_name(component.name)
        others = [each for each in found if each is not component and catalog.short_name(each.name) == short]
        spelled = [_spelled(each) for each in others]
        differing = [
            f"{key}={text}"
            for key, text in own.items()
            if text != "None" and any(other.get(key) != text for other in spelled)
        ]
        name = short if all(other.name == component.name for other in others) else component.name
        label = f"{name}({', '.join(differing)})" if differing else name
        if label in labels:
            raise InputError(f"{label} is listed twice.")
        labels[label] = component
    return labels


def _spelled(component: Component) -> dict[str, str]:
    settings = component.options | component.ranges
    if isinstance(component, Feature):
        settings |= {f"view.{key}": value for key, value in component.view.items()}
        for step in component.reducers:
            settings |= {"reduce": "+".join(catalog.short_name(each.name) for each in component.reducers)}
            settings |= {f"{catalog.short_name(step.name)}.{key}": text for key, text in _spelled(step).items()}
    return {key: str(value) for key, value in settings.items()}
