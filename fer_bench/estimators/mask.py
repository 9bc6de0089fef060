"""The step that keeps some of its input's columns."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, TransformerMixin

from fer_bench.core.arrays import Array
from fer_bench.core.masks import Part, Transfer, mask_bits
from fer_bench.core.parameters import Count, check_attributes
from fer_bench.core.traits import ReducerTraits
from fer_bench.estimators import _base


@ReducerTraits(writes_to_input=False, gives="vector")
@dataclass(eq=False, repr=False)
class Mask(TransformerMixin, BaseEstimator):
    """Keep the columns of some units. A unit is a column, or a group of them.

    Parameters
    ----------
    keep : a mask as results write it; or a count, for the units whose columns have the highest mean F in an analysis of
        variance between the classes; or None for all.
    units : how many there are. By default each column is one.
    run : if the units take turns along the row, the columns that each has at a time. By default they are equal groups
        of neighbouring columns.

    Examples
    --------
    >>> Mask("2 of 3: a0").fit_transform([[1.0, 2.0, 3.0]]).tolist()
    [[1.0, 3.0]]
    """

    keep: Count | str | None = None
    units: Count | None = None
    run: Count | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        check_attributes(self)
        X = _base.training_input(self, X)
        width, units = X.shape[1], self.units or X.shape[1]
        if width < units:
            raise ValueError(f"the mask has {units:,} units, but gets only {width:,} columns")
        unit_of = Part(units, self.run).of(width) if self.run else np.arange(width) * units // width
        if isinstance(self.keep, str):
            kept = mask_bits(self.keep)
        elif self.keep is None:
            kept = np.ones(units, bool)
        else:
            merits = np.bincount(unit_of, _f_values(X, np.asarray(y))) / np.bincount(unit_of)
            kept = np.isin(np.arange(units), np.argsort(-merits, kind="stable")[: self.keep])
        if len(kept) != units:
            raise ValueError(f"the mask is for {len(kept):,} units, not {units:,}")
        if not kept.any():
            raise ValueError("the mask keeps nothing")
        self.columns_ = np.flatnonzero(kept[unit_of])
        return self

    def transform(self, X: Any) -> Array:
        return _base.fitted_input(self, X).take(self.columns_, axis=1)


@ReducerTraits(gives="vector", is_mask=True)
def mask(
    units: Count | str = "columns",
    penalty: Annotated[float, Field(ge=0, lt=1)] = 0.0,
    transfer: Transfer = "threshold",
    baselines: bool = True,
) -> Mask:
    """Feature selection: the sampler chooses which columns, groups or parts to keep.

    Planning makes a `MaskSpace` of these options, once it knows the columns.
    """
    return Mask()


def _f_values(X: Array, y: Array) -> Array:
    """0 for a constant column, of which scikit-learn would warn."""
    from sklearn.feature_selection import f_classif

    values, varies = np.zeros(X.shape[1]), np.ptp(X, axis=0) > 0
    if varies.any():
        with np.errstate(divide="ignore"):
            values[varies] = f_classif(X[:, varies].astype(np.float64), y)[0]
    return values
