"""The launchers as files: written out by the command, and consistent with each other."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.commands import output, refusal
from support.hosts import DOCKER

LAUNCHERS = [path for path in DOCKER.iterdir() if not path.name.startswith(("_", "."))]


def test_the_command_writes_every_launcher_and_keeps_edits(tmp_path):
    output("launchers", tmp_path)
    folder = tmp_path / "docker"
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {
        path.name: path.read_bytes() for path in LAUNCHERS
    }
    assert os.access(folder / "start-ray.sh", os.X_OK)
    output("launchers", tmp_path)
    (folder / "sweep.sbatch").write_text("mine")
    assert "sweep.sbatch" in refusal("launchers", tmp_path)
    assert (folder / "sweep.sbatch").read_text() == "mine"


def test_the_wheel_takes_every_launcher():
    project = tomllib.loads((DOCKER.parent / "pyproject.toml").read_text())
    patterns = project["tool"]["setuptools"]["package-data"]["fer_bench.docker"]
    assert {path for pattern in patterns for path in DOCKER.glob(pattern)} == set(LAUNCHERS)


def test_the_ray_job_names_the_images_ray_and_lets_the_operator_in():
    cluster = YAML(typ="safe").load(DOCKER / "rayjob.yaml")["spec"]["rayClusterSpec"]
    assert f"ray=={cluster['rayVersion']}" in (DOCKER.parent / "constraints.txt").read_text().splitlines()
    assert cluster["authOptions"] == {"mode": "token"}


def test_the_image_is_as_quiet_as_the_start_script():
    """Under KubeRay the script is not used."""
    settings = r"(?:RAY_USAGE_STATS|GRPC)\w+=\S+|printf 'provider[^']+'"
    script, image = (set(re.findall(settings, (DOCKER / name).read_text())) for name in ("start-ray.sh", "Dockerfile"))
    assert len(script) == 4
    assert image == script


def test_the_compose_file_needs_its_secrets_and_publishes_on_loopback_only():
    compose = next(
        (
            [*each]
            for each in (["docker", "compose"], ["docker-compose"])
            if shutil.which(each[0]) and not subprocess.run([*each, "version"], capture_output=True).returncode
        ),
        None,
    )
    if compose is None:
        pytest.skip("needs Docker Compose")
    settings = {"RAY_AUTH_TOKEN": "a", "POSTGRES_PASSWORD": "b", "FER_BENCH_DATA": str(Path.cwd())}

    def config(without):
        environment = {name: value for name, value in (os.environ | settings).items() if name != without}
        return subprocess.run(
            [*compose, "-f", DOCKER / "compose.yaml", "config"], env=environment, capture_output=True, text=True
        )

    assert all(name in config(name).stderr for name in settings)
    services = YAML(typ="safe").load(config(None).stdout)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all("healthcheck" in service for service in services)
