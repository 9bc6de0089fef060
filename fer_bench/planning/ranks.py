"""Cutting the ranges that are marked `up_to_rank` to what a protocol's smallest training set allows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.traits import ReducerTraits
from fer_bench.datasets.face_set import FaceSet
from fer_bench.features.extractor import Extractor
from fer_bench.jobs import Component, Feature, PipelineSpec
from fer_bench.learners.feature_step import feature_key
from fer_bench.protocols import Protocol


@dataclass
class RankLimits:
    """All of a protocol's folds get one range, so that their jobs can be set side by side."""

    faces: FaceSet
    protocol: Protocol

    def applied(self, pipeline: PipelineSpec, extractors: Mapping[str, Extractor]) -> PipelineSpec:
        """`extractors` are by `feature_key`."""
        if not any(values.up_to_rank for part in pipeline.parts.values() for values in part.ranges.values()):
            return pipeline
        copies, features, joined_width = len(pipeline.training_variants), dict[str, Feature](), 0.0
        for label, feature in pipeline.features.items():
            width = min(extractors[feature_key(feature, each)].known_width() or math.inf for each in feature.settings())
            features[label] = feature.model_copy(update={"reducers": self._cut(feature.reducers, copies, width)})
            joined_width += width
        steps = {key: self._cut(getattr(pipeline, key), copies, joined_width) for key in ("reducers", "scale")}
        return pipeline.model_copy(update={"features": features, **steps})

    def _cut(self, steps: list[Component], copies: int, width: float) -> list[Component]:
        """No step raises its input's rank, so the width of the features bounds them all."""
        cut = []
        for step in steps:
            ranges = dict(step.ranges)
            for name, highest in catalog.traits(ReducerTraits, step.name).rank_limits.items():
                if name in ranges and ranges[name].up_to_rank:
                    rank = min(width, *(highest(copies * sizes) for sizes in self._class_sizes))
                    ranges[name] = ranges[name].cut_at(max(1, int(rank)))
            cut.append(step.model_copy(update={"ranges": ranges}))
        return cut

    @cached_property
    def _class_sizes(self) -> list[Array]:
        """For each inner training set, the distinct images of each class. An exact copy adds nothing to the rank."""
        codes, originals = self.faces.class_numbers, self.faces.exact_groups
        return [
            np.bincount(codes[train][np.unique(originals[train], return_index=True)[1]])
            for fold in self.protocol.folds
            for train, _ in fold.inner
        ]
