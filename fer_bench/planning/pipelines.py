"""Checking a pipeline, and tying it to a data set."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, located
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.traits import FeatureTraits
from fer_bench.datasets.face_set import FaceSet
from fer_bench.faces.batch import FaceBatch
from fer_bench.faces.framing import Framing
from fer_bench.features.extractor import BatchFunction, Extractor
from fer_bench.features.own import OwnFeature
from fer_bench.jobs import Feature, PipelineSpec
from fer_bench.learners.feature_input import feature_key
from fer_bench.learners.inputs import detectors_of, source_of
from fer_bench.learners.kinds import learner_of
from fer_bench.protocols import Protocol


class BoundPipeline(NamedTuple):
    """A pipeline whose features are known by all that they depend on, with the extractors that compute them."""

    spec: PipelineSpec
    # By `feature_key`.
    extractors: dict[str, Extractor]

    @property
    def notes(self) -> list[str]:
        of_features = (each.note for each in self.extractors.values() if each.note)
        return list(dict.fromkeys([*of_features, *learner_of(self.spec).notes]))

    @property
    def exports(self) -> list[Path]:
        """The exported networks that it builds on."""
        return [*(path for each in self.extractors.values() for path in each.exports), *learner_of(self.spec).exports]


def check_pipeline(pipeline: PipelineSpec) -> None:
    for feature in pipeline.features.values():
        traits = catalog.traits(FeatureTraits, feature.name)
        if not traits.is_computed and (pipeline.variant_names or feature.ranges or feature.view):
            raise InputError(f"{feature.name} features cannot be mirrored or tuned, and take no view.")
        with located(feature.name):
            _try_options(feature)
    learner_of(pipeline).check()


def bound(
    pipeline: PipelineSpec, names: Mapping[str, Array], framing: Framing, folder: Path, code: Mapping[str, UserCode]
) -> BoundPipeline:
    """`names` are the images' names, by the data set that they come from. `code` is by import path."""
    features, extractors = dict[str, Feature](), dict[str, Extractor]()
    for label, feature in pipeline.features.items():
        with located(feature.name):
            made = [catalog.extractor(feature.name, options).for_set(names, folder) for options in feature.settings()]
            features[label] = feature = _known_by(feature, made)
        for options, each in zip(feature.settings(), made, strict=True):
            extractors[feature_key(feature, options)] = _within_reach(each, code)
    spec = pipeline.model_copy(update={"features": features})
    return BoundPipeline(spec.model_copy(update={"detectors": detectors_of(spec, extractors, framing)}), extractors)


def class_sizes(faces: FaceSet, protocol: Protocol) -> list[Array]:
    """For each inner training set, the distinct images of each class. An exact copy adds nothing to the rank."""
    codes, originals = faces.class_numbers, faces.exact_groups
    return [
        np.bincount(codes[train][np.unique(originals[train], return_index=True)[1]])
        for fold in protocol.folds
        for train, _ in fold.inner
    ]


def _within_reach(extractor: Extractor, code: Mapping[str, UserCode]) -> Extractor:
    """What the user's feature reads cannot be known, unless it can read nothing or its digest tells."""
    if isinstance(extractor, OwnFeature) and not (extractor.vouches_for_reads or code[extractor.import_path].is_sealed):
        extractor.only_run = code[extractor.import_path].run
    return extractor


def _known_by(feature: Feature, extractors: list[Extractor]) -> Feature:
    """Files count by their content, and not by their place."""
    places = catalog.traits(FeatureTraits, feature.name).file_options
    options = {name: value for name, value in feature.options.items() if name not in places}
    return feature.model_copy(update={"options": options, "source": source_of(feature.source, extractors)})


def _try_options(feature: Feature) -> None:
    """Options that are valid one by one can still clash, such as a grid finer than the image."""
    for options in feature.settings():
        if isinstance(extractor := catalog.extractor(feature.name, options), BatchFunction):
            if feature.view.get("colour"):
                raise InputError("it works on grey faces, so its view cannot be in colour.")
            extractor(FaceBatch(np.zeros((1, 48, 48), np.uint8)))
