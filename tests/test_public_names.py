"""Every public class and function explains its parameters, has an example that runs, and is in the manual."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import optuna
import pytest

import fer_bench
from fer_bench import estimators, features, samplers

PUBLIC = {
    name: getattr(module, name) for module in (fer_bench, estimators, features, samplers) for name in module.__all__
}
# Samplers share these, and docs/api.md explains them once.
COMMON = {"seed", "budget"}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    text = inspect.getdoc(PUBLIC[name])
    parameters = set(inspect.signature(PUBLIC[name]).parameters) - COMMON
    assert [each for each in parameters if not re.search(rf"\b{each}\b", text)] == []
    assert f"`{name}`" in (Path(__file__).parents[1] / "docs" / "api.md").read_text()
    example = doctest.DocTestParser().get_doctest(text, {"np": np, "optuna": optuna, **PUBLIC}, name, None, None)
    assert example.examples
    assert doctest.DocTestRunner().run(example).failed == 0
