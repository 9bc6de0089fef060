"""A real MLflow server on PostgreSQL, started by the command in docker/compose.yaml."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import pytest
from ruamel.yaml import YAML
from support.commands import finish, output, refusal, start, wait_for
from support.hosts import DOCKER, kill_tree
from support.slow import slow_sweep
from support.sweeps import answers, assert_one_run_a_job, mlflow_runs

from fer_bench.results.store import Store
from fer_bench.tracking import tags
from fer_bench.tracking.destination import Destination

INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def database():
    if INITDB is None:
        pytest.skip("needs PostgreSQL")
    port, user = free_port(), "postgres" if os.geteuid() == 0 else None
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            subprocess.run(
                [Path(INITDB).resolve().with_name(program), *arguments],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        call("initdb", "-D", "data", "-U", "mlflow", "-A", "trust", "--no-sync")
        call("pg_ctl", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        try:
            call("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "mlflow", "mlflow")
            yield f"127.0.0.1:{port}"
        finally:
            call("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@contextmanager
def mlflow_server(database, port, folder):
    service = YAML(typ="safe").load(DOCKER / "compose.yaml")["services"]["mlflow"]
    places = {"0.0.0.0": "127.0.0.1", "5000": str(port), "@postgres": f"@{database}", "=/artifacts": f"={folder}"}
    command = service["command"]
    for theirs, ours in places.items():
        command = [each.replace(theirs, ours) for each in command]
    environment = os.environ | service["environment"] | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    server = subprocess.Popen(
        [sys.executable, "-m", *command], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )

    def answers_health():
        assert server.poll() is None
        with suppress(OSError):
            return urlopen(f"http://127.0.0.1:{port}/health").status == 200

    try:
        wait_for(answers_health)
        yield
    finally:
        kill_tree(server.pid)
        server.wait()


def test_a_sweep_outlives_its_server_and_sync_catches_up(tmp_path, database, monkeypatch):
    (sweep, expected), port, out = slow_sweep(tmp_path, seeds=[0, 1, 2]), free_port(), tmp_path / "out"
    address = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    with mlflow_server(database, port, tmp_path / "artifacts"):
        run = start("run", sweep, "--workers", 0, "--out", out)
        wait_for(Store(out).finished_ids)
        output("sync", out)
        assert 1 < len(mlflow_runs(out, address)) <= len(expected)
    ended = finish(run)
    assert (ended.status, answers(out)) == (0, expected)
    assert "The results are safe" in ended.err
    assert "could not be updated" in refusal("sync", out)
    with mlflow_server(database, port, tmp_path / "artifacts"):
        output("sync", out)
        # A run that shows other results is made again, and keeps its user's file.
        client = Destination.of(out).client()
        (row,) = (run.info.run_id for run in mlflow_runs(out, address) if tags.BOARD in run.data.tags)
        client.log_text(row, "Seen.", "remark.txt")
        client.set_tag(row, tags.STAMP, "of other results")
        output("sync", out)
        assert_one_run_a_job(out, runs := mlflow_runs(out, address))
        files = [each.path for run in runs for each in client.list_artifacts(run.info.run_id)]
        assert files == ["confusion.png", "remark.txt"] and row not in [run.info.run_id for run in runs]
    assert not (out / "mlflow.db").exists()
