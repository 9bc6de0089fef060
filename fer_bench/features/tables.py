"""A table holds one feature's rows for one variant of a set's faces."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from fer_bench.core.arrays import Array
from fer_bench.core.row_cache import Rows
from fer_bench.faces.variants import Variant
from fer_bench.faces.view import ResolvedView
from fer_bench.features.extractor import Extractor


class TableKey(NamedTuple):
    # The same for requests with the same extractor and view, and for no others.
    feature: str
    variant: Variant


class TableRequest(NamedTuple):
    key: TableKey
    extractor: Extractor
    view: ResolvedView
    # The faces whose rows are needed, by their places in the set.
    faces: Array


# Each is indexed by the faces' places in the set, and may hold only the rows that were asked for.
Tables: TypeAlias = Mapping[TableKey, Rows | Array]
