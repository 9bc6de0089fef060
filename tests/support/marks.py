"""Telling slow tests by what they use, so that few need a mark of their own."""

import inspect
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType

TESTS = Path(__file__).parents[1]

SLOW_NAMES = {
    # Other programs: Ray, a browser, LaTeX, or fer-bench in a new process.
    *("subprocess", "sync_playwright", "local_ray"),
    # A whole sweep, its report or its MLflow store.
    *("run_jobs", "run_sweep", "write_report", "empty_store"),
    # Real faces and networks.
    *("real_data", "mesh", "torch", "transformers"),
}
# As the test writes them: the commands that do the same, and an optional import.
SLOW_TEXTS = {"run", "report", "export", "sync", "torch"}


def uses_something_slow(item):
    """Whether the test, its fixtures or any helper that they name does."""
    fixtures = [definitions[-1].func for definitions in item._fixtureinfo.name2fixturedefs.values()]
    test = getattr(getattr(item.function, "hypothesis", None), "inner_test", item.function)
    return not SLOW_NAMES.isdisjoint(item.fixturenames) or any(map(_leads_to_something_slow, [test, *fixtures]))


@cache
def _leads_to_something_slow(start):
    waiting, seen = list(_our_functions(start)), set()
    while waiting:
        if (function := waiting.pop()) in seen:
            continue
        seen.add(function)
        for code in _with_nested(function.__code__):
            if SLOW_NAMES.intersection(code.co_names) or SLOW_TEXTS.intersection(_texts(code)):
                return True
            waiting += [each for name in code.co_names for each in _our_functions(function.__globals__.get(name))]
    return False


def _our_functions(value):
    """The function, or the class's methods, if they are written in the tests."""
    for each in vars(value).values() if isinstance(value, type) else [value]:
        function = inspect.unwrap(each) if callable(each) else None
        if isinstance(function, FunctionType) and function.__code__.co_filename.startswith(str(TESTS)):
            yield function


def _with_nested(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _texts(code):
    return (constant for constant in code.co_consts if isinstance(constant, str))
