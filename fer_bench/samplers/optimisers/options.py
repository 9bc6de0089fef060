"""Which options a class really takes. NiaPy's and mealpy's constructors accept any, and drop those they do not know."""

import inspect
import weakref
from collections.abc import Mapping
from typing import Any, NoReturn

from fer_bench.core.errors import USER_CODE_ERRORS


class _Probe:
    """Stands in for an option's value, and raises at any use."""

    def _used(self, *arguments: Any) -> NoReturn:
        raise ValueError("the option was used")

    __bool__ = __eq__ = __hash__ = __str__ = _used


def takes(algorithm: type, name: str, options: Mapping[str, Any]) -> bool:
    """Whether the constructor uses or keeps option `name`. Of `options`, it gets those that it requires."""
    own = _parameters(algorithm)
    if name in own:
        return True
    needed = {key: options[key] for key, each in own.items() if each.default is each.empty and key in options}
    probe = _Probe()
    kept = weakref.ref(probe)
    try:
        _instance = algorithm(**needed, **{name: probe})
    except USER_CODE_ERRORS as error:
        # Python's own complaints: the option is unexpected, or a subclass has set it already.
        return f"argument '{name}'" not in str(error)
    del probe
    return kept() is not None


def named_options(algorithm: type) -> list[str]:
    """The parameters of its constructor and of its bases'."""
    return list(dict.fromkeys(name for base in algorithm.__mro__ for name in _parameters(base)))


def words_in_code(algorithm: type, library: str) -> set[str]:
    """What else may be an option: the texts in its constructors, and the attributes that a user's methods read."""
    words: set[str] = set()
    for base in algorithm.__mro__:
        for name, method in vars(base).items():
            if inspect.isfunction(method):
                if name == "__init__":
                    words |= {each for each in method.__code__.co_consts if isinstance(each, str)}
                if base.__module__.partition(".")[0] != library:
                    words |= {*method.__code__.co_names}
    return words


def _parameters(algorithm: Any) -> dict[str, inspect.Parameter]:
    _, *found = inspect.signature(algorithm.__init__).parameters.values()
    return {each.name: each for each in found if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
