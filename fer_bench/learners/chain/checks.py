"""Whether a chain's steps fit each other, and how many columns its training sets leave them."""

import math
from collections.abc import Callable, Mapping

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.core.traits import FeatureTraits, ReducerTraits, Structure
from fer_bench.features.extractor import Extractor
from fer_bench.jobs import ChainSpec, Component, Feature
from fer_bench.learners.feature_input import feature_key

_NEEDS: dict[Structure, str] = {
    "face image": "the pixels of a whole 48 x 48 face, as `pixels` gives them",
    "windows": "values for each window, as `adaptive_gabor`, `window_lbp` and `window_kernels` give them",
}


def check_structures(spec: ChainSpec) -> None:
    structures: set[Structure] = set()
    for feature in spec.features.values():
        gives = catalog.traits(FeatureTraits, feature.name).gives
        defaults = catalog.lookup("feature", feature.name).defaults
        given = {gives(defaults | options) if callable(gives) else gives for options in feature.settings()}
        structures |= _after(feature.reducers, given, feature.name)
    _after([*spec.reducers, *spec.scale], {"vector"} if spec.fusion else structures, " and ".join(spec.features))


def _after(steps: list[Component], structures: set[Structure], source: str) -> set[Structure]:
    """What the steps make of rows with any of those structures. A step that cannot take one is refused."""
    for step in steps:
        traits = catalog.traits(ReducerTraits, step.name)
        if traits.takes and structures - {traits.takes, "unknown"}:
            raise InputError(f"{step.name} needs {_NEEDS[traits.takes]}, and cannot follow {source}.")
        if traits.gives:
            structures, source = {traits.gives}, step.name
    return structures


def cut_to_rank(
    spec: ChainSpec, class_sizes: Callable[[], list[Array]], extractors: Mapping[str, Extractor]
) -> ChainSpec:
    """Cut the ranges marked `up_to_rank`. All folds get one range, so that their jobs can be set side by side."""
    if not any(values.up_to_rank for part in spec.parts.values() for values in part.ranges.values()):
        return spec
    sizes = [len(spec.training_variants) * each for each in class_sizes()]
    features, joined_width = dict[str, Feature](), 0.0
    for label, feature in spec.features.items():
        width = min(extractors[feature_key(feature, each)].known_width() or math.inf for each in feature.settings())
        features[label] = feature.model_copy(update={"reducers": _cut(feature.reducers, sizes, width)})
        joined_width += width
    steps = {key: _cut(getattr(spec, key), sizes, joined_width) for key in ("reducers", "scale")}
    return spec.model_copy(update={"features": features, **steps})


def _cut(steps: list[Component], class_sizes: list[Array], width: float) -> list[Component]:
    """No step raises its input's rank, so the width of the features bounds them all."""
    cut = []
    for step in steps:
        ranges = dict(step.ranges)
        for name, highest in catalog.traits(ReducerTraits, step.name).rank_limits.items():
            if name in ranges and ranges[name].up_to_rank:
                ranges[name] = ranges[name].cut_at(max(1, int(min(width, *map(highest, class_sizes)))))
        cut.append(step.model_copy(update={"ranges": ranges}))
    return cut
