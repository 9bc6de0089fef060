import signal
from contextlib import suppress

import psutil
import pytest
from support.commands import finish, output, refusal, start, wait_for
from support.hosts import kill_tree
from support.slow import MODULE, slow_sweep
from support.sweeps import answers, assert_one_run_a_job, mlflow_runs, records, run_jobs, saved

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


def journals(folder):
    return [path for path in (folder / "journals").glob("*") if path.stat().st_size]


def test_a_killed_worker_means_a_retry(slow, tmp_path):
    run = start("run", slow[0], "--workers", 2, "--out", tmp_path)
    wait_for(lambda: journals(tmp_path))
    job_workers(run)[0].kill()
    assert "is running" in output("status", tmp_path)
    assert "another run is using" in refusal("run", slow[0], "--out", tmp_path)
    ended = finish(run)
    assert (ended.status, answers(tmp_path)) == (0, slow[1])
    assert "A worker was lost" in ended.err
    assert_one_run_a_job(tmp_path, mlflow_runs(tmp_path))


def test_a_driver_killed_at_several_moments_resumes_and_repeats_nothing(slow, tmp_path):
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
        for process in family:
            kill_tree(process.pid)
        stamps = {job_id: store.stamp(job_id) for job_id in store.finished_ids()} | stamps
        recorded |= {path.stem: store.journal(path.stem).read()[-1] for path in journals(tmp_path)}
    output("run", slow[0], "--workers", 0, "--out", tmp_path)
    assert answers(tmp_path) == slow[1]
    assert stamps == {job_id: store.stamp(job_id) for job_id in store.finished_ids()}
    assert recorded
    for job_id, batch in recorded.items():
        assert store.record(job_id).outcome.trace.seconds[batch.start] == round(batch.clock.seconds, 6)
    assert_one_run_a_job(tmp_path, mlflow_runs(tmp_path))


def test_ctrl_c_keeps_finished_jobs_and_leaves_no_process(slow, tmp_path):
    run = start(
        "run",
        slow[0],
        "--workers",
        1,
        "--out",
        tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(Store(tmp_path).finished_ids)
    family = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(signal.SIGINT)
    ended = finish(run)
    assert (ended.status, "Finished jobs are kept" in ended.err) == (130, True)
    assert not [each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    assert run_jobs(tmp_path, slow[0]).reused >= 1
    assert answers(tmp_path) == slow[1]


def test_workers_and_spreading_change_no_prediction(tmp_path):
    keys = {"classifiers": ["svm", "elm"], "samplers": ["auto", "ssa", {"grid": {"points": 6}}]}
    run_jobs(tmp_path / "0", saved(tmp_path, **keys))
    for workers in (1, 2):
        assert (
            finish(start("run", tmp_path / "sweep.yaml", "--workers", workers, "--out", tmp_path / str(workers))).status
            == 0
        )
        assert answers(tmp_path / str(workers)) == answers(tmp_path / "0")
    lone = records(tmp_path / "2")[0].id
    (tmp_path / "2" / "jobs" / f"{lone}.json.gz").unlink()
    finish(start("run", tmp_path / "sweep.yaml", "--workers", 2, "--out", tmp_path / "2", "--set", "spread=true"))
    assert Store(tmp_path / "2").record(lone).outcome.workers == 2
    assert answers(tmp_path / "2") == answers(tmp_path / "0")


def test_a_job_stuck_in_one_fit_ends_at_its_time_limit(tmp_path):
    (tmp_path / "stuck.py").write_text(MODULE.replace("0.05", "3600"))
    sweep = saved(tmp_path, classifiers=["stuck:Slow", "ridge"], time_limit="2s", samplers="default")
    ended = finish(start("run", sweep, "--workers", 2, "--out", tmp_path / "out"))
    assert (ended.status, len(Store(tmp_path / "out").finished_ids())) == (1, 2)
    assert ["time limit of 2 s" in each.reason for each in Store(tmp_path / "out").failures()] == [True, True]
