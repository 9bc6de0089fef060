"""Tying a pipeline's mask to a data set: which units it is offered, and where they lie on the face."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError, located, some
from fer_bench.core.masks import MAX_UNITS, Layout, MaskSpace
from fer_bench.core.plugins.user_code import UserCode
from fer_bench.core.ranges import Range
from fer_bench.core.scores import Failure
from fer_bench.core.traits import FeatureTraits, Kind, ReducerTraits
from fer_bench.faces.loading import Faces
from fer_bench.faces.variants import ORIGINAL
from fer_bench.features.extraction import extract
from fer_bench.features.tables import TableKey, TableRequest
from fer_bench.jobs import ChainSpec, Component, Feature
from fer_bench.learners.feature_input import feature_key
from fer_bench.learners.inputs import view_of
from fer_bench.planning.pipelines import BoundPipeline
from fer_bench.results.predictions import PackedArray

_USE_GROUPS = "Give a number of equal groups, such as {mask: {units: 100}}."

# The mean face is of so many images, at this size. That of fewer people would be somebody's portrait.
_AVERAGED_IMAGES, _FACE_SIDE, _LEAST_PEOPLE = 100, 48, 10


class _Columns(NamedTuple):
    """What is known of the rows at some point of a chain."""

    # None if it depends on the fold or on the candidate.
    width: int | None
    # While they are still those of one feature, in their order.
    layout: Layout | None = None


def with_mask_units(pipeline: BoundPipeline, faces: Faces, code: Sequence[UserCode]) -> BoundPipeline:
    """With a range of masks for its mask step, if it has one."""
    spec = pipeline.spec
    masks = [part for kind, part in spec.named_parts if _is_mask(kind, part)]
    if not masks or not isinstance(spec, ChainSpec):
        return pipeline
    if len(masks) > 1:
        raise InputError("it has several masks. Put one after the features are joined, in the pipeline's reduce.")
    with located("mask"):
        if masks[0].ranges:
            raise InputError(f"{min(masks[0].ranges)} is not tuned. Write a pipeline for each value.")
        space = _space(masks[0], _input_of(masks[0], spec, _FeatureColumns(pipeline, faces, code)))
    sized = masks[0].model_copy(update={"ranges": {"keep": Range(kind="mask", mask=space)}})
    return pipeline._replace(spec=spec.with_parts(lambda kind, part: sized if part is masks[0] else part))


def mean_face(pipeline: BoundPipeline, faces: Faces) -> PackedArray | None:
    """In the view of the feature whose cells its mask chooses among. None if there is no such mask."""
    spec, chosen = pipeline.spec, np.unique(np.linspace(0, len(faces) - 1, _AVERAGED_IMAGES).astype(int))
    people = chosen if faces.subjects is None else np.unique(faces.subjects[chosen])
    if not (spec.mask and spec.mask.grid) or len(people) < _LEAST_PEOPLE:
        return None
    features = list(spec.features.values())
    feature = next((each for each in features if any(_is_mask("reducer", step) for step in each.reducers)), features[0])
    view = view_of(feature, pipeline.extractors[feature_key(feature, feature.options)], faces.framing)
    pixels = Feature(name="pixels", options={"size": _FACE_SIDE}, view=feature.view)
    key, extractor = feature_key(pixels, pixels.options), catalog.extractor(pixels.name, pixels.options)
    mean = _rows(faces, TableRequest(TableKey(key, ORIGINAL), extractor, view, chosen), ()).mean(axis=0)
    levels = 255 * (mean - mean.min()) / (np.ptp(mean) or 1)
    return PackedArray.of(levels.round().astype(int).reshape(_FACE_SIDE, _FACE_SIDE))


def _rows(faces: Faces, request: TableRequest, code: Sequence[UserCode]) -> Array:
    if isinstance(rows := extract(faces, [request], code)[request.key], Failure):
        raise InputError(f"its features failed. {rows.reason}")
    return rows[request.faces]


def _is_mask(kind: Kind, part: Component) -> bool:
    return kind == "reducer" and catalog.traits(ReducerTraits, part.name).is_mask


def _space(mask: Component, columns: _Columns) -> MaskSpace:
    options, layout = dict(mask.options), columns.layout
    wanted, parts = options.pop("units"), layout.parts if layout else {}
    if isinstance(wanted, int):
        if columns.width is not None and wanted > columns.width:
            raise InputError(f"units is {wanted:,}, but it gets only {columns.width:,} columns.")
        space = MaskSpace(unit="groups", offered=wanted, **options)
    elif (wanted := wanted.strip().lower()) == "columns":
        if columns.width is None:
            raise InputError(
                "the number of columns before it depends on the fold or on a tuned parameter. Fix it, as in "
                f"{{pca: {{n_components: 100}}}}. Or {_USE_GROUPS[0].lower()}{_USE_GROUPS[1:]}"
            )
        space = MaskSpace(unit="columns", offered=columns.width, **options)
        if layout:
            space = space.model_copy(update={"grid": layout.grid, "units_a_cell": parts["cells"].run})
    elif layout and wanted in parts:
        grid = layout.grid if wanted == "cells" else None
        space = MaskSpace(unit=wanted, offered=parts[wanted].units, run=parts[wanted].run, grid=grid, **options)
    else:
        why = "" if layout else " Parts, such as cells, need one feature that has them, untuned and not yet reduced."
        raise InputError(
            f"units is {wanted!r}. Here it can be a number of groups, or {', '.join(['columns', *parts])}.{why}"
        )
    if space.offered > MAX_UNITS:
        others = f" Or choose among its {some(list(parts))}." if parts else ""
        raise InputError(
            f"{space.offered:,} {space.unit} are above the limit of {MAX_UNITS:,} units. {_USE_GROUPS}{others}"
        )
    if space.offered < 2:
        raise InputError("it has one unit, and so nothing to choose.")
    return space


class _FeatureColumns(NamedTuple):
    pipeline: BoundPipeline
    faces: Faces
    code: Sequence[UserCode]

    def of(self, feature: Feature) -> _Columns:
        """What all its settings have in common."""
        first, *others = self._by_setting(feature)
        if all(each == first for each in others):
            return first
        return _Columns(first.width if all(each.width == first.width for each in others) else None)

    def _by_setting(self, feature: Feature) -> Iterator[_Columns]:
        layout_of = catalog.traits(FeatureTraits, feature.name).layout
        for options in feature.settings():
            extractor = self.pipeline.extractors[key := feature_key(feature, options)]
            view = view_of(feature, extractor, self.faces.framing)
            first_face = TableRequest(TableKey(key, ORIGINAL), extractor, view, np.zeros(1, int))
            width = extractor.known_width() or _rows(self.faces, first_face, self.code).shape[1]
            yield _Columns(width, layout_of(options) if layout_of else None)


def _input_of(mask: Component, spec: ChainSpec, features: _FeatureColumns) -> _Columns:
    for feature in spec.features.values():
        if any(step is mask for step in feature.reducers):
            return _through(feature.reducers, features.of(feature), mask)
    branches = [_through(feature.reducers, features.of(feature), mask) for feature in spec.features.values()]
    return _through([*spec.reducers, *spec.scale], _joined(branches, spec.fusion), mask)


def _through(steps: list[Component], columns: _Columns, mask: Component) -> _Columns:
    """After the steps that come before the mask."""
    for step in steps:
        if step is mask:
            break
        traits = catalog.traits(ReducerTraits, step.name)
        if traits.gives is not None:
            columns = _Columns(_fixed_count(step, traits.width_option))
    return columns


def _joined(branches: list[_Columns], fusion: Component | None) -> _Columns:
    if fusion is None:
        return branches[0]
    if "n_components" in fusion.ranges or None in (counts := [each.width for each in branches]):
        return _Columns(None)
    most = _fixed_count(fusion, "n_components")
    return _Columns(sum(min(count, most or count) for count in counts if count))


def _fixed_count(step: Component, option: str) -> int | None:
    value = None if option in step.ranges else step.options.get(option)
    return value if isinstance(value, int) else None
