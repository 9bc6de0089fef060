"""Turning what a sweep file writes about components into checked, fully spelled-out ones."""

import json
from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import Any

from fer_bench import catalog
from fer_bench.errors import InputError, located, unknown
from fer_bench.parameters import checked_value
from fer_bench.search.job import Component, PipelineSpec
from fer_bench.search.ranges import Range
from fer_bench.sweep.files import built_in, read_yaml
from fer_bench.sweep.spec import PipelineKeys, SweepSpec, validated

_TUNABLE = ("reducer", "classifier")


def components(kind: catalog.Kind, written: list[Any]) -> list[Component]:
    """Each item is a name, or a mapping from names to their parameters."""
    found = []
    for item in written:
        if not isinstance(item, str | Mapping):
            raise InputError(f"write a {kind}'s name, or its name with parameters, not {item!r}.")
        for name, parameters in ({item: None} if isinstance(item, str) else item).items():
            found.append(_component(kind, name, parameters))
    return found


def _component(kind: catalog.Kind, name: str, parameters: Any) -> Component:
    entry = catalog.lookup(kind, name)
    with located(name):
        if not isinstance(parameters, Mapping | None):
            raise InputError(f"its parameters are written {{name: value}}, not {parameters!r}.")
        reserved = catalog.SAMPLER_CONTEXT if kind == "sampler" else ()
        options = {key: value for key, value in entry.defaults.items() if key not in reserved}
        ranges = {}
        for key, value in (entry.ranges if parameters is None else parameters).items():
            if key not in options:
                raise unknown("parameter", key, options)
            if kind in _TUNABLE and isinstance(value, Mapping | list):
                with located(key):
                    ranges[key] = Range.parse(value)
                ends = [checked_value(entry.make, key, end) for end in ranges[key].extremes]
                if ranges[key].kind == "choice":
                    ranges[key] = Range(kind="choice", choices=ends)
                elif ranges[key].kind != "int" and type(ends[-1]) is int:
                    raise InputError(f"{key} is a whole number; give it an int range or a list.")
            else:
                options[key] = checked_value(entry.make, key, value)
    # Through JSON, so that a component is equal to itself when read back from a result file.
    return Component(name=name, options=json.loads(json.dumps(options)), ranges=ranges)


def named(found: list[Component]) -> dict[str, Component]:
    """Labels for the leaderboard: the name and, where two share it, the parameters that differ."""
    labels = {}
    for component in found:
        own = _spelled(component)
        namesakes = [_spelled(other) for other in found if other.name == component.name]
        differing = [f"{key}={text}" for key, text in own.items() if any(other[key] != text for other in namesakes)]
        label = f"{component.name}({', '.join(differing)})" if differing else component.name
        if label in labels:
            raise InputError(f"{label} is listed twice.")
        labels[label] = component
    return labels


def _spelled(component: Component) -> dict[str, str]:
    ranges = {
        key: str(each.choices) if each.kind == "choice" else f"{each.kind} {each.low:g}..{each.high:g}" + (f" by {each.step:g}" if each.step else "")
        for key, each in component.ranges.items()
    }
    return {key: str(value) for key, value in component.options.items()} | ranges


def pipelines(spec: SweepSpec) -> list[PipelineSpec]:
    with located("features"):
        features = named(components("feature", spec.features))
    with located("reduce"):
        reducers = components("reducer", spec.reduce)
    with located("classifiers"):
        classifiers = named(components("classifier", spec.classifiers))
    if bool(features) != bool(classifiers) or not (features or spec.pipelines):
        missing = "classifiers" if features else "features"
        raise InputError(f"{missing} is missing or empty. Give features and classifiers, or pipelines.")
    found = [
        PipelineSpec(name=_joined(feature, reducers, classifier), features=features[feature], reducers=reducers, classifier=classifiers[classifier])
        for feature, classifier in product(features, classifiers)
    ]
    with located("pipelines"):
        found += [pipeline(written) for written in spec.pipelines]
        name, count = Counter(each.name for each in found).most_common(1)[0]
        if count > 1:
            raise InputError(f"two pipelines are called '{name}'. Give one a name of its own.")
    return found


def pipeline(written: Any) -> PipelineSpec:
    """From a built-in pipeline's name, that name with keys to replace, or the keys spelled out."""
    known = built_in("pipelines")
    if isinstance(written, Mapping) and len(written) == 1 and (name := next(iter(written))) in known:
        if not isinstance(written[name], Mapping | None):
            raise InputError(f"{name}: write the keys to replace, such as {{classifier: knn}}.")
        written = {"name": name, **read_yaml(known[name]), **(written[name] or {})}
    elif not isinstance(written, Mapping):
        if str(written) not in known:
            raise unknown("pipeline", written, known)
        return pipeline({written: None})
    keys = validated(PipelineKeys, written)
    features, classifiers = components("feature", [keys.features]), components("classifier", [keys.classifier])
    if len(features) != 1 or len(classifiers) != 1:
        raise InputError("a pipeline has one feature and one classifier.")
    reducers = components("reducer", keys.reduce)
    name = keys.name or _joined(features[0].name, reducers, classifiers[0].name)
    return PipelineSpec(name=name, features=features[0], reducers=reducers, classifier=classifiers[0])


def _joined(feature: str, reducers: list[Component], classifier: str) -> str:
    return "+".join([feature, *(each.name for each in reducers), classifier])
