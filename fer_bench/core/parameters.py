"""A component's signature is its schema: the annotations say which values are allowed."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from fer_bench.core.errors import InputError, unknown
from fer_bench.core.sklearn_private import needs_null

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(gt=0, lt=1)]

# YAML reads `(100, 50)` as text, and in a list as the two texts `(100` and `50)`.
_PYTHON_TUPLE = re.compile(r"\( *-?[\d.]+ *(,[-\d., ]*\))?")


class BareNone(str):
    """`None` without quotes in a sweep file. It is text as a name, such as a class's, and null as a parameter."""

    __slots__ = ()


@cache
def defaults(component: Callable[..., Any]) -> Mapping[str, Any]:
    """The component's options: every parameter that has a default."""
    parameters = inspect.signature(component).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


@cache
def _validator(component: Callable[..., Any], name: str) -> TypeAdapter[Any]:
    function = inspect.getattr_static(component, "__init__") if inspect.isclass(component) else component
    annotation = get_type_hints(function, include_extras=True).get(name, Any)
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def checked_value(component: Callable[..., Any], name: str, value: Any) -> Any:
    """`value` in the type that the component declares for option `name`."""
    if name not in defaults(component):
        raise unknown("parameter", name, defaults(component))
    # The text stays where it is one of the option's values, unless it is spelled as in Python.
    if (
        _says_none(value)
        and _allows(component, name, None)
        and (value == "None" or not _allows(component, name, value))
    ):
        return None
    try:
        return _validator(component, name).validate_python(value)
    except ValidationError as error:
        reasons = dict.fromkeys(problem["msg"].removeprefix("Input ") for problem in error.errors())
        raise InputError(f"{name} is {value!r}, but {' or '.join(reasons)}") from None


def meant_value(component: Callable[..., Any], name: str, value: Any) -> Any:
    """`value` for a component of the user's, whose annotations may be anything, with null where they wrote None."""
    if isinstance(value, list):
        return [meant_value(component, name, each) for each in value]
    if isinstance(value, dict):
        return {key: meant_value(component, name, each) for key, each in value.items()}
    if isinstance(value, str) and _PYTHON_TUPLE.fullmatch(value):
        raise InputError(f"{name}: YAML has no tuples. Write each in square brackets, as in [[100], [100, 50]].")
    return None if isinstance(value, BareNone) or (_says_none(value) and needs_null(component, name, value)) else value


def _says_none(value: Any) -> bool:
    return isinstance(value, str) and value.lower() == "none"


def _allows(component: Callable[..., Any], name: str, value: Any) -> bool:
    try:
        _validator(component, name).validate_python(value)
    except ValidationError:
        return False
    return True


def checked(component: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: checked_value(component, name, value) for name, value in options.items()}


def check_attributes(instance: object) -> None:
    """Check an estimator's or a sampler's options, which it keeps under their own names."""
    component: Callable[..., Any] = type(instance)
    checked(component, {name: getattr(instance, name) for name in defaults(component)})
