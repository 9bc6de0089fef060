"""A sweep's pipelines: every feature with every classifier, and those named or spelled out."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from fer_bench import catalog
from fer_bench.config.components import ComponentReader, by_label, listed, spelled_out
from fer_bench.config.files import built_in, read_yaml
from fer_bench.config.networks import read_network
from fer_bench.config.spec import LearnerKeys, PipelineKeys, SweepSpec, one_or_many, validated
from fer_bench.config.untrained import UNTRAINED_KEYS, check_members, read_untrained
from fer_bench.core.errors import InputError, located, unknown
from fer_bench.core.parameters import Count, NonNegative
from fer_bench.estimators.pca import Whitening
from fer_bench.faces.detection.detectors import known_detector
from fer_bench.faces.variants import TRAINING_VARIANTS
from fer_bench.faces.view import View
from fer_bench.jobs import ChainSpec, Component, Feature, KeyedSpec, OutsideSpec, PipelineSpec
from fer_bench.learners.kinds import LEARNERS

# Written among a feature's options, they describe its branch of the pipeline.
_BRANCH_KEYS = ("view", "reduce", "weight")


def read_pipelines(spec: SweepSpec, reader: ComponentReader) -> list[PipelineSpec]:
    with located("features"):
        features = by_label([_branch(*each, reader, is_fused=False)[0] for each in listed("feature", spec.features)])
    with located("reduce"):
        reducers = reader.read("reducer", spec.reduce)
    with located("classifiers"):
        classifiers = by_label(reader.read("classifier", spec.classifiers))
    if bool(features) != bool(classifiers) or not (features or spec.pipelines):
        missing = "classifiers" if features else "features"
        raise InputError(f"{missing} is missing or empty. Give features and classifiers, or pipelines.")
    found: list[PipelineSpec] = [
        ChainSpec(
            name=_joined(feature, reducers, classifier),
            features={catalog.short_name(features[feature].name): features[feature]},
            reducers=reducers,
            scale=_scaling(spec.scale, reader),
            classifier=classifiers[classifier],
            mirror=spec.mirror,
        )
        for feature, classifier in product(features, classifiers)
    ]
    with located("pipelines"):
        found += [_read_pipeline(written, reader, spec) for written in spec.pipelines]
        name, count = Counter(each.name for each in found).most_common(1)[0]
        if count > 1:
            raise InputError(f"two pipelines are called '{name}'. Give one a name of its own.")
        check_members(found)
    return found


def _read_pipeline(written: Any, reader: ComponentReader, sweep: SweepSpec) -> PipelineSpec:
    """From a built-in pipeline's name, that name with keys to replace, or the keys spelled out."""
    known = built_in("pipelines")
    written = written if isinstance(written, Mapping) else {str(written): None}
    if any(key in written for key in UNTRAINED_KEYS):
        if isinstance(untrained := read_untrained(written), OutsideSpec):
            reader.named.files.append(untrained.file)
        return untrained
    if len(written) == 1 and (name := next(iter(written))) not in (*PipelineKeys.model_fields, *LEARNERS):
        if name not in known:
            raise unknown("pipeline", name, known)
        if not isinstance(written[name], Mapping | None):
            raise InputError(f"{name}: write the keys to replace, such as {{classifier: knn}}.")
        written = {"name": name, **_changed(read_yaml(known[name]), written[name] or {})}
    if key := next((key for key in written if key in LEARNERS), None):
        return _read_keyed(key, written, reader, sweep)
    if strange := [key for key in written if key not in PipelineKeys.model_fields]:
        raise unknown("key", strange[0], [*PipelineKeys.model_fields, *LEARNERS, *UNTRAINED_KEYS])
    return _read_chain(validated(PipelineKeys, written), reader, sweep)


def _changed(pipeline: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A learner's options are replaced one by one, so that `resnet18` with other epochs is still that network."""
    changed = {**pipeline, **changes}
    for key in LEARNERS.keys() & pipeline.keys():
        options = {name: changed.pop(name) for name in changes if name not in (key, *PipelineKeys.model_fields)}
        if isinstance(changed[key], Mapping):
            changed[key] = pipeline[key] | changed[key] | options
    return changed


def _read_keyed(key: str, written: Mapping[str, Any], reader: ComponentReader, sweep: SweepSpec) -> KeyedSpec:
    kind, others = LEARNERS[key], {name: value for name, value in written.items() if name != key}
    keys = validated(LearnerKeys, {"features": list(kind.default_features), **others})
    if key == "network":
        if keys.features:
            raise InputError("a network reads the faces themselves, so leave out features. Its `view` frames them.")
        with located(keys.name or key):
            return KeyedSpec(name=keys.name or key, **read_network(written[key], reader), **_variants(keys, sweep))
    features, weights = _weighted_features(keys.features, reader)
    if kind.default_features and not features:
        raise InputError(f"{key} needs at least one feature.")
    is_weighted = weights.ranges or set(weights.options.values()) - {1}
    if is_weighted or any(each.ranges or each.reducers for each in features.values()):
        raise InputError(f"{key} takes its features as they are, with no ranges, weights or steps of their own.")
    entry = catalog.CatalogEntry(kind.options, revision=kind.revision)
    with located(key):
        learner = spelled_out(entry, key, written[key]).model_copy(update={"source": entry.version})
    return KeyedSpec(name=keys.name or key, features=features, learner=learner, **_variants(keys, sweep))


def _read_chain(keys: PipelineKeys, reader: ComponentReader, sweep: SweepSpec) -> ChainSpec:
    features, weights = _weighted_features(keys.features, reader)
    reducers, classifiers = reader.read("reducer", keys.reduce), reader.read("classifier", [keys.classifier])
    if not features or len(classifiers) != 1:
        raise InputError("a pipeline has one classifier and at least one feature.")
    fused = len(features) > 1
    with located("fuse"):
        if keys.fuse is not None and not fused:
            raise InputError("it takes n_components, whiten and unit_length, in a pipeline with several features.")
        fusion = _read_fusion(keys.fuse or {})
    if not (weights.ranges or any(weights.options.values())):
        raise InputError("every feature has a weight of 0, which leaves the classifier nothing to see.")
    return ChainSpec(
        name=keys.name or _joined("&".join(features), reducers, catalog.short_name(classifiers[0].name)),
        features=features,
        fusion=fusion if fused else None,
        weights=weights if fused else None,
        reducers=reducers,
        scale=_scaling(sweep.scale if keys.scale is None else keys.scale, reader),
        classifier=classifiers[0],
        **_variants(keys, sweep),
    )


def _variants(keys: LearnerKeys, sweep: SweepSpec) -> dict[str, Any]:
    """The spec's fields for them, which are the same however and in whatever order they were written."""
    if strange := [name for name in keys.variants if name not in TRAINING_VARIANTS]:
        raise unknown("variant", strange[0], TRAINING_VARIANTS)
    mirror = "mirrored" in keys.variants or (sweep.mirror if keys.mirror is None else keys.mirror)
    others = sorted(set(keys.variants) - {"mirrored"})
    return {"mirror": mirror, "other_variants": {name: TRAINING_VARIANTS[name].key for name in others}}


def _read_fusion(written: Mapping[str, Any]) -> Component:
    fusion = spelled_out(catalog.CatalogEntry(_fuse, added_options=("unit_length",)), "fuse", written)
    in_use = {*fusion.ranges, *(key for key, value in fusion.options.items() if value)}
    if "unit_length" in fusion.ranges:
        raise InputError("unit_length is true or false, and is not tuned.")
    if "whiten" in in_use and "n_components" not in in_use:
        raise InputError("whiten acts on each feature's PCA, so give n_components too.")
    return fusion


def _fuse(n_components: Count | None = None, whiten: Whitening = 0, unit_length: bool = False) -> None:
    """The schema of `fuse`."""


def _weight(weight: NonNegative = 1.0) -> None:
    """The schema of a fused feature's weight."""


def _scaling(written: list[Any], reader: ComponentReader) -> list[Component]:
    with located("scale"):
        return reader.read("reducer", [each for each in written if str(each).lower() not in ("none", "false")])


def _branch(name: str, parameters: Any, reader: ComponentReader, is_fused: bool) -> tuple[Feature, Component]:
    """A feature with its view and its own steps; and its weight. Its own parameters go before a branch's keys."""
    keys = {}
    if isinstance(parameters, Mapping):
        own = inspect.signature(reader.entry("feature", name)[0].make).parameters
        branch_keys = [key for key in _BRANCH_KEYS if (is_fused if key == "weight" else key not in own)]
        with located(name):
            _refuse_misplaced(parameters, own, branch_keys)
        keys = {key: parameters[key] for key in branch_keys if key in parameters}
        parameters = {key: value for key, value in parameters.items() if key not in keys}
    component = reader.component("feature", name, parameters)
    with located(name):
        with located("view"):
            view = validated(View, keys.get("view") or {})
            if view.detector:
                known_detector(view.detector)
        with located("reduce"):
            reducers = reader.read("reducer", one_or_many(keys.get("reduce")))
        weight = {"weight": keys["weight"]} if "weight" in keys else {}
        return (
            Feature(**dict(component), view=view.model_dump(exclude_unset=True), reducers=reducers),
            spelled_out(catalog.CatalogEntry(_weight), "weight", weight),
        )


def _refuse_misplaced(written: Iterable[str], own: Mapping[str, inspect.Parameter], branch_keys: list[str]) -> None:
    """The feature's own check of its parameters knows nothing of a branch's keys."""
    if any(each.kind is each.VAR_KEYWORD for each in own.values()):
        return
    for key in (key for key in written if key not in (*own, *branch_keys)):
        if key == "weight":
            raise InputError("a weight is for a pipeline with two features or more.")
        options = [name for name, each in own.items() if each.default is not each.empty]
        raise unknown("parameter", key, [*options, *branch_keys])


def _weighted_features(written: list[Any], reader: ComponentReader) -> tuple[dict[str, Feature], Component]:
    items, features, weights = listed("feature", written), dict[str, Feature](), dict[str, Component]()
    for position, (name, parameters) in enumerate(items, start=1):
        label = catalog.short_name(name)
        label = f"{label}{position}" if label in features else label
        features[label], weights[label] = _branch(name, parameters, reader, is_fused=len(items) > 1)
    return features, Component(
        name="weight",
        options={label: each.options["weight"] for label, each in weights.items()},
        ranges={label: each.ranges["weight"] for label, each in weights.items() if each.ranges},
    )


def _joined(feature: str, reducers: list[Component], classifier: str) -> str:
    return "+".join([feature, *(catalog.short_name(each.name) for each in reducers), classifier])
