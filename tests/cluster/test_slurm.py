"""docker/sweep.sbatch under a real Slurm with two nodes."""

import json
import re
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.commands import wait_for
from support.hosts import DOCKER, Hosts
from support.slow import no_delay, slow_sweep
from support.slurm import Slurm, can_run_slurm
from support.sweeps import answers, run_jobs

from fer_bench.results.store import Store

pytestmark = pytest.mark.skipif(not can_run_slurm(), reason="needs root, iproute2, Slurm and munge")

# The driver takes the head's one core, so every job runs on the other node.
TWO_NODES = "--nodes=2 --cpus-per-task=1 --mem=4G"
STOPPED = "Stopped. Finished jobs are kept"


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    hosts = Hosts(2, folder, hidden=[])
    try:
        yield Slurm(hosts, 2, folder)
    finally:
        hosts.close()


def ray_processes(slurm):
    """Their command lines."""
    found = []
    for process in slurm.hosts.processes(0) + slurm.hosts.processes(1):
        with suppress(psutil.Error):
            found.append(" ".join(process.cmdline()))
    return [line for line in found if re.search(r"\bray\b", line)]


def test_jobs_share_a_node_and_resume_after_a_cancel_or_a_time_out(slurm, tmp_path):
    sweep, expected = slow_sweep(tmp_path, budget=16)
    cancelled, timed_out = Store(tmp_path / "cancelled"), Store(tmp_path / "timed_out")
    first = slurm.submit(TWO_NODES, sweep, "--out", cancelled.folder)
    beside = "--nodes=1 --nodelist=host0 --cpus-per-task=3 --mem=5G --export=ALL,FIT_SECONDS=2"
    second = slurm.submit(beside, sweep, "--out", timed_out.folder)

    wait_for(lambda: cancelled.finished_ids() or slurm.is_over(first), seconds=360)
    raylets = [line for line in ray_processes(slurm) if "--raylet_socket_name" in line]
    slurm.command("scancel", first)
    wait_for(lambda: timed_out.running_since() or slurm.is_over(second))
    assert slurm.state(second) == "RUNNING", slurm.printed(second, "err")
    slurm.command("scontrol", "update", f"JobId={second}", "EndTime=now+1")

    limits = [re.search(r"CPU,(\d+).*\bmemory,(\d+).*object_store_memory,(\d+)", line) for line in raylets]
    shares = [(int(each[1]), int(each[2]) / 2**30, int(each[3]) / 2**30) for each in limits if each]
    assert sorted(shares) == [(1, 1.5, 1.25), (1, 2, 1)], "cores, GiB for jobs and GiB for features"

    wait_for(lambda: slurm.is_over(first))
    kept = {job_id: cancelled.stamp(job_id) for job_id in cancelled.finished_ids()}
    assert 0 < len(kept) < len(expected)
    again = slurm.submit(TWO_NODES, sweep, "--out", cancelled.folder, "--format", "json")
    wait_for(lambda: slurm.is_over(second) and slurm.is_over(again), seconds=360)

    messages = [slurm.printed(job, "err") for job in (first, second, again)]
    assert [slurm.state(job) for job in (first, second, again)] == ["CANCELLED", "TIMEOUT", "COMPLETED"], messages
    for message, was_stopped in zip(messages, [True, True, False], strict=True):
        assert message.count(STOPPED) == was_stopped, message
    assert not re.search("Traceback|Ray ended", "".join(messages)), messages
    assert "error" not in messages[2]
    assert answers(cancelled.folder) == expected
    assert kept == {job_id: cancelled.stamp(job_id) for job_id in kept}
    assert len(json.loads(slurm.printed(again, "out"))) == 1

    wait_for(lambda: not ray_processes(slurm), seconds=20)
    assert not [line for line in raylets if Path(re.search(r"--temp_dir=(\S+)", line)[1]).exists()]
    with no_delay():
        assert not run_jobs(timed_out.folder, sweep).failures
    assert answers(timed_out.folder) == expected


def test_too_little_memory_is_refused(slurm, tmp_path):
    script = tmp_path / "sweep.sbatch"
    script.write_text((DOCKER / script.name).read_text().replace("--mem=32G", "--mem-per-cpu=1G"))
    job = slurm.submit("--nodes=2 --cpus-per-task=2", "quickstart", script=script)
    wait_for(lambda: slurm.is_over(job))
    assert slurm.state(job) == "FAILED"
    assert "2048 MB a node is too little" in slurm.printed(job, "err")
