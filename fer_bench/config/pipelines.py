"""A sweep's pipelines: every feature with every classifier, and those named or spelled out."""

from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import Any

from fer_bench import catalog
from fer_bench.config.components import ComponentReader, listed, named, spelled_out
from fer_bench.config.files import built_in, read_yaml
from fer_bench.config.spec import PipelineKeys, SweepSpec, validated
from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.parameters import NonNegative
from fer_bench.estimators import FeatureFusion
from fer_bench.results.job import Component, PipelineSpec


def read_pipelines(spec: SweepSpec, reader: ComponentReader) -> list[PipelineSpec]:
    with located("features"):
        features = named(reader.read("feature", spec.features))
    with located("reduce"):
        reducers = reader.read("reducer", spec.reduce)
    with located("classifiers"):
        classifiers = named(reader.read("classifier", spec.classifiers))
    if bool(features) != bool(classifiers) or not (features or spec.pipelines):
        missing = "classifiers" if features else "features"
        raise InputError(f"{missing} is missing or empty. Give features and classifiers, or pipelines.")
    found = [
        PipelineSpec(
            name=_joined(feature, reducers, classifier),
            features={catalog.short_name(features[feature].name): features[feature]},
            reducers=reducers,
            classifier=classifiers[classifier],
            mirror=spec.mirror,
        )
        for feature, classifier in product(features, classifiers)
    ]
    with located("pipelines"):
        found += [read_pipeline(written, reader, spec.mirror) for written in spec.pipelines]
        name, count = Counter(each.name for each in found).most_common(1)[0]
        if count > 1:
            raise InputError(f"two pipelines are called '{name}'. Give one a name of its own.")
    return found


def read_pipeline(written: Any, reader: ComponentReader, mirror: bool = False) -> PipelineSpec:
    """From a built-in pipeline's name, that name with keys to replace, or the keys spelled out."""
    known = built_in("pipelines")
    written = written if isinstance(written, Mapping) else {str(written): None}
    if len(written) == 1 and (name := next(iter(written))) not in PipelineKeys.model_fields:
        if name not in known:
            raise unknown("pipeline", name, known)
        if not isinstance(written[name], Mapping | None):
            raise InputError(f"{name}: write the keys to replace, such as {{classifier: knn}}.")
        written = {"name": name, **read_yaml(known[name]), **(written[name] or {})}
    keys = validated(PipelineKeys, written)
    features, weights = _weighted_features(keys.features, reader)
    reducers, classifiers = reader.read("reducer", keys.reduce), reader.read("classifier", [keys.classifier])
    if not features or len(classifiers) != 1:
        raise InputError("a pipeline has one classifier and at least one feature.")
    fused = len(features) > 1
    with located("fuse"):
        if keys.fuse is not None and (not fused or "blocks" in keys.fuse):
            raise InputError("it takes n_components and whiten, in a pipeline with several features.")
        fusion = spelled_out(catalog.Entry(FeatureFusion), "fuse", keys.fuse or {})
        del fusion.options["blocks"]
    return PipelineSpec(
        name=keys.name or _joined("&".join(features), reducers, catalog.short_name(classifiers[0].name)),
        features=features,
        fusion=fusion if fused else None,
        weights=weights if fused else None,
        reducers=reducers,
        classifier=classifiers[0],
        mirror=mirror if keys.mirror is None else keys.mirror,
    )


def _weight(weight: NonNegative = 1.0) -> None:
    """The schema of a fused feature's weight."""


def _weighted_features(written: list[Any], reader: ComponentReader) -> tuple[dict[str, Component], Component]:
    items, features, weights = listed("feature", written), {}, {}
    for position, (name, parameters) in enumerate(items, start=1):
        label = catalog.short_name(name)
        label = f"{label}{position}" if label in features else label
        weight = {}
        if len(items) > 1 and isinstance(parameters, Mapping) and "weight" in parameters:
            parameters = dict(parameters)
            weight = {"weight": parameters.pop("weight")}
        features[label] = reader.component("feature", name, parameters)
        with located(name):
            weights[label] = spelled_out(catalog.Entry(_weight), "weight", weight)
    return features, Component(
        name="weight",
        options={label: each.options["weight"] for label, each in weights.items()},
        ranges={label: each.ranges["weight"] for label, each in weights.items() if each.ranges},
    )


def _joined(feature: str, reducers: list[Component], classifier: str) -> str:
    return "+".join([feature, *(catalog.short_name(each.name) for each in reducers), classifier])
