"""The package installs whole, and importing it leaves the user's process as it was."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
IMPORT_ALL = """
import importlib, json, os, sys
# These set variables of their own, whoever imports them.
import cv2, ray, sklearn

before = dict(os.environ)
for name in sys.argv[1:]:
    importlib.import_module(name)
changed = sorted(name for name, _ in before.items() ^ os.environ.items())
print(json.dumps([changed, sys.modules["mlflow"].telemetry.get_telemetry_client() is None]))
"""


def dotted(path):
    return ".".join(path.relative_to(ROOT).parts)


def test_importing_every_module_changes_no_variable_and_starts_no_telemetry():
    paths = (path.with_suffix("") for path in (ROOT / "fer_bench").rglob("*.py"))
    modules = sorted(dotted(path).removesuffix(".__init__") for path in paths)
    modules.remove("fer_bench.__main__")
    # Without pytest's and CI's variables, which would turn MLflow's telemetry off by themselves.
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "FER_BENCH_CACHE") if name in os.environ}
    printed = subprocess.check_output([sys.executable, "-c", IMPORT_ALL, *modules], env=environment, text=True)
    assert json.loads(printed) == [[], True]


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {dotted(path.parent) for path in (ROOT / "fer_bench").rglob("__init__.py")}
    assert set(listed["packages"]) == found | set(listed["package-dir"])
