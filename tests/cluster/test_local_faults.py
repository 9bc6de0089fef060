import json
import os
import signal
from contextlib import suppress

import psutil
import pytest
from support.commands import finish, output, refusal, start, wait_for
from support.slow import no_delay, slow_sweep
from support.sweeps import answers, assert_one_run_a_job, mlflow_runs, run_jobs

from fer_bench.core.streams import prints_to_stderr
from fer_bench.results.store import Store


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    return slow_sweep(tmp_path_factory.mktemp("slow"))


def job_workers(process):
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * "".join(child.cmdline()).startswith("ray::JobRunner")
    return found


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


def journals(folder):
    return [path for path in (folder / "journals").glob("*") if path.stat().st_size]


def test_a_killed_worker_means_a_retry_and_standard_output_stays_data(slow, tmp_path):
    run = start("run", slow[0], "--workers", 2, "--out", tmp_path, "--format", "json")
    wait_for(lambda: journals(tmp_path))
    job_workers(run)[0].kill()
    assert "is running" in output("status", tmp_path)
    assert "another run is using" in refusal("run", slow[0], "--out", tmp_path)
    ended = finish(run)
    assert (ended.status, answers(tmp_path)) == (0, slow[1])
    # Ray may add a line of its own, which lists every cause that it can think of.
    assert "This job runs again, because its worker crashed or was killed" in ended.err
    assert "A plug-in may print." in ended.err
    assert len(json.loads(ended.out)) == 1
    assert_one_run_a_job(tmp_path, mlflow_runs(tmp_path))


def test_a_driver_killed_at_several_moments_leaves_no_process_resumes_and_repeats_nothing(slow, tmp_path):
    store, stamps, recorded = Store(tmp_path), {}, {}
    moments = [
        (0, lambda: (tmp_path / "sweep.json.gz").exists()),
        (1, lambda: journals(tmp_path)),
        (0, lambda: len(store.finished_ids()) > 1),
        (0, lambda: any(path.stat().st_size > 30_000 for path in tmp_path.glob("*mlflow.db*"))),
        (0, lambda: len(store.finished_ids()) == 4 and (tmp_path / "mlflow.db").exists()),
        (0, lambda: any((tmp_path / "artifacts").rglob("*.png"))),
    ]
    for workers, has_come in moments:
        run = start("run", slow[0], "--workers", workers, "--out", tmp_path)
        wait_for(has_come)
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        run.wait()
        try:
            wait_for(lambda family=family: not alive(family), 20)
        finally:
            for process in alive(family):
                process.kill()
        stamps = {job_id: store.stamp(job_id) for job_id in store.finished_ids()} | stamps
        recorded |= {path.stem: store.journal(path.stem).read()[-1] for path in journals(tmp_path)}
    output("run", slow[0], "--workers", 0, "--out", tmp_path)
    assert answers(tmp_path) == slow[1]
    assert stamps == {job_id: store.stamp(job_id) for job_id in store.finished_ids()}
    assert recorded
    for job_id, batch in recorded.items():
        assert store.record(job_id).outcome.history.seconds[batch.start] == round(batch.clock.cpu_seconds, 6)
    assert_one_run_a_job(tmp_path, mlflow_runs(tmp_path))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_stop_keeps_finished_jobs_and_leaves_no_process(slow, tmp_path, stop):
    arguments = ("run", slow[0], "--workers", 1, "--out", tmp_path)
    run = start(*arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(Store(tmp_path).finished_ids)
    family = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(stop)
    ended = finish(run)
    assert ended.status == 130
    assert ended.err.splitlines()[-1].startswith("Stopped. Finished jobs are kept")
    assert "SIGTERM" not in ended.err
    assert not alive(family)
    with no_delay():
        assert run_jobs(tmp_path, slow[0]).reused >= 1
    assert answers(tmp_path) == slow[1]


def test_native_code_prints_to_standard_error_too(capfd):
    with prints_to_stderr():
        print("Python")
        os.write(1, b"native\n")
    os.write(1, b"data\n")
    assert capfd.readouterr() == ("data\n", "Python\nnative\n")
