"""What execution/on_ray/private.py takes from Ray is still there, and no other file takes any."""

import ast
import inspect
import re
from pathlib import Path

import pytest
import ray
from ray._private import node, ray_constants, services
from ray.train._internal.storage import StorageContext
from ray.tune.execution.tune_controller import TuneController

from fer_bench.execution.on_ray import private


@pytest.mark.parametrize(
    ("user", "use"),
    [
        *((node.Node, f"self.{starter}(") for starter in private.UNUSED_PROCESSES),
        (services.start_ray_process, "ConsolePopen("),
        (ray_constants, "ENABLE_RAY_CLUSTER ="),
        (services, "ray_constants.ENABLE_RAY_CLUSTER"),
        (ray.init, '"_temp_dir"'),
        (StorageContext, "self.experiment_driver_staging_path"),
        (TuneController.step, "self.checkpoint()"),
    ],
)
def test_ray_still_uses_what_we_replace(user, use):
    assert use in inspect.getsource(user)


def test_tunes_controller_has_the_members_that_we_use():
    used = set(re.findall(r"self\.(_\w+)", inspect.getsource(private.Controller)))
    assert len(used) > 5
    assert used <= set(re.findall(r"self\.(_\w+)", inspect.getsource(TuneController)))


def test_no_other_file_names_a_private_part_of_ray():
    fence = Path(private.__file__)
    for path in set(fence.parents[1].rglob("*.py")) - {fence}:
        text = path.read_text(encoding="utf-8")
        keywords = [each.arg or "" for each in ast.walk(ast.parse(text)) if isinstance(each, ast.keyword)]
        assert not re.search(r"\bray[\w.]*\._|tune_controller import", text), path
        assert not [name for name in keywords if name.startswith("_")], path
