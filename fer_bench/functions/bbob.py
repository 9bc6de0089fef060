"""The 24 noiseless functions of the BBOB suite, from the ioh library, each in its first instance."""

from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from fer_bench.core.arrays import Array
from fer_bench.core.errors import InputError
from fer_bench.functions.problem import Problem

_COUNT = 24
# Each holds square rotations, and takes a time that grows with the cube of this to make.
_MOST_DIMENSIONS = 100


def bbob(dimensions: int) -> list[Problem]:
    if dimensions > _MOST_DIMENSIONS:
        raise InputError(f"the BBOB suite takes up to {_MOST_DIMENSIONS} dimensions. Lower --dim.")
    return [_problem(number, dimensions) for number in range(1, _COUNT + 1)]


def _problem(number: int, dimensions: int) -> Problem:
    made = _made(number, dimensions)
    lower, upper, place = (np.array(each) for each in (made.bounds.lb, made.bounds.ub, made.optimum.x))
    formula, name = partial(_values, number), made.meta_data.name
    return Problem(f"f{number}", name, formula, lower, upper, place, made.optimum.y, can_shift=False, shifted_to=place)


def _values(number: int, points: Array) -> Array:
    """The library's own objects do not pickle, so each process makes its own."""
    return np.array(_made(number, points.shape[1])(points))


@cache
def _made(number: int, dimensions: int) -> Any:
    try:
        ioh = import_module("ioh")
    except ImportError:
        raise InputError("the BBOB suite needs the ioh library, on every worker: pip install ioh") from None
    return ioh.get_problem(number, instance=1, dimension=dimensions, problem_class=ioh.ProblemClass.BBOB)
