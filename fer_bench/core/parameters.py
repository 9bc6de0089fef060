"""A component's signature is its schema: the annotations say which values are allowed."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from fer_bench.core.errors import InputError, unknown

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(gt=0, lt=1)]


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
    try:
        return _validator(component, name).validate_python(value)
    except ValidationError as error:
        reasons = dict.fromkeys(problem["msg"].removeprefix("Input ") for problem in error.errors())
        raise InputError(f"{name} is {value!r}, but {' or '.join(reasons)}") from None


def checked(component: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: checked_value(component, name, value) for name, value in options.items()}


def check_attributes(instance: object) -> None:
    """Check an estimator's or a sampler's options, which it keeps under their own names."""
    component: Callable[..., Any] = type(instance)
    checked(component, {name: getattr(instance, name) for name in defaults(component)})
