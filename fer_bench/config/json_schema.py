"""A JSON Schema of sweep files, from which editors complete and check them.

It knows names and keys. Values are checked when a sweep is planned.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from pydantic import BaseModel

from fer_bench import catalog
from fer_bench.config.files import built_in, read_yaml
from fer_bench.config.spec import READER_OPTIONS, DatasetSpec, EnsembleKeys, OutsideKeys, PipelineKeys, SweepSpec
from fer_bench.config.studies import EVERY_CORRUPTION
from fer_bench.core.ranges import RANGE_KINDS
from fer_bench.datasets.layouts import LAYOUTS
from fer_bench.faces.corruptions.kinds import CORRUPTIONS
from fer_bench.faces.detection.detectors import DETECTORS
from fer_bench.faces.framing import Alignment
from fer_bench.faces.variants import TRAINING_VARIANTS
from fer_bench.faces.view import View
from fer_bench.learners.kinds import LEARNERS

Schema: TypeAlias = dict[str, Any]

# The keys whose values name components, in a sweep, a pipeline or a data set.
_KINDS: dict[str, catalog.Kind] = {
    "protocol": "protocol",
    "features": "feature",
    "reduce": "reducer",
    "classifiers": "classifier",
    "classifier": "classifier",
    "samplers": "sampler",
    "pruner": "pruner",
}
_IMPORT_PATH = "[.:]"


def sweep_schema() -> Schema:
    learners = {
        key: _object(
            dict.fromkeys(catalog.CatalogEntry(kind.options).defaults, _reference("value")) | {"view": _keys(View)}
        )
        | {"type": ["object", "null", "string"]}
        for key, kind in LEARNERS.items()
    }
    pipeline = _keys(PipelineKeys, scale={}, variants=_one_or_many({"enum": list(TRAINING_VARIANTS)}), **learners)
    named = {
        name: {"anyOf": [_reference("pipeline"), *(learners[key] for key in read_yaml(path) if key in learners)]}
        for name, path in built_in("pipelines").items()
    }
    untrained = [_keys(OutsideKeys), _keys(EnsembleKeys)]
    alignment = _keys(Alignment, detector={"enum": list(DETECTORS)})
    dataset = _keys(
        DatasetSpec,
        layout={"enum": list(LAYOUTS)},
        align={"anyOf": [{"enum": ["auto", True, False]}, alignment]},
        classes={"type": ["array", "string"]},
        **{name: {} for name in READER_OPTIONS},
    )
    corruptions = [*CORRUPTIONS, EVERY_CORRUPTION]
    sweep = _keys(
        SweepSpec,
        datasets={"type": "object", "additionalProperties": {"anyOf": [{"type": ["string", "null"]}, dataset]}},
        pipelines=_one_or_many({"anyOf": [{"enum": list(named)}, _object(named), _reference("pipeline"), *untrained]}),
        scale={},
        corruptions=_one_or_many({"anyOf": [{"enum": corruptions}, _object({name: {} for name in corruptions})]}),
        train_sizes=_one_or_many({"type": ["number", "string"]}),
        budget={"type": ["integer", "string"]},
        seeds={"type": ["array", "integer"]},
        time_limit={"type": ["number", "string", "null"]},
    )
    parts = {kind: _one_or_many(_reference(f"one_{kind}")) for kind in catalog.CATALOG}
    items = {f"one_{kind}": _components(kind) for kind in catalog.CATALOG}
    ranges = {
        "anyOf": [_object({key: {} for key in (*RANGE_KINDS, "step", "up_to_rank")}), {"not": {"type": "object"}}]
    }
    definitions = {
        **SweepSpec.model_json_schema().get("$defs", {}),
        **parts,
        **items,
        "pipeline": pipeline,
        "value": ranges,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "fer_bench sweep",
        **sweep,
        "$defs": definitions,
    }


def _keys(model: type[BaseModel], **special: Schema) -> Schema:
    """No key is required, because a file's name, `--set` or a named pipeline can supply it."""
    plain = model.model_json_schema()["properties"]
    parts = {key: _reference(kind) for key, kind in _KINDS.items() if key in plain}
    return _object(plain | parts | special)


def _components(kind: catalog.Kind) -> Schema:
    """A name, or names with their parameters. The user's own parts can have any."""
    branch = {"view": _keys(View), "reduce": _reference("reducer"), "weight": _reference("value")}
    built_ins = {}
    for name, entry in catalog.CATALOG[kind].items():
        options = [*catalog.settable(kind, entry.defaults), *(["name"] if kind == "sampler" else [])]
        keys = dict.fromkeys(options, _reference("value")) | (branch if kind == "feature" else {})
        built_ins[name] = _object(keys) | {"type": ["object", "null"], "description": entry.summary}
    entries: Schema = built_ins | {name: {} for name in catalog.registered(kind)}
    with_parameters: Schema = _object(entries) | {"patternProperties": {_IMPORT_PATH: {}}}
    return {"anyOf": [{"enum": list(entries)}, {"type": "string", "pattern": _IMPORT_PATH}, with_parameters]}


def _object(properties: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": dict(properties), "additionalProperties": False}


def _one_or_many(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": ["array", "null"], "items": item}]}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}
