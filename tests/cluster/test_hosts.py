"""A head and two workers on hosts of their own, started by the commands in docker/."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.commands import finish, start, wait_for
from support.hosts import DOCKER, Hosts, can_make_hosts
from support.pictures import class_folders
from support.slow import slow_sweep
from support.sweeps import answers, assert_one_run_a_job, mlflow_runs, records, run_jobs
from support.training import FACES, ONE_SPLIT, network_sweep, saved_trainings, trained_answers

from fer_bench.results.store import Store

pytestmark = pytest.mark.skipif(not can_make_hosts(), reason="needs root and iproute2")

HEAD = f"{Hosts.address(0)}:6379"
SERVICES = YAML(typ="safe").load(DOCKER / "compose.yaml")["services"]
LISTENING = f"import socket; [socket.create_connection(({Hosts.address(0)!r}, port)) for port in (10001, 8265)]"
SMALL_STORE = "--object-store-memory 100000000"


def compose_command(service, host):
    """The service's own command, with this host's addresses in place of Docker's names."""
    script = SERVICES[service]["command"][-1].replace("$$(hostname -i)", Hosts.address(host)).replace("head:6379", HEAD)
    return "sh", "-c", f"{script.replace('$$', '$')} {SMALL_STORE}"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    class_folders(folder / "faces", 16)
    return folder, *slow_sweep(
        folder, datasets={"faces": {"path": "faces", "protocol": {"subject_kfold": {"folds": 2}}}}
    )


@pytest.fixture(scope="module")
def hosts(study, tmp_path_factory):
    hosts = Hosts(3, tmp_path_factory.mktemp("logs"), hidden=[study[0], os.environ["FER_BENCH_CACHE"]])
    try:
        hosts.environment["FER_BENCH_CACHE"] = str(study[0] / "cache")
        hosts.serve(0, *compose_command("head", 0))
        wait_for(lambda: hosts.succeeds(0, *SERVICES["head"]["healthcheck"]["test"][1:]))
        wait_for(lambda: hosts.succeeds(0, sys.executable, "-c", LISTENING))
        yield hosts
    finally:
        hosts.close()


@pytest.fixture(scope="module")
def worker(hosts):
    hosts.serve(1, *compose_command("worker", 1), WORKER_CPUS="1")


def run(hosts, sweep, out, address=HEAD, *options, **environment):
    arguments = ("run", sweep, "--address", address, "--out", out, *options)
    return start(*arguments, prefix=hosts.prefix(0), env=hosts.environment | environment)


def test_a_sweep_waits_for_workers_and_outlives_the_loss_of_one(hosts, study, request):
    folder, sweep, expected = study
    assert hosts.shell(1, f"ls {folder}; ip route show default") == ""
    driver, store = run(hosts, sweep, folder / "faults"), Store(folder / "faults")
    assert any(line.startswith("Waiting for workers") for line in driver.stderr)
    request.getfixturevalue("worker")
    node = hosts.serve(2, *compose_command("worker", 2), WORKER_CPUS="1")
    wait_for(lambda: len(store.running_since()) == 2 or driver.poll() is not None)
    hosts.stop(node)
    ended = finish(driver)
    assert (ended.status, answers(store.folder)) == (0, expected)
    assert re.search("runs again, because (its node left|contact with its worker was lost)", ended.err), ended.err
    assert "other jobs are using" not in ended.err
    assert_one_run_a_job(store.folder, mlflow_runs(store.folder))


def test_a_networks_candidates_spread_over_two_hosts_and_outlive_the_loss_of_one(hosts, worker, study):
    pytest.importorskip("torch")
    folder, network = study[0] / "network", {"learning_rate": [1e-3, 3e-3, 1e-2, 3e-2]}
    sweep = network_sweep(folder, network, FACES | {"protocol": ONE_SPLIT}, pruner="halving")
    run_jobs(folder / "local", sweep)
    node = hosts.serve(2, *compose_command("worker", 2), WORKER_CPUS="1", BATCH_SECONDS="0.3")
    wait_for(lambda: "/2.0 CPU" in hosts.shell(0, f"ray status --address {HEAD}"))
    driver = run(hosts, sweep, folder / "spread", HEAD, "--set=spread=true")

    def of_the_second_host():
        """Its worker is the only slow one, and has torch loaded only if it was given a candidate."""
        return [each for each in hosts.processes(2) if "libtorch" in Path(f"/proc/{each.pid}/maps").read_text()]

    wait_for(lambda: len(saved_trainings(folder / "spread")) == 4 or driver.poll() is not None)
    before = saved_trainings(folder / "spread")
    assert of_the_second_host()
    hosts.stop(node)
    ended = finish(driver)
    assert ended.status == 0 and "runs again" in ended.err, ended.err
    assert trained_answers(folder / "spread") == trained_answers(folder / "local")
    assert records(folder / "spread")[0].outcome.training.epochs[0] in [each.epochs[0] for each in before]


def test_ray_client_gives_the_local_predictions(hosts, worker, study):
    folder, sweep, expected = study
    ended = finish(run(hosts, sweep, folder / "client", f"ray://{Hosts.address(0)}:10001", "--set=seeds=0"))
    assert ended.status == 0, ended.err
    assert len(records(folder / "client")) == 2
    assert answers(folder / "client").items() <= expected.items()


def test_ray_job_submit(hosts, worker, study):
    folder, sweep, expected = study
    command = f"fer-bench run {sweep} --out {folder / 'job'} --set seeds=0"
    hosts.shell(0, f"ray job submit --address http://127.0.0.1:8265 -- {command}")
    assert len(records(folder / "job")) == 2
    assert answers(folder / "job").items() <= expected.items()


@pytest.mark.parametrize("address", [HEAD, f"ray://{Hosts.address(0)}:10001"], ids=["direct", "client"])
def test_a_wrong_token_is_refused(hosts, study, address):
    ended = finish(run(hosts, study[1], study[0] / "intruder", address, RAY_AUTH_TOKEN="wrong"))
    assert (ended.status, Store(study[0] / "intruder").finished_ids()) == (1, set())
    assert "RAY_AUTH_TOKEN" in ended.err


def test_other_versions_are_refused_up_front(hosts, worker, study):
    claim = "from fer_bench.execution.versions import local_versions as v; v()['optuna'] = '0.1'"
    claim += "; import fer_bench.__main__"
    arguments = ["run", study[1], "--address", HEAD, "--out", study[0] / "mismatch"]
    ended = subprocess.run(
        [*hosts.prefix(0), sys.executable, "-c", claim, *arguments],
        env=hosts.environment,
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, Store(study[0] / "mismatch").finished_ids()) == (1, set())
    assert "has other versions than the driver: optuna is" in ended.stderr
