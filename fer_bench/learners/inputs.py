"""From a pipeline's features to the tables that extraction is asked for, and back."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from fer_bench import catalog
from fer_bench.core.cache import fingerprint
from fer_bench.core.errors import InputError
from fer_bench.core.row_cache import Rows
from fer_bench.core.scores import Failure
from fer_bench.faces.detection.detectors import detector_named
from fer_bench.faces.framing import Framing
from fer_bench.faces.loading import Faces
from fer_bench.faces.samples import Samples
from fer_bench.faces.variants import ORIGINAL
from fer_bench.faces.view import ResolvedView
from fer_bench.features.extraction import extract
from fer_bench.features.extractor import Extractor
from fer_bench.features.tables import TableKey, TableRequest, Tables
from fer_bench.jobs import Feature, PipelineSpec
from fer_bench.learners.feature_input import feature_key

# By `feature_key`.
Extractors: TypeAlias = Mapping[str, Extractor]


def extractors_of(features: Iterable[Feature]) -> dict[str, Extractor]:
    return {
        feature_key(feature, options): catalog.extractor(feature.name, options)
        for feature in features
        for options in feature.settings()
    }


def features_by_key(pipeline: PipelineSpec) -> dict[str, Feature]:
    """A feature with tuned options has a `feature_key` for each of its settings."""
    return {feature_key(each, options): each for each in pipeline.features.values() for options in each.settings()}


def view_of(feature: Feature, extractor: Extractor, framing: Framing) -> ResolvedView:
    return framing.resolve(extractor.view.but(feature.view))


def source_of(version: str, extractors: Iterable[Extractor]) -> str:
    """A feature's `source`, from that of its code and the extractors of all its settings."""
    digests = [each.digest for each in extractors]
    return fingerprint(version, digests) if any(digests) else version


def detectors_of(pipeline: PipelineSpec, extractors: Extractors, framing: Framing) -> dict[str, str]:
    """What `PipelineSpec.detectors` holds."""
    names = {view_of(each, extractors[key], framing).detector for key, each in features_by_key(pipeline).items()}
    return {name: digest for name in sorted(filter(None, names)) if (digest := detector_named(name).digest)}


def table_requests(
    pipeline: PipelineSpec, extractors: Extractors, framing: Framing, samples: Samples
) -> list[TableRequest]:
    """What the pipeline reads to train or test on these samples, whichever of its settings are chosen."""
    faces = {variant: samples.faces[places] for variant, places in samples.by_variant()}
    views = {key: view_of(feature, extractors[key], framing) for key, feature in features_by_key(pipeline).items()}
    return [
        TableRequest(TableKey(key, variant), extractors[key], view, faces[variant])
        for key, view in views.items()
        for variant in faces
    ]


def requested_tables(
    requests: Iterable[TableRequest], found: Mapping[TableKey, Rows | Failure]
) -> dict[TableKey, Rows] | Failure:
    tables = {}
    for request in requests:
        if isinstance(rows := found[request.key], Failure):
            return Failure(f"its features failed. {rows.reason}")
        tables[request.key] = rows
    return tables


def whole_tables(pipeline: PipelineSpec, extractors: Extractors, faces: Faces) -> dict[TableKey, Rows]:
    """The tables for training on any of the faces, computed in this process."""
    requests = table_requests(pipeline, extractors, faces.framing, pipeline.training_samples(np.arange(len(faces))))
    if isinstance(tables := requested_tables(requests, extract(faces, requests)), Failure):
        raise InputError(tables.reason)
    return tables


def widths_of(pipeline: PipelineSpec, tables: Tables) -> list[int]:
    """The most columns that each feature can have."""
    return [
        max(tables[TableKey(feature_key(feature, options), ORIGINAL)].shape[1] for options in feature.settings())
        for feature in pipeline.features.values()
    ]
